//! Finds the best brain for a labelled table, and scores it on rows that it has never seen.
//!
//! `tuning` checks what is asked for, `kind` tells what the answers are, and `split` parts the rows, apart from the
//! original's `knowledge`. A `design` is a list of changes to the original, which `candidates` proposes and the
//! `workshop` writes into its YAML. The `arena` runs designs on rows, `race` and `refine` decide which and on how many,
//! within the `budget`, and `finish` tests the winner and writes it. `running` has these steps in their order.
//!
//! A row has one number in the journal for all designs, so a call that two of them share is made once.

mod arena;
mod budget;
mod candidates;
mod certify;
mod design;
mod edits;
mod finish;
mod kind;
mod knowledge;
mod original;
mod outcome;
mod race;
mod refine;
mod rows;
mod running;
mod spec;
mod split;
mod teacher;
mod tuning;
mod twins;
mod worked;
mod workshop;
mod yaml_spots;
mod yaml_text;

pub use self::outcome::{Candidate, HeldOut, Sure, Tuned};
pub use self::spec::TuningSpec;
pub(crate) use self::spec::frame_brain;
pub use self::tuning::Tuning;
