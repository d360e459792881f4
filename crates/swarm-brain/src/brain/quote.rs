//! `Quote`: which fields of a schema must be taken from the text.

use serde_json::Value;

/// A model rewrites a date to fit these, so `Quote: true` passes over them.
const REWRITTEN_FORMATS: [&str; 4] = ["date", "time", "date-time", "duration"];

pub(crate) enum Quote {
    /// Each top-level string or list of strings that is not of a few fixed values.
    All,
    Fields(Vec<String>),
}

fn has_only_the_type(schema: &Value, wanted: &str) -> bool {
    let kinds = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    kinds.iter().any(|kind| kind == wanted) && kinds.iter().all(|kind| kind == wanted || kind == "null")
}

/// The schema of a property's strings, if it is a string or a list of them.
fn strings_of(property: &Value) -> Option<&Value> {
    let strings = if has_only_the_type(property, "array") { &property["items"] } else { property };
    has_only_the_type(strings, "string").then_some(strings)
}

fn is_free(strings: &Value) -> bool {
    let is_rewritten = REWRITTEN_FORMATS.iter().any(|format| strings["format"] == *format);
    strings.get("enum").or(strings.get("const")).is_none() && !is_rewritten
}

impl Quote {
    /// The names of the quoted fields, or else what is wrong and the next step.
    pub fn fields_in(&self, schema: &Value) -> Result<Vec<String>, (String, String)> {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let names = match self {
            Self::All => {
                let free = properties.filter(|(_, property)| strings_of(property).is_some_and(is_free));
                return Some(free.map(|(name, _)| name.clone()).collect::<Vec<_>>())
                    .filter(|names| !names.is_empty())
                    .ok_or((
                        "the schema has no top-level string for `Quote` to hold to the text".into(),
                        "give it `properties` with `type: string`, or remove `Quote`".into(),
                    ));
            }
            Self::Fields(names) => names,
        };
        for name in names {
            let Some(property) = schema["properties"].get(name) else {
                let hint = crate::text::suggest(name, properties.map(|(name, _)| name.as_str()));
                return Err((format!("`Quote` names `{name}`, which is not among the schema's `properties`"), hint));
            };
            if strings_of(property).is_none() {
                let hint = "give it `type: string`, or take it out of `Quote`";
                return Err((format!("`Quote` names `{name}`, which is no string or list of strings"), hint.into()));
            }
        }
        Ok(names.clone())
    }
}
