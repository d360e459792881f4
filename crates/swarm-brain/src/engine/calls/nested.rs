//! A brain that answers a call as a model would: a subtree of the same run.

use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{Finish, Reply, Request, Role};

use crate::Brain;
use crate::Certainty;
use crate::engine::effects::Door;
use crate::engine::inputs::{Input, require_a_viewer};
use crate::engine::state::{Break, Cause, Frame, Origin, Outer, Stepped, Task};
use crate::signal_path::Segment;
use crate::stable::mix;
use crate::text::Text;

/// Loading refuses this depth too, but `swarm.ask` may name its model only at run time.
const DEEPEST: usize = 8;

pub(super) async fn call_brain(
    door: &Door<'_>,
    brain: &Brain,
    request: &Request,
    input: Input<'_>,
) -> Stepped<(Reply, Option<Certainty>)> {
    let scene = input.scene;
    let (frame, task) = enter(door, brain, request, input)?;
    let flowed = (frame.run_inner_brain)(frame.clone(), task).await;
    if let Some(outer) = &frame.outer {
        door.enter_replies(&outer.replies.lock());
    }
    // What is suspended may yet fail earlier in the order, so the outer layer must not act on this failure.
    if flowed.suspended && (flowed.failure.is_none() || frame.row.is_stopping()) {
        return Err(Break::Suspend);
    }
    if let Some(mut failure) = flowed.failure {
        door.enter_faults(std::mem::take(&mut failure.entries));
        failure.problem.message = format!("the brain `{}` failed in {}", brain.name(), failure.problem);
        // Its own replies are among those entries already, if they are to blame.
        failure.cause = Cause::Hosts;
        return Err(Break::Fail(failure));
    }
    let certainty = Certainty::weakest(flowed.leaves.iter().map(|leaf| leaf.origin.certainty));
    let is_cut = flowed.leaves.iter().any(|leaf| leaf.origin.cut);
    let results: Vec<Text> = flowed.leaves.into_iter().map(|leaf| leaf.text).collect();
    scene.check_size(results.iter().map(|result| result.len()).sum(), "the inner brain's results")?;
    let mut reply = Reply::new(results.join("\n\n"));
    if is_cut {
        reply.finish = Finish::Length;
    }
    Ok((reply, certainty))
}

/// The inner brain's task is the persona and the last message. The messages between are its `chat` context.
fn enter(door: &Door<'_>, brain: &Brain, request: &Request, input: Input<'_>) -> Stepped<(Arc<Frame>, Task)> {
    let scene = input.scene;
    let sample = input.occasion.sample;
    let depth = scene.frame.outer.as_ref().map_or(1, |outer| outer.depth + 1);
    if depth > DEEPEST {
        let message = format!("brains may nest {DEEPEST} deep");
        return Err(Break::fail(Cause::Brain, message, "look for a brain that asks itself"));
    }
    let (system, mut chat): (Vec<_>, Vec<_>) =
        request.messages.iter().cloned().partition(|message| message.role == Role::System);
    let pictures = chat.last().map(|asked| asked.pictures.clone()).unwrap_or_default();
    if !pictures.is_empty() {
        require_a_viewer(scene.session(), brain)?;
    }
    let parts: Vec<Text> = system.into_iter().chain(chat.pop()).map(|message| message.content).collect();
    let text: Text = parts.join("\n\n").into();

    let number = {
        let mut remarks = scene.remarks.lock();
        let count = remarks.inner_calls.entry(sample).or_default();
        std::mem::replace(count, *count + 1)
    };
    let mut path = scene.task.path.clone();
    if scene.layer.decide.is_some() {
        path = path.child(Segment::Sample, sample as usize);
    }
    let variant = (door.salt(), sample, number);
    let outer = Outer {
        salt: if variant == (0, 0, 0) { 0 } else { mix(&variant) },
        depth,
        calls_ahead: scene.frame.calls_ahead_of(scene.layer),
        replies: Mutex::default(),
    };
    let mut frame = Frame::new(scene.frame.row.clone(), brain.clone(), text.clone(), chat, scene.frame.run_inner_brain);
    frame.pictures = pictures;
    frame.outer = Some(outer);
    let task = Task {
        text,
        path: path.child(Segment::Call, number),
        turn: scene.task.turn + sample as usize,
        origin: Origin { signal: Some(scene.task.path.clone()), ..Origin::default() },
        ..Task::default()
    };
    Ok((Arc::new(frame), task))
}
