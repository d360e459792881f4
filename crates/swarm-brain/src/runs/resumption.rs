//! What is done to a stored run before it goes on.

use std::path::PathBuf;

use crate::{Journal, Problem, Question, Ruling};

/// What is done to a stored run before it goes on.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Resumption {
    /// A ruling on some of the questions that [wait](crate::History::waiting).
    pub ruling: Option<(Vec<Question>, Ruling)>,
    /// Whether the failures that the run went past get fresh attempts too.
    pub retry_failed: bool,
    /// A batch's output or a copy of it, in which a person has ruled on the rows that wait.
    pub rulings_file: Option<PathBuf>,
    /// Whether an edit that is taught, or that comes from that file, is taken even if it does not fit its layer's form.
    pub force: bool,
}

impl Resumption {
    /// All of its rulings, or else what is wrong with one.
    pub(super) fn rulings(&self, journal: &Journal) -> Result<Vec<(Question, Ruling)>, Problem> {
        let mut rulings = Vec::new();
        if let Some((questions, ruling)) = &self.ruling {
            for question in questions {
                let ruling = match ruling {
                    Ruling::Edit(text) if self.force && question.fitted(text).is_err() => Ruling::Force(text.clone()),
                    _ => ruling.clone(),
                };
                question.check(&ruling)?;
                rulings.push((question.clone(), ruling));
            }
        }
        if let Some(file) = &self.rulings_file {
            rulings.extend(crate::batch::read_rulings(file, journal, self.force)?);
        }
        Ok(rulings)
    }
}
