//! `Reduce`: gathers a group of tasks into one.

use std::sync::Arc;

use swarm_models::BoxFuture;

use super::fan_out::fan_out;
use super::layer::{Considered, consider};
use crate::Certainty;
use crate::brain::Layer;
use crate::engine::signal::Part;
use crate::engine::state::{Frame, Task, Yield};
use crate::signal_path::Segment;

/// `seat` is the task that the group becomes, as yet without its text.
pub(super) async fn reduce(frame: &Arc<Frame>, layer: &Layer, mut seat: Task, mut group: Vec<Task>) -> Considered {
    let shared = group.iter().map(|task| &task.trail).reduce(|shared, trail| shared.shared(trail));
    seat.trail = shared.cloned().unwrap_or_default();
    seat.origin.certainty = weakest_of(&group);
    let size = layer.reduce.as_ref().and_then(|reduce| reduce.batch).unwrap_or(usize::MAX);
    let mut batches = 0..;
    while group.len() > size {
        let level: Vec<_> = group
            .chunks(size)
            .zip(&mut batches)
            .map(|(batch, number)| reduce_batch(frame, layer.index, &seat, batch, number))
            .collect();
        let mut reduced = fan_out(frame, level.into_iter()).await;
        if !reduced.is_whole() {
            reduced.leaves.clear();
            return Considered::Ended(reduced);
        }
        group = reduced.leaves;
        seat.origin.certainty = weakest_of(&group);
        if let Some(finished) = group.iter().position(|task| task.finished) {
            seat.batons.forward();
            return Considered::Ended(Yield::of(vec![group.swap_remove(finished)]));
        }
    }
    if group.is_empty() {
        seat.batons.forward();
        return Considered::Ended(Yield::default());
    }
    consider(frame, layer, seat, Part::Reducer(group.into_iter().map(|task| task.text).collect())).await
}

fn weakest_of(tasks: &[Task]) -> Option<Certainty> {
    Certainty::weakest(tasks.iter().map(|task| task.origin.certainty))
}

fn reduce_batch(
    frame: &Arc<Frame>,
    layer: usize,
    seat: &Task,
    batch: &[Task],
    number: usize,
) -> BoxFuture<'static, Yield> {
    let path = seat.path.child(Segment::Batch, number);
    let turn = seat.turn + number;
    let task = Task { path, turn, origin: seat.origin.clone(), trail: seat.trail.clone(), ..Task::default() };
    let frame = frame.clone();
    let part = Part::Batch(batch.iter().map(|task| task.text.clone()).collect());
    Box::pin(async move {
        match consider(&frame, &frame.brain.0.layers[layer], task, part).await {
            Considered::One(task) => Yield::of(vec![task]),
            Considered::Many(tasks) => Yield::of(tasks.collect()),
            Considered::Ended(ended) => ended,
        }
    })
}
