//! One output that grows over days. All its updates are passes over one run, each on the rows that are not finished.
//!
//! The history's ledger has every row with its latest record, and the output is written from that. So a kill loses
//! nothing, whenever it comes. The output is read only for what a person has done to it, and for the results that the
//! ledger lacks.

mod adoption;
mod changes;
mod owners;
mod planning;
mod rows;
mod writing;

pub(crate) use self::planning::{Setting, Wishes};
pub use self::planning::{Update, UpdateReport};
pub(crate) use self::rows::shown_rows;
