//! Scores a brain on labelled rows, beside other brains or bare models.
//!
//! An [`Evaluation`] is a batch in which each row is run once for each contender, so it streams, resumes and obeys
//! limits as a batch does.
//!
//! `evaluation` says what is measured, `running` runs it, and `marking` has the `scorer` mark each row. `board` adds the
//! marks up by a `metric`, with `labels`, `fields` and `coverage` for the details, and `stats` and `resampling` for how
//! far the figures hold.

mod board;
mod counts;
mod coverage;
mod evaluation;
mod fields;
mod labels;
mod mark;
mod marking;
mod metric;
mod numbers;
mod resampling;
mod running;
mod samples;
mod scorer;
mod scores;
mod stats;
mod trials;
mod verdict;

pub use self::counts::Breakdown;
pub use self::coverage::{Coverage, Reliability};
pub use self::evaluation::Evaluation;
pub use self::labels::Confusion;
pub use self::mark::Mark;
pub use self::samples::{Band, Decisions};
pub use self::scores::{Commonest, Comparison, Contender, Effort, Scores};
pub(crate) use self::trials::{Marker, Trial};
