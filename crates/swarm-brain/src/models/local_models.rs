//! The embedded engine's models that are kept on this machine.

use swarm_local::Store;
use swarm_models::{Fault, Listener, Progress};

use super::default_model::default_local_model;
use crate::text::suggest;
use crate::{Event, Home, Problem};

/// A model that has been fetched or quantised.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct KeptModel {
    /// Its name on the hub, or that of the quantised copy of a folder.
    pub name: String,
    /// What it takes on disk.
    pub bytes: u64,
    /// False if its download broke off.
    pub whole: bool,
    /// Whether `local` stands for it.
    pub default: bool,
}

fn problem(fault: Fault) -> Problem {
    fault.into()
}

/// The name as a brain would write it, without its `local/`.
fn plain(name: &str) -> String {
    if name.eq_ignore_ascii_case("local") {
        default_local_model()
    } else {
        name.strip_prefix("local/").unwrap_or(name).into()
    }
}

impl Home {
    pub(crate) fn store(&self) -> Store {
        Store::new(self.state().join("models"))
    }

    /// The embedded engine's models that are kept here.
    pub fn models(&self) -> Vec<KeptModel> {
        let default = default_local_model();
        let kept = self.store().list().into_iter();
        kept.map(|model| KeptModel {
            default: model.name == default,
            name: model.name,
            bytes: model.bytes,
            whole: model.whole,
        })
        .collect()
    }

    /// Fetches a model by its hub name, or `local` for the default, and makes it ready to run.
    ///
    /// # Errors
    /// If the hub does not have it, the engine cannot run it, or it cannot be written.
    pub async fn fetch_model(&self, name: &str, observer: impl Fn(Event<'_>) + Sync) -> Result<(), Problem> {
        let report = |progress: Progress<'_>| {
            if let Progress::Loading { what, done, total } = progress {
                observer(Event::Loading { what, done, total });
            }
        };
        self.store().prepare(&plain(name), &Listener::new(&report, 0)).await.map_err(problem)
    }

    /// Deletes a kept model, and gives the bytes that this frees.
    ///
    /// # Errors
    /// If there is none of this name, or it is being fetched.
    pub fn remove_model(&self, name: &str) -> Result<u64, Problem> {
        let name = plain(name);
        let kept = self.store().list();
        let Some(model) = kept.iter().find(|model| model.name.eq_ignore_ascii_case(&name)) else {
            let hint = if kept.is_empty() {
                "none is kept".into()
            } else {
                suggest(&name, kept.iter().map(|model| &*model.name))
            };
            return Err(Problem::new(format!("no model `{name}` is kept here"), hint));
        };
        self.store().remove(model).map(|()| model.bytes).map_err(problem)
    }
}
