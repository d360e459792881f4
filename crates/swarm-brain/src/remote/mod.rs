//! What it takes to make calls and run rows on other machines, whatever carries them there.
//!
//! This is for `swarm-temporal` alone, and may change in any version. What is serialised here is read by other
//! versions, so fields may be added and never changed.

mod batch;
mod messages;
mod row_worker;
mod service;

pub use self::batch::{RowTransport, batch};
pub use self::messages::{Report, RowOrder};
pub use self::row_worker::RowWorker;
pub use self::service::{Delivery, Order, Service, Wanted, services};
pub use crate::load::{Connect, HOW_TO_GET_TEMPORAL};
use crate::{Brain, Loader, Problem};

/// Makes `API: Temporal` work.
pub fn with_temporal(mut loader: Loader, connect: Connect) -> Loader {
    loader.temporal = Some(connect);
    loader
}

/// A hash of a brain's layers, scripts, `Vars` and limits.
pub fn version(brain: &Brain) -> String {
    brain.0.portable_hash.to_hex()[..16].into()
}

/// Refuses a brain whose rows cannot safely start again on another machine.
///
/// # Errors
/// With what stands in the way.
pub fn admit(brain: &Brain) -> Result<(), Problem> {
    let limits = &brain.0.limits;
    let (has, hint) = if brain.has_checkpoints() {
        ("a checkpoint, at which no worker can wait", "remove it")
    } else if brain.acts() {
        ("`Publish` or `Tools`, which a row that moves to another worker would repeat", "act on the output instead")
    } else if limits.total_calls.or(limits.tokens).is_some() || limits.cost.is_some() || limits.time.is_some() {
        (
            "a `TotalCalls`, `Tokens`, `Cost` or `Time` limit, which no one keeps once the client has left",
            "limit each row's `Calls`",
        )
    } else {
        return Ok(());
    };
    let hint = format!("{hint}, or keep the rows on this machine and give its models `API: Temporal`");
    Err(Problem::new(format!("the brain `{}` has {has}", brain.name()), hint))
}
