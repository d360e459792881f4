//! Moves tasks through a brain's stages. Each goes on as soon as it is done, and results keep their order.

use std::ops::Range;
use std::sync::Arc;

use swarm_models::BoxFuture;

use super::fan_out::fan_out;
use super::layer::{Considered, consider, orders};
use super::reduce;
use crate::brain::Stage;
use crate::engine::signal::Part;
use crate::engine::state::{Batons, Frame, Task, Yield};
use crate::signal_path::Segment;

/// Passes a task through all the stages of the frame's brain.
pub(crate) async fn start_flow(frame: Arc<Frame>, mut task: Task) -> Yield {
    let brain = &frame.brain.0;
    task.batons = Batons::new(brain.layers.iter().flat_map(orders));
    let stages = 0..brain.stages.len();
    flow(frame, stages, task).await
}

/// The same for a brain inside another. It gets a task of the runtime's, so that deep nests need no deep stack.
pub(crate) fn run_inner_brain(frame: Arc<Frame>, task: Task) -> BoxFuture<'static, Yield> {
    Box::pin(async move {
        let branch: BoxFuture<'static, Yield> = Box::pin(start_flow(frame.clone(), task));
        fan_out(&frame, std::iter::once(branch)).await
    })
}

fn flow(frame: Arc<Frame>, stages: Range<usize>, task: Task) -> BoxFuture<'static, Yield> {
    Box::pin(go_on(frame, stages, Considered::One(task)))
}

/// Takes what a layer has handed on through the remaining stages. A loop, so that a long chain needs no stack.
async fn go_on(frame: Arc<Frame>, mut stages: Range<usize>, mut considered: Considered) -> Yield {
    let brain = &frame.brain.0;
    // Final results that bypassed a `Reduce`, on either side of its own.
    let mut before = Yield::default();
    let mut after = Vec::new();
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
            Stage::Layer(index) => consider(&frame, &brain.layers[*index], task, Part::Alone).await,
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
                seat.origin.signal.clone_from(&task.origin.signal);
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
    let text = task.text.clone();
    let origin = task.origin.clone();
    let trail = task.trail.clone();
    let frame = frame.clone();
    let task = Task { text, path, turn: task.turn, origin, trail, batons, finished: false };
    Box::pin(async move {
        let considered = consider(&frame, &frame.brain.0.layers[index], task, Part::Member).await;
        go_on(frame, rest, considered).await
    })
}
