//! Writes the rows of a batch or an evaluation, and reads an output back with what people have done to it.

mod cell;
mod delimited;
mod file;
mod heading;
mod line_id;
mod matching;
mod merge;
mod merged_records;
mod old_records;
mod previous;
mod records;
mod respelling;
mod sheet;
mod workbook;
mod writer;

pub(crate) use self::file::{check_output, check_path};
pub(crate) use self::heading::{Heading, ID, PROPOSED, RESULT, RULING};
pub(crate) use self::line_id::LineId;
pub(crate) use self::matching::Candidate;
pub(crate) use self::merge::{Merge, OldLines};
pub(crate) use self::previous::Previous;
pub(crate) use self::respelling::{edited_text, is_cut, may_be_respelt};
pub(crate) use self::sheet::{Columns, Ids};
pub use self::writer::{Output, Written};
