//! `Quote`: holds the strings of a result to the task and the research.

use serde_json::{Map, Value};
use swarm_models::Quoting;

use crate::FieldDetail;
use crate::brain::{Check, Quote};
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Draft, Stepped};
use crate::reply::quotation::Quotable;
use crate::text::excerpt;

/// The quoted fields of one task's schema, and the texts that they may come from.
pub(super) struct Quotes {
    pub quoting: Quoting,
    /// The citation of each source. The task has none.
    citations: Vec<Option<String>>,
    /// Whether the fields that the schema does not name are quoted too.
    holds_all: bool,
}

pub(super) fn quotes_for(quote: &Quote, form: Option<&Check>, input: Input<'_>) -> Stepped<Quotes> {
    let schema = if let Some(Check::Schema(schema, _)) = form { schema } else { &Value::Null };
    // A schema that is computed for each task may well have no strings for some.
    let fields = match (quote.fields_in(schema), quote) {
        (Err(_), Quote::All) => Vec::new(),
        (fields, _) => fields.map_err(|(message, hint)| Break::fail(Cause::Brain, message, hint))?,
    };
    // A value that stands only in an example has been copied from the wrong text.
    let pieces = input.scene.material.pieces.iter().filter(|piece| piece.result.is_none());
    let research = pieces.map(|piece| (piece.text.as_str().into(), Some(piece.citation())));
    let (sources, citations) = [(input.task.into(), None)].into_iter().chain(research).unzip();
    Ok(Quotes { quoting: Quoting { fields, sources }, citations, holds_all: matches!(quote, Quote::All) })
}

impl Quotes {
    /// Gives each value its source's spelling and its place. The error is a reason that the model can act on.
    ///
    /// On the last attempt, what is invented is left out if the schema allows that.
    pub fn hold(&self, draft: &mut Draft, form: &Check, is_last_attempt: bool, input: Input<'_>) -> Result<(), String> {
        let Ok(written) = serde_json::from_str::<Map<String, Value>>(&draft.text) else { return Ok(()) };
        let sources: Vec<_> = self.quoting.sources.iter().map(|source| Quotable::new(source)).collect();
        let mut object = written.clone();
        let mut invented = Vec::new();
        let unnamed = written.keys().filter(|name| self.holds_all && !form.names(name));
        for name in self.quoting.fields.iter().chain(unnamed) {
            let mut is_quoted = |value: &mut Value| {
                let Some(text) = value.as_str().filter(|text| !text.trim().is_empty()) else { return Some(None) };
                let Some((spelling, place)) = self.find(text, &sources) else {
                    invented.push((name, format!("`{name}` is {:?}", excerpt(text, 80))));
                    return None;
                };
                *value = spelling.into();
                Some(Some(place))
            };
            match object.get_mut(name) {
                Some(Value::Array(items)) => items.retain_mut(|item| is_quoted(item).is_some()),
                Some(value) => match is_quoted(value) {
                    Some(Some(place)) => {
                        let detail = draft.fields.entry(name.clone()).or_default();
                        // A learned model has given the place at which it found the value.
                        if detail.start.is_none() {
                            *detail = FieldDetail { confidence: detail.confidence, ..place };
                        }
                    }
                    Some(None) => {}
                    None => {
                        object.shift_remove(name);
                        draft.fields.remove(name);
                    }
                },
                None => {}
            }
        }
        if !invented.is_empty() {
            let listed = invented.iter().map(|(_, told)| told.as_str()).collect::<Vec<_>>().join(" and ");
            if !is_last_attempt || invented.iter().any(|(name, _)| form.requires(name)) {
                return Err(format!(
                    "{listed}, which does not stand in the text. Copy each value exactly from the text"
                ));
            }
            input.scene.note(format!("left out what does not stand in the text: {listed}"));
        }
        if object != written {
            draft.text = form.conform(&Value::Object(object).to_string())?;
        }
        Ok(())
    }

    fn find<'a>(&self, text: &str, sources: &[Quotable<'a>]) -> Option<(&'a str, FieldDetail)> {
        sources.iter().zip(&self.citations).find_map(|(source, citation)| {
            let (spelling, characters) = source.find(text)?;
            let (start, end) = (Some(characters.start), Some(characters.end));
            Some((spelling, FieldDetail { confidence: None, start, end, source: citation.clone() }))
        })
    }
}
