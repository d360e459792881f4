//! A model's chat template, with what `transformers` offers such templates.

use std::path::Path;

use jiff::Timestamp;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, Error, ErrorKind};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};
use swarm_models::{Fault, FaultKind};

use crate::error::{AtPath, read_json, unusable};

pub(crate) const TEMPLATE_FILE: &str = "chat_template.jinja";

pub(crate) struct Template {
    environment: Environment<'static>,
    source: String,
}

/// A file of its own wins over the tokenizer's configuration.
pub(crate) fn source_in(folder: &Path) -> Result<String, Fault> {
    let settings: Value = read_json(&folder.join("tokenizer_config.json"))?;
    let written = &settings["chat_template"];
    let named = || written.as_array()?.iter().find(|entry| entry["name"] == "default")?["template"].as_str();
    let in_settings = || written.as_str().or_else(named).map(String::from);
    std::fs::read_to_string(folder.join(TEMPLATE_FILE)).ok().or_else(in_settings).ok_or_else(|| no_template(folder))
}

pub(crate) fn no_template(place: &Path) -> Fault {
    unusable(format!("the model at {} has no chat template", place.display()), "use its Instruct version")
}

fn invalid(why: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.to_string())
}

impl Template {
    pub fn new(source: String, place: &Path) -> Result<Self, Fault> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().reading(place)?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| Err::<String, _>(invalid(message)));
        environment.add_filter("tojson", to_json);
        environment.add_template_owned("chat", without_marks_for_training(&source)).reading(place)?;
        let mut template = Self { environment, source };
        template.set_clock(Timestamp::now);
        Ok(template)
    }

    /// Some templates tell the model the date, which is that in UTC.
    pub fn set_clock(&mut self, now: impl Fn() -> Timestamp + Send + Sync + 'static) {
        let written = move |format: String| jiff::fmt::strtime::format(format, now()).map_err(invalid);
        self.environment.add_function("strftime_now", written);
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.source.contains(text)
    }

    pub fn render(&self, context: &Value) -> Result<String, Fault> {
        let rendered = self.environment.get_template("chat").and_then(|chat| chat.render(Serde(context)));
        rendered.map_err(|error| Fault::new(FaultKind::Rejected, format!("the model's chat template failed: {error}")))
    }
}

/// `{% generation %}` marks the model's own words, and writes what it holds.
fn without_marks_for_training(source: &str) -> String {
    let mut source = source.to_owned();
    for (open, close) in [("{%", "%}"), ("{%-", "%}"), ("{%", "-%}"), ("{%-", "-%}")] {
        for (tag, plain) in [("generation", "if true"), ("endgeneration", "endif")] {
            source = source.replace(&format!("{open} {tag} {close}"), &format!("{open} {plain} {close}"));
        }
    }
    source
}

/// Jinja's own filter escapes what HTML would misread, and models were trained without that.
fn to_json(value: minijinja::Value, options: Kwargs) -> Result<String, Error> {
    let value = serde_json::to_value(value).map_err(invalid)?;
    // Letters stay as they are, whatever it says.
    options.get::<Option<bool>>("ensure_ascii")?;
    let indent = options.get::<Option<usize>>("indent")?;
    options.assert_all_used()?;
    Ok(indent.map_or_else(|| spaced_json(&value), |spaces| indented_json(&value, spaces.min(16))))
}

fn indented_json(value: &Value, spaces: usize) -> String {
    let indent = vec![b' '; spaces];
    let mut written = Vec::new();
    // Nothing can go wrong in writing JSON to memory.
    drop(value.serialize(&mut Serializer::with_formatter(&mut written, PrettyFormatter::with_indent(&indent))));
    String::from_utf8_lossy(&written).into()
}

/// On one line, with a space after each comma and colon, as Python writes it.
pub(crate) fn spaced_json(value: &Value) -> String {
    indented_json(value, 0).replace(",\n", ", ").replace('\n', "")
}
