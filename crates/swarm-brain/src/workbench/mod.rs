//! What the page and `swarm runs` need of the library beyond its stable interface.

mod evidence;
mod export;
mod preview;
mod rulings;

pub use swarm_models::HostReading;

pub use self::evidence::{RowPicture, Source, pictures, row, sources};
pub use self::export::export;
pub use self::preview::{Preview, preview};
pub use self::rulings::{resume_ruled_rows, undo};
pub use crate::brain::Variable;
pub use crate::journal::{
    AskedQuestion, Ending, ListedRow, Matter, RowPage, RowQuery, RowSorting, RunFacts, RunFilter, WaitingRun,
};
use crate::{Loader, Run};

/// How each host is doing, as far as the calls of this loader's brains have shown.
pub fn hosts(loader: &Loader) -> Vec<HostReading> {
    loader.pool().readings()
}

/// Has the run begin with a warning.
pub fn warn(mut run: Run, warning: &str) -> Run {
    run.options.notices.push(warning.into());
    run
}
