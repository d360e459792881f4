//! The one door for all that is not deterministic. It knows no step.

mod effect;
mod once;

pub(crate) use self::effect::{Attempted, Kind, Ledger, Outcome, Ticket};
pub(crate) use self::once::Deed;
