//! Holds a person's edit against the form that its question states.

use super::form::{Check, FormKind};
use crate::text::{excerpt, suggest};
use crate::{Problem, ProblemKind, Question, Ruling};

impl Question {
    /// Says whether this ruling can be given. A wrong example does harm in all later runs, so an edit that is taught
    /// must fit the layer's `Choices` or `Schema`.
    ///
    /// # Errors
    /// With why it cannot.
    pub fn check(&self, ruling: &Ruling) -> Result<(), Problem> {
        self.admits(ruling)?;
        if matches!(ruling, Ruling::Edit(text) | Ruling::Force(text) | Ruling::Retry(text) if text.trim().is_empty()) {
            return Err(Problem::wrong_choice("edit", "the text is empty", "write something, or reject the result"));
        }
        let (Ruling::Edit(text), true) = (ruling, self.teaches) else { return Ok(()) };
        self.fitted(text).map(drop).map_err(|why| {
            Problem::of_kind(ProblemKind::Misfit, format!("the edit would be taught, and {why}"), "correct it")
        })
    }

    /// The text in the spelling of the form, or else why it does not fit.
    pub(crate) fn fitted(&self, text: &str) -> Result<String, String> {
        let shown = excerpt(text, 60);
        if !self.choices.is_empty() {
            let choice = Check::Choices(self.choices.clone().into()).conform(text);
            return choice.map(|choice| choice.to_string()).map_err(|_| {
                let hint = suggest(text, self.choices.iter().map(String::as_str));
                format!("`{shown}` is not among the `Choices` ({hint})")
            });
        }
        let check = self.schema.clone().map(|schema| Check::new(FormKind::Schema, schema));
        let Some(Ok(Check::Schema(_, validator))) = check else { return Ok(text.into()) };
        let value = serde_json::from_str(text).map_err(|error| format!("`{shown}` is not JSON ({error})"))?;
        match validator.misfits(&value, 1).first() {
            None => Ok(text.trim().into()),
            Some(misfit) => Err(format!("`{shown}` does not fit the `Schema` ({})", excerpt(&misfit.reason, 200))),
        }
    }
}
