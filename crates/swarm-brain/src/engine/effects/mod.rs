//! The one door for all that is not deterministic. It knows no step.

mod action;
mod door;
mod effect;
mod question;

pub(crate) use self::action::Action;
pub(crate) use self::door::Door;
pub(crate) use self::effect::{Attempted, Kind, Occasion, Outcome, Recalled, Ticket};
