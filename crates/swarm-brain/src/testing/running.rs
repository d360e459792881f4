//! Runs one test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::engine::state::{Rehearsal, Script, Used};
use crate::load::{LARGEST_TEST, TestFile};
use crate::report::Place;
use crate::{Brain, LoadError, Loader, Run, RunSpec, SetupError, Status, Thought, text};

/// Tests one brain. Its models need no entry, no key and no host.
pub struct Tester {
    brain: PathBuf,
    loader: Loader,
}

/// How one test went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tested {
    /// The results that it wants.
    pub expected: Vec<String>,
    /// What the brain did.
    pub thought: Thought,
}

impl Tested {
    /// Whether the brain came to its end with those results. White space at their ends does not count, and JSON is
    /// compared by its value.
    pub fn has_passed(&self) -> bool {
        let as_json =
            |text: &str| serde_json::from_str::<Value>(text).ok().filter(|json| json.is_object() || json.is_array());
        let is_right = |(expected, result): (&String, &String)| {
            expected.trim() == result.trim() || as_json(expected).is_some_and(|json| Some(json) == as_json(result))
        };
        self.thought.status == Status::Done
            && self.expected.len() == self.thought.results.len()
            && self.expected.iter().zip(&self.thought.results).all(is_right)
    }
}

impl Tester {
    /// `brain` is a folder, a YAML file, or the name of a built-in brain.
    pub fn new(brain: impl Into<PathBuf>, loader: &Loader) -> Self {
        let mut loader = loader.clone();
        loader.is_for_tests = true;
        Self { brain: brain.into(), loader }
    }

    /// Runs the test in a YAML file.
    ///
    /// # Errors
    /// If the test or the brain has mistakes.
    pub async fn run_file(&self, path: &Path) -> Result<Tested, SetupError> {
        let text = text::read(path, LARGEST_TEST).map_err(|error| {
            let place = Place::whole(path.display());
            LoadError::from(place.mistake(format!("cannot be read: {error}"), "check its permissions and its encoding"))
        })?;
        self.run_text(&text, path).await
    }

    /// The same for a test in memory. Its mistakes are said to be in `path`.
    ///
    /// # Errors
    /// The same.
    pub async fn run_text(&self, yaml: &str, path: &Path) -> Result<Tested, SetupError> {
        let test = TestFile::parse(yaml, path)?;
        let brain = self.load(&test.vars)?;
        let task = test.task.clone();
        let expected = test.expected.clone();
        let (thought, _) = rehearse(&brain, &task, test.script_for(&brain)?).await;
        Ok(Tested { expected, thought })
    }

    pub(super) fn load(&self, vars: &[(String, String)]) -> Result<Brain, SetupError> {
        let mut spec = RunSpec::new(&self.brain);
        spec.choices.vars = vars.into();
        spec.load(&self.loader)
    }
}

pub(super) async fn rehearse(brain: &Brain, task: &str, script: Script) -> (Thought, Used) {
    let rehearsal = Arc::new(Rehearsal::new(script));
    let mut run = Run::new(brain).may_read(task);
    run.options.rehearsal = Some(rehearsal.clone());
    let thought = run.think(task).await;
    (thought, std::mem::take(&mut *rehearsal.used.lock()))
}
