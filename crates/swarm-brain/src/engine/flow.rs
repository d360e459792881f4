//! Moves tasks through a brain's stages. Each goes on as soon as it is done, and results keep their order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use swarm_models::BoxFuture;
use tokio::task::JoinSet;

use super::baton::Batons;
use super::layer::{Considered, Part};
use super::outcome::Failure;
use super::path::Segment;
use super::session::Frame;
use super::task::Task;
use super::{Layer, Stage, reduce};

/// What has come of a task and of all that were split from it.
#[derive(Default)]
pub(super) struct Yield {
    pub leaves: Vec<Task>,
    pub suspended: bool,
    /// The first in the order of the tasks.
    pub failure: Option<Box<Failure>>,
}

impl Yield {
    pub fn of(leaves: Vec<Task>) -> Self {
        Self { leaves, ..Self::default() }
    }

    pub fn suspended() -> Self {
        Self { suspended: true, ..Self::default() }
    }

    pub fn is_whole(&self) -> bool {
        !self.suspended && self.failure.is_none()
    }

    fn append(&mut self, mut later: Self) {
        self.leaves.append(&mut later.leaves);
        self.suspended |= later.suspended;
        match (&mut self.failure, later.failure) {
            (Some(first), Some(mut later)) => first.entries.append(&mut later.entries),
            (first, later) => *first = first.take().or(later),
        }
    }
}

/// Passes a task through all the stages of the frame's brain.
pub(super) async fn start(frame: Arc<Frame>, mut task: Task) -> Yield {
    let brain = &frame.brain.0;
    task.batons = Batons::new(brain.layers.iter().flat_map(Layer::orders));
    let stages = 0..brain.stages.len();
    flow(frame, stages, task).await
}

fn flow(frame: Arc<Frame>, stages: Range<usize>, task: Task) -> BoxFuture<'static, Yield> {
    Box::pin(go_on(frame, stages, Considered::One(task)))
}

/// Takes what a layer has handed on through the remaining stages. A loop, so that a long chain needs no stack.
async fn go_on(frame: Arc<Frame>, mut stages: Range<usize>, mut considered: Considered) -> Yield {
    let brain = &frame.brain.0;
    // Final results that bypassed a `Reduce`, on either side of its own.
    let (mut before, mut after) = (Yield::default(), Vec::new());
    let rest = loop {
        let mut task = match considered {
            Considered::One(task) => task,
            Considered::Many(tasks) if stages.is_empty() => break Yield::of(tasks.collect()),
            Considered::Many(tasks) => {
                break fan_out(&frame, tasks.map(|task| flow(frame.clone(), stages.clone(), task))).await;
            }
            Considered::Ended(ended) => break ended,
        };
        let Some(at) = stages.next() else { break Yield::of(vec![task]) };
        considered = match &brain.stages[at] {
            Stage::Layer(index) => brain.layers[*index].consider(&frame, task, Part::Alone).await,
            Stage::Parallel(members) => {
                let branches = members.clone().map(|index| member(&frame, index, members, &mut task, stages.clone()));
                break fan_out(&frame, branches).await;
            }
            Stage::Gather(length) => {
                let inner = at + 1..at + 1 + length;
                stages.start = inner.end + 1;
                let reducer = &brain.layers[brain.stages[inner.end].layers().start];
                let mut seat = Task {
                    path: task.path.child(Segment::Reducer, reducer.index),
                    turn: task.turn,
                    batons: task.batons.take_if(|layer| layer >= reducer.index),
                    ..Task::default()
                };
                seat.source.signal.clone_from(&task.source.signal);
                let mut gathered = fan_out(&frame, std::iter::once(flow(frame.clone(), inner, task))).await;
                let first = gathered.leaves.iter().position(|leaf| !leaf.finished).unwrap_or(gathered.leaves.len());
                let (finished, group) = gathered.leaves.split_off(first).into_iter().partition(|leaf| leaf.finished);
                after.push(Yield::of(finished));
                before.append(gathered);
                match before.is_whole() {
                    true => Box::pin(reduce::reduce(&frame, reducer, seat, group)).await,
                    false => Considered::Ended(Yield::default()),
                }
            }
        };
    };
    if before.leaves.is_empty() && before.is_whole() {
        before = rest;
    } else {
        before.append(rest);
    }
    after.into_iter().rev().for_each(|finished| before.append(finished));
    before
}

/// The branch on which one member of a `Parallel` group gets the task.
fn member(
    frame: &Arc<Frame>,
    index: usize,
    group: &Range<usize>,
    task: &mut Task,
    rest: Range<usize>,
) -> BoxFuture<'static, Yield> {
    let mut batons = task.batons.share(index + 1 == group.end);
    batons.take_if(|layer| layer != index && group.contains(&layer)).forward();
    let path = task.path.child(Segment::Task, index - group.start);
    let (text, source, trail) = (task.text.clone(), task.source.clone(), task.trail.clone());
    let (frame, task) = (frame.clone(), Task { text, path, turn: task.turn, source, trail, batons, finished: false });
    Box::pin(async move {
        let considered = frame.brain.0.layers[index].consider(&frame, task, Part::Member).await;
        go_on(frame, rest, considered).await
    })
}

/// Runs branches at once, as far as there is room, and joins what they yield in their order.
///
/// A branch with no sibling at work needs no room. So the earliest unfinished task of the run always gets on,
/// and since tasks wait only for earlier ones, they cannot all be waiting.
pub(super) async fn fan_out(frame: &Frame, branches: impl Iterator<Item = BoxFuture<'static, Yield>>) -> Yield {
    let (mut branches, room) = (branches.enumerate().peekable(), &frame.session().room);
    let (mut running, mut early) = (JoinSet::new(), BTreeMap::new());
    let (mut joined, mut next) = (Yield::default(), 0);
    let mut waiting_for_room = std::pin::pin!(room.clone().acquire_owned());
    while branches.peek().is_some() || !running.is_empty() {
        let permit = tokio::select! {
            biased;
            Some(ended) = running.join_next() => {
                let (index, ended) = match ended {
                    Ok(ended) => ended,
                    Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                    Err(_) => return Yield::suspended(),
                };
                early.insert(index, ended);
                while let Some(ended) = early.remove(&next) {
                    joined.append(ended);
                    next += 1;
                }
                if !running.is_empty() {
                    continue;
                }
                None
            }
            () = std::future::ready(()), if running.is_empty() => None,
            permit = &mut waiting_for_room, if branches.peek().is_some() => {
                waiting_for_room.set(room.clone().acquire_owned());
                permit.ok()
            }
        };
        if frame.row.halt.is_cancelled() && running.is_empty() {
            joined.suspended |= branches.peek().is_some();
            break;
        }
        if let Some((index, branch)) = branches.next() {
            running.spawn(async move {
                let _permit = permit;
                (index, branch.await)
            });
        }
        if branches.peek().is_none() {
            // Gives up the place in the line for room.
            waiting_for_room.set(room.clone().acquire_owned());
        }
    }
    joined
}
