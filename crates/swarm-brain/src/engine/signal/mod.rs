//! One task in one layer.

mod life;
mod on_error;
mod part;
mod transmitter;

pub(crate) use self::life::{Carried, run_signal};
pub(crate) use self::part::Part;
pub(crate) use self::transmitter::Transmitted;
