//! Runs branches side by side.

use std::collections::BTreeMap;

use swarm_models::BoxFuture;
use tokio::task::JoinSet;

use crate::engine::state::{Frame, Yield};

/// Runs branches at once, as far as there is room, and joins what they yield in their order.
///
/// A branch with no sibling at work needs no room. So the earliest unfinished task of the run always gets on,
/// and since tasks wait only for earlier ones, they cannot all be waiting.
pub(crate) async fn fan_out(frame: &Frame, branches: impl Iterator<Item = BoxFuture<'static, Yield>>) -> Yield {
    let mut branches = branches.enumerate().peekable();
    let room = &frame.session().room;
    let mut running = JoinSet::new();
    let mut early = BTreeMap::new();
    let mut joined = Yield::default();
    let mut next = 0;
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
