//! What is wrong with a brain's files, and where.

use parking_lot::Mutex;
use std::fmt;

use super::excerpt::SourceTexts;
use super::place::Place;

/// Later mistakes are given without their lines, since finding each one takes a pass over its file.
const MOST_EXCERPTS: usize = 30;

impl Place {
    pub fn mistake(&self, message: impl Into<String>, hint: impl Into<String>) -> Mistake {
        Mistake { place: self.clone(), message: message.into(), hint: hint.into(), excerpt: None }
    }
}

/// One mistake in a brain, or one warning about it. It prints as its place and what is wrong.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Mistake {
    pub(crate) place: Place,
    pub(crate) message: String,
    hint: String,
    excerpt: Option<Box<str>>,
}

impl Mistake {
    /// The line itself after its number, and below it a line that marks the place. There is none where the line may
    /// hold a credential, as any in `models.yaml` may.
    pub fn excerpt(&self) -> Option<&str> {
        self.excerpt.as_deref()
    }

    /// Sorts them, drops repeats, and gives them their lines.
    pub(crate) fn arrange(mut mistakes: Vec<Self>, texts: &[&SourceTexts]) -> Vec<Self> {
        mistakes.sort();
        // One value may be read, and so refused, in several places on its line.
        mistakes.dedup_by(|one, other| one.to_string() == other.to_string() && one.hint == other.hint);
        for mistake in mistakes.iter_mut().take(MOST_EXCERPTS) {
            mistake.excerpt = texts.iter().find_map(|texts| texts.excerpt(&mistake.place)).map(Into::into);
        }
        mistakes
    }
    /// What to do about it.
    pub fn hint(&self) -> &str {
        &self.hint
    }
}

/// Why a brain did not load: all its mistakes, in the order of their files and lines.
#[derive(Debug, Clone)]
pub struct LoadError {
    mistakes: Vec<Mistake>,
}

impl LoadError {
    /// The mistakes, of which there is at least one.
    pub fn mistakes(&self) -> &[Mistake] {
        &self.mistakes
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |mistake: &Mistake| {
            let excerpt = mistake.excerpt().map(|excerpt| format!("\n{excerpt}")).unwrap_or_default();
            format!("{mistake}{excerpt}\n  hint: {}", mistake.hint)
        };
        formatter.write_str(&self.mistakes.iter().map(describe).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for LoadError {}

impl From<Mistake> for LoadError {
    fn from(mistake: Mistake) -> Self {
        Self { mistakes: vec![mistake] }
    }
}

/// Collects mistakes, so that reading can go on past each one.
#[derive(Default)]
pub(crate) struct Mistakes {
    noted: Mutex<Vec<Mistake>>,
    /// The files whose lines may be shown.
    pub texts: Mutex<SourceTexts>,
}

impl Mistakes {
    pub fn add(&self, mistake: Mistake) {
        self.noted.lock().push(mistake);
    }

    pub fn extend(&self, mistakes: impl IntoIterator<Item = Mistake>) {
        self.noted.lock().extend(mistakes);
    }

    /// The value, or nothing after noting why.
    pub fn keep<T>(&self, result: Result<T, Mistake>) -> Option<T> {
        result.map_err(|mistake| self.add(mistake)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.noted.lock().is_empty()
    }

    pub fn into_vec(self) -> Vec<Mistake> {
        self.noted.into_inner()
    }

    /// Whatever gives no value has noted a mistake.
    pub fn or<T>(self, value: Option<T>) -> Result<T, LoadError> {
        let mistakes = Mistake::arrange(self.noted.into_inner(), &[&self.texts.into_inner()]);
        value.filter(|_| mistakes.is_empty()).ok_or(LoadError { mistakes })
    }
}
