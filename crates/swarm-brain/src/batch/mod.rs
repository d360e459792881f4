//! One run for each row of a table, under one id, one budget and one journal.

mod estimate;
mod input;
pub(crate) mod rows;
mod rulings;
mod running;
mod update;

pub use self::estimate::{Estimate, Estimator};
pub(crate) use self::input::{input_of, refuse_fixed_vars, task_of, vars_in};
pub(crate) use self::rulings::read as read_rulings;
pub(crate) use self::running::line_of;
pub(crate) use self::update::{Setting, Wishes, shown_rows};
pub use self::update::{Update, UpdateReport};
