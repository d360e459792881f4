//! How a layer takes a task in and hands its result on.

use std::sync::Arc;

use crate::brain::{Layer, Publication};
use crate::engine::signal::{Carried, Part, Transmitted, run_signal};
use crate::engine::state::{Baton, Batons, Break, Frame, Mark, Memory, Order, Origin, Task, Trail, Yield};
use crate::signal_path::{Segment, SignalPath};
use crate::text::Text;

/// What a layer hands on.
pub(super) enum Considered {
    One(Task),
    Many(Children),
    /// Nothing that later layers will see.
    Ended(Yield),
}

/// The tasks split from one result, each made only when its turn comes.
pub(super) struct Children {
    texts: std::iter::Enumerate<std::vec::IntoIter<Text>>,
    layer: usize,
    parent: SignalPath,
    turn: usize,
    origin: Origin,
    trail: Trail,
    batons: Batons,
}

impl Iterator for Children {
    type Item = Task;

    fn next(&mut self) -> Option<Task> {
        let (index, text) = self.texts.next()?;
        Some(Task {
            path: self.parent.child(Segment::Task, index),
            turn: self.turn + index,
            origin: self.origin.clone(),
            trail: self.trail.then(Mark::Handed(self.layer, text.clone())),
            batons: self.batons.share(self.texts.len() == 0),
            finished: false,
            text,
        })
    }
}

/// The ways in which a layer's tasks wait for those before them.
pub(super) fn orders(layer: &Layer) -> impl Iterator<Item = (usize, Order)> {
    let whole = layer.in_order.then_some((layer.index, Order::Whole));
    let appends = layer.publish.iter().any(Publication::appends).then_some((layer.index, Order::Appends));
    whole.into_iter().chain(appends)
}

/// Waits for the task's turn in the layer, makes one signal of it, and hands on what comes of that.
pub(super) async fn consider(frame: &Arc<Frame>, layer: &Layer, mut task: Task, part: Part) -> Considered {
    let mut baton = task.batons.take(layer.index, Order::Whole);
    let append_baton = task.batons.take(layer.index, Order::Appends);
    let memory = match &mut baton {
        Some(baton) => baton.receive().await,
        None => Some(Memory::default()),
    };
    let (Some(memory), Ok(())) = (memory, frame.row.admit_signal()) else {
        return Considered::Ended(Yield::suspended());
    };

    // Boxed, since a branch that waits for its children need not keep room for all the steps.
    let (transmitted, carried) = Box::pin(run_signal(
        frame,
        layer,
        &task,
        &part,
        Carried { memory, append_baton, certainty: task.origin.certainty },
    ))
    .await;
    if let Ok(_) | Err(Break::Drop | Break::Finish(_)) = &transmitted {
        if let Some(baton) = baton {
            baton.pass(carried.memory);
        }
        carried.append_baton.into_iter().for_each(Baton::forward);
    }

    task.origin.signal = Some(task.path.clone());
    match transmitted {
        Ok(transmitted) if !transmitted.tasks.is_empty() => hand_on(frame, layer, task, transmitted),
        Ok(_) | Err(Break::Drop) => {
            task.batons.forward();
            Considered::Ended(Yield::default())
        }
        Err(Break::Finish(text)) => {
            task.origin.certainty = carried.certainty;
            std::mem::take(&mut task.batons).forward();
            Considered::Ended(Yield::of(vec![Task { text, finished: true, ..task }]))
        }
        Err(Break::Fail(failure)) => Considered::Ended(Yield { failure: Some(failure), ..Yield::default() }),
        Err(Break::Suspend) => Considered::Ended(Yield::suspended()),
    }
}

fn hand_on(frame: &Frame, layer: &Layer, task: Task, Transmitted { result, tasks }: Transmitted) -> Considered {
    let Task { path, turn, mut origin, mut trail, batons, .. } = task;
    if result.model.is_some() {
        let fields = (!result.fields.is_empty()).then(|| result.fields.into());
        origin = Origin { model: result.model, agreement: result.agreement, fields, cut: result.cut, ..origin };
    }
    origin.certainty = result.certainty;
    if let Some(exchange) = result.exchange.filter(|_| frame.lineage) {
        trail = trail.then(Mark::Exchange(exchange.into()));
    }
    let is_one = tasks.len() == 1;
    let texts = tasks.into_iter().enumerate();
    let mut children = Children { texts, layer: layer.index, parent: path, turn, origin, trail, batons };
    match is_one.then(|| children.next()).flatten() {
        Some(task) => Considered::One(task),
        None => Considered::Many(children),
    }
}
