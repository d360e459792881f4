//! Fills the fields of a JSON object from a text.
//!
//! `fields` tells which fields stand in the text and which have a few fixed values. `finder` finds the first kind, with
//! the `clues` of each token and the model in `chain`. Each of the second kind has a classifier.

mod chain;
mod clues;
mod fields;
mod finder;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::chain::Span;
use self::fields::{Field, Filled, Way, fields_of};
use self::finder::{Finder, Marked, Reading};
use crate::classifier::Classifier;
use crate::example::{Answer, Example, FieldAnswer, Query, Unlearnable, some_of};

const MOST_FIELDS: usize = 60;
/// Stands among a classified field's values for none.
const NO_VALUE: &str = "";

#[derive(Serialize, Deserialize)]
enum Source {
    /// The finder knows it by this number.
    Found(usize),
    /// Its labels are JSON.
    Classified(Box<Classifier>),
    Unlearnable,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Extractor {
    fields: Vec<(Field, Source)>,
    finder: Option<Finder>,
}

impl Extractor {
    /// Each result must be a JSON object.
    pub fn train(examples: &[Example], notes: &mut Vec<String>) -> Result<Self, Unlearnable> {
        let filled = |example| Filled {
            example,
            object: serde_json::from_str(&example.result).unwrap_or_default(),
            reading: Reading::of(&example.task),
        };
        let mut examples: Vec<Filled<'_>> = examples.iter().map(filled).collect();
        examples.sort_by_cached_key(|filled| crate::features::feature(0, &[&filled.example.task]));
        let described = fields_of(&examples);
        check(&described, notes)?;

        let found: Vec<&Field> =
            described.iter().filter(|(_, way)| *way == Way::Found).map(|(field, _)| field).collect();
        let finder = (!found.is_empty()).then(|| train_finder(&examples, &found, notes));
        let mut numbers = 0..;
        let with_source = |(field, way): (Field, Way)| {
            let source = match way {
                Way::Found => Source::Found(numbers.next().unwrap_or_default()),
                Way::Classified => Source::Classified(train_classifier(&examples, &field).into()),
                Way::Unlearnable => Source::Unlearnable,
            };
            (field, source)
        };
        Ok(Self { fields: described.into_iter().map(with_source).collect(), finder })
    }

    pub fn field_count(&self) -> usize {
        self.fields.len()
    }

    /// The mean over its fields of the finder's F1 and the classifiers' accuracies.
    pub fn score(&self) -> f64 {
        let score = |(_, source): &(Field, Source)| match source {
            Source::Found(_) => self.finder.as_ref().map_or(0.0, |finder| finder.f1),
            Source::Classified(classifier) => classifier.accuracy,
            Source::Unlearnable => 0.0,
        };
        self.fields.iter().map(score).sum::<f64>() / self.fields.len() as f64
    }

    pub fn extract(&self, query: Query<'_>) -> Answer {
        let reading = Reading::of(query.task);
        let (spans, mut confidence) = self.finder.as_ref().map_or((Vec::new(), 1.0), |finder| finder.find(&reading));
        let mut object = Map::new();
        let mut fields = Vec::new();
        for (field, source) in &self.fields {
            let mut span = None;
            let (value, own_confidence) = match source {
                Source::Found(number) => {
                    let own: Vec<_> = spans.iter().filter(|(span, _)| span.field == *number).collect();
                    let bytes: Vec<_> = own.iter().map(|(span, _)| reading.bytes_of(&span.tokens)).collect();
                    let characters = |end: usize| query.task[..end].chars().count();
                    span = bytes
                        .first()
                        .filter(|_| !field.is_list)
                        .map(|bytes| characters(bytes.start)..characters(bytes.end));
                    let lowest = own.iter().map(|(_, confidence)| *confidence).fold(1.0, f64::min);
                    match value_of(field, bytes.into_iter().map(|bytes| &query.task[bytes])) {
                        Ok(value) => (value, lowest),
                        Err(_) => (None, 0.0),
                    }
                }
                Source::Classified(classifier) => {
                    let (labels, own_confidence) = classifier.pick(query, |_| true).unwrap_or_default();
                    let label = labels.first().unwrap_or(&NO_VALUE);
                    confidence *= own_confidence;
                    (serde_json::from_str(label).ok(), own_confidence)
                }
                Source::Unlearnable => (None, 0.0),
            };
            confidence = confidence.min(own_confidence);
            fields.extend(value.is_some().then(|| FieldAnswer {
                name: field.name.clone(),
                confidence: own_confidence,
                span,
            }));
            let blank = || serde_json::from_str(field.blank.as_ref()?).ok();
            object.extend(value.or_else(blank).map(|value| (field.name.clone(), value)));
        }
        Answer { result: Value::Object(object).to_string(), confidence, fields, runners_up: Vec::new() }
    }
}

/// The error is that of a text which should be a number.
fn value_of<'a>(field: &Field, texts: impl Iterator<Item = &'a str>) -> serde_json::Result<Option<Value>> {
    let item = |text: &str| if field.is_number { text.parse().map(Value::Number) } else { Ok(text.into()) };
    let mut items: Vec<Value> = texts.map(item).collect::<Result<_, _>>()?;
    Ok(if field.is_list && !items.is_empty() { Some(items.into()) } else { items.pop() })
}

