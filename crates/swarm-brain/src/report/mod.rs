//! What a run tells its caller: events while it goes, and a record at its end.

mod certainty;
mod event;
mod excerpt;
mod mistake;
mod place;
mod plan;
mod problem;
mod question;
mod signal;
mod thought;
mod usage;

pub use self::certainty::{Certainty, FieldDetail};
pub(crate) use self::certainty::{FieldDetails, rounded};
pub use self::event::{CallReport, EmbeddingReport, Event};
pub(crate) use self::excerpt::SourceTexts;
pub(crate) use self::mistake::Mistakes;
pub use self::mistake::{LoadError, Mistake};
pub(crate) use self::place::Place;
pub use self::plan::{Outline, Plan};
pub use self::problem::{Problem, ProblemKind};
pub use self::question::{Question, Ruling};
pub use self::signal::{Ballot, FailedTry, Fate, Signal};
pub use self::thought::{Detail, Skipped, Status, Thought};
pub(crate) use self::usage::Spending;
pub use self::usage::{Seconds, Usage};
