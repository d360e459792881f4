//! A brain that answers a call as a model would: a subtree of the same run.

use std::sync::Arc;

use parking_lot::Mutex;
use swarm_models::{Finish, Reply, Request, Role};

use crate::Brain;
use crate::engine::flow::{fan_out, start_flow};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Frame, Outer, Source, Stepped, Task};
use crate::signal_path::Segment;
use crate::stable::mix;
use crate::text::Text;

/// Loading refuses this depth too, but `swarm.ask` names its model only at run time.
const DEEPEST: usize = 8;

impl Transmitter<'_> {
    /// The brain's task is the persona and the last message. The messages between are its `chat` context.
    pub async fn call_brain(&self, brain: &Brain, request: &Request, at: At<'_>) -> Stepped<Reply> {
        let (depth, salt, ahead) =
            self.frame.outer.as_ref().map_or((1, 0, 0), |outer| (outer.depth + 1, outer.salt, outer.calls_ahead));
        if depth > DEEPEST {
            return Err(Break::fail(
                Cause::Brain,
                format!("brains may nest {DEEPEST} deep"),
                "look for a brain that asks itself",
            ));
        }
        let (system, mut chat): (Vec<_>, Vec<_>) =
            request.messages.iter().cloned().partition(|message| message.role == Role::System);
        let parts: Vec<Text> = system.into_iter().chain(chat.pop()).map(|message| message.content).collect();
        let input: Text = parts.join("\n\n").into();

        let number = {
            let mut ledger = self.ledger.lock();
            let count = ledger.nested.entry(at.sample).or_default();
            std::mem::replace(count, *count + 1)
        };
        let mut path = self.task.path.clone();
        if self.layer.decide.is_some() {
            path = path.child(Segment::Sample, at.sample as usize);
        }
        let variant = (salt, at.sample, number);
        let outer = Outer {
            salt: if variant == (0, 0, 0) { 0 } else { mix(&variant) },
            depth,
            calls_ahead: ahead + self.layer.calls_ahead,
            replies: Mutex::default(),
        };
        let frame = Arc::new(Frame {
            outer: Some(outer),
            ..Frame::new(self.frame.row.clone(), brain.clone(), input.clone(), chat)
        });
        let task = Task {
            text: input,
            path: path.child(Segment::Call, number),
            turn: self.task.turn + at.sample as usize,
            source: Source { signal: Some(self.task.path.clone()), ..Source::default() },
            ..Task::default()
        };
        // On a task of its own, so that deep nests need no deep stack.
        let inner = frame.clone();
        let flowed = fan_out(&frame, std::iter::once(Box::pin(start_flow(inner, task)) as _)).await;

        if let Some(outer) = &frame.outer {
            self.enter_replies(&outer.replies.lock());
        }
        // What is suspended may yet fail earlier in the order, so the outer layer must not act on this failure.
        if flowed.suspended && (flowed.failure.is_none() || self.frame.row.is_stopping()) {
            return Err(Break::Suspend);
        }
        if let Some(mut failure) = flowed.failure {
            self.ledger.lock().faults.append(&mut failure.entries);
            failure.problem.message = format!("the brain `{}` failed in {}", brain.name(), failure.problem.message);
            // Its own replies are among those entries already, if they are to blame.
            failure.cause = Cause::Hosts;
            return Err(Break::Fail(failure));
        }
        let is_cut = flowed.leaves.iter().any(|leaf| leaf.source.cut);
        let results: Vec<Text> = flowed.leaves.into_iter().map(|leaf| leaf.text).collect();
        self.fits(results.iter().map(|result| result.len()).sum(), "the inner brain's results")?;
        let mut reply = Reply::new(results.join("\n\n"));
        if is_cut {
            reply.finish = Finish::Length;
        }
        Ok(reply)
    }
}