fn check(fields: &[(Field, Way)], notes: &mut Vec<String>) -> Result<(), Unlearnable> {
    if fields.len() > MOST_FIELDS {
        let message = format!("the results have {} fields, and {MOST_FIELDS} can be learned", fields.len());
        return Err(Unlearnable { message, hint: "name fewer columns under `Result`" });
    }
    let unlearnable: Vec<String> = fields
        .iter()
        .filter(|(_, way)| *way == Way::Unlearnable)
        .map(|(field, _)| format!("`{}`", field.name))
        .collect();
    if unlearnable.len() == fields.len() {
        let message = "no field has values that stand in the tasks, or that repeat".into();
        return Err(Unlearnable {
            message,
            hint: "write the values as they stand in the tasks, or use a language model",
        });
    }
    if !unlearnable.is_empty() {
        let names = some_of(unlearnable);
        notes.push(format!(
            "the values of {names} neither stand in the tasks nor repeat, so every answer lacks them and is unsure"
        ));
    }
    Ok(())
}

fn train_classifier(examples: &[Filled<'_>], field: &Field) -> Classifier {
    let label = |filled: &Filled<'_>| filled.value(&field.name).map_or(NO_VALUE.into(), Value::to_string);
    let labels: Vec<String> = examples.iter().map(label).collect();
    Classifier::train(examples.iter().map(|filled| filled.example.query()).zip(labels.iter().map(String::as_str)))
}

fn train_finder(examples: &[Filled<'_>], fields: &[&Field], notes: &mut Vec<String>) -> Finder {
    let mut marked = Vec::new();
    let mut strays = Vec::new();
    for filled in examples {
        match fields.iter().find(|field| !filled.holds(&field.name)) {
            Some(field) => strays.push(format!("`{}` in {}", field.name, filled.example.place)),
            None => marked.push(Marked { reading: Reading::of(&filled.example.task), spans: spans_in(filled, fields) }),
        }
    }
    if !strays.is_empty() {
        strays.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        notes.push(format!("a value that does not stand in its task teaches nothing: {}", some_of(strays)));
    }
    Finder::train(&marked, &fields.iter().map(|field| field.is_list).collect::<Vec<_>>())
}

/// Longer values take their places first, since a short one may also stand inside one of them.
fn spans_in(filled: &Filled<'_>, fields: &[&Field]) -> Vec<Span> {
    let texts_of =
        |(number, field): (usize, &&Field)| filled.texts(&field.name).into_iter().map(move |text| (number, text));
    let mut values: Vec<(usize, String)> = fields.iter().enumerate().flat_map(texts_of).collect();
    values.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    let mut is_taken = vec![false; filled.reading.tokens.len()];
    let mut spans = Vec::new();
    for (field, text) in values {
        let free = filled.reading.places_of(&text).into_iter().find(|place| !is_taken[place.clone()].contains(&true));
        if let Some(tokens) = free {
            is_taken[tokens.clone()].fill(true);
            spans.push(Span { field, tokens });
        }
    }
    spans
}
