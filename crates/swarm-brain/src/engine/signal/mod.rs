//! One task in one layer.

mod transmitter;

pub(crate) use self::transmitter::{At, Transmitter};
