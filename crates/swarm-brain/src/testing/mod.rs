//! Tests a brain with scripted replies, and with no model, network, publishing or history.

mod recording;
mod running;
mod writing;

pub use self::running::{Tested, Tester};
