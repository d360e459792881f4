//! Tells what sort of answers a table has, and writes the first brain for it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::yaml_text::flow;
use crate::text::excerpt;

pub(super) const MOST_LABELS: usize = 1000;
const LONGEST_LABEL: usize = 100;
/// With more different numbers than this, they are sums or amounts, and no grades.
const MOST_NUMBERS_AS_LABELS: usize = 12;
const MOST_ORDERED_FIELDS: usize = 200;
const MOST_CHOICES_IN_A_LINE: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    Labels(Vec<String>),
    /// With the JSON Schema of each.
    Fields(Map<String, Value>),
    Numbers,
    Texts,
}

impl Kind {
    pub fn of(answers: &[&str]) -> Self {
        let objects: Option<Vec<Map<String, Value>>> =
            answers.iter().map(|text| serde_json::from_str(text).ok()).collect();
        if let Some(objects) = objects {
            return Self::Fields(schemas_of(objects));
        }
        let labels = commonest_spellings(answers);
        let is_a_number = |text: &&str| {
            let bare = text.replace([',', ' ', '\'', '$', '€', '£', '%'], "");
            bare.parse::<f64>().is_ok_and(f64::is_finite)
        };
        let repeat = labels.len() * 2 <= answers.len();
        if answers.iter().all(is_a_number) && (labels.len() > MOST_NUMBERS_AS_LABELS || !repeat) {
            Self::Numbers
        } else if repeat && labels.len() <= MOST_LABELS && labels.iter().all(|label| label.len() <= LONGEST_LABEL) {
            Self::Labels(labels.into_iter().map(Into::into).collect())
        } else {
            Self::Texts
        }
    }

    pub fn can_be_learned(&self) -> bool {
        matches!(self, Self::Labels(_) | Self::Fields(_))
    }

    pub fn scorer(&self) -> &'static str {
        match self {
            Self::Labels(_) => "exact",
            Self::Fields(_) => "fields",
            Self::Numbers => "number",
            Self::Texts => "f1",
        }
    }

    pub fn in_words(&self) -> String {
        let some = |names: Vec<&str>| excerpt(&names.join(", "), 80);
        match self {
            Self::Labels(labels) => {
                format!("{} labels ({})", labels.len(), some(labels.iter().map(|label| &**label).collect()))
            }
            Self::Fields(fields) => {
                format!("{} fields ({})", fields.len(), some(fields.keys().map(|name| &**name).collect()))
            }
            Self::Numbers => "numbers".into(),
            Self::Texts => "free text".into(),
        }
    }

    /// The files of a brain that asks `model` once. Without one it names none, and is to be given a learned model.
    pub fn first_brain(&self, name: &str, model: Option<&str>) -> BTreeMap<PathBuf, String> {
        let mut files = BTreeMap::new();
        let (job, persona, form) = match self {
            Self::Labels(labels) => {
                let choices =
                    match labels.len() > MOST_CHOICES_IN_A_LINE && !labels.iter().any(|label| label.contains('\n')) {
                        true => {
                            files.insert("choices.txt".into(), labels.join("\n") + "\n");
                            json!({"File": "choices.txt"})
                        }
                        false => json!(labels),
                    };
                (
                    "Labels a text.",
                    "You label texts. Reply with only the label.",
                    format!("Choices: {}", flow(&choices)),
                )
            }
            Self::Fields(fields) => {
                let schema = json!({"type": "object", "properties": fields, "additionalProperties": false});
                files.insert("schema.json".into(), format!("{schema:#}\n"));
                let persona =
                    "You copy the details of a text into JSON, in its own words. You leave out what it does not say.";
                ("Extracts the fields of a text.", persona, "Schema: {File: schema.json}\n    MaxTokens: 600".into())
            }
            Self::Numbers => (
                "Answers with a number.",
                "Work step by step, briefly. End with the final number.",
                "MaxTokens: 400".into(),
            ),
            Self::Texts => ("Answers in a few words.", "Reply with only the answer.", "MaxTokens: 600".into()),
        };
        let models = model.map(|model| format!("    NeuronModels: {}\n", flow(&json!([model])))).unwrap_or_default();
        let name = flow(&name.into());
        let yaml = format!(
            "Brain: {name}\nDescription: {job}\nLayers:\n  - Name: answer\n{models}    Persona: {persona}\n    \
             Context: none\n    Temperature: 0\n    {form}\n"
        );
        files.insert("brain.yaml".into(), yaml);
        files
    }
}

/// One for each answer that a learned model takes for a label of its own.
fn commonest_spellings<'a>(answers: &[&'a str]) -> Vec<&'a str> {
    let mut spellings = BTreeMap::<String, BTreeMap<&str, usize>>::new();
    for answer in answers {
        *spellings.entry(swarm_learn::plain(answer)).or_default().entry(answer).or_default() += 1;
    }
    let commonest = |counts: BTreeMap<&'a str, usize>| counts.into_iter().max_by_key(|(_, count)| *count);
    spellings.into_values().filter_map(commonest).map(|(spelling, _)| spelling).collect()
}

/// The names of all fields, in the order that most of the objects have them in. A host holds a reply to the schema's
/// order, so a model that follows its examples would otherwise have to leave fields out.
fn names_in_order(objects: &[Map<String, Value>]) -> Vec<String> {
    let mut unplaced = Vec::<&String>::new();
    let mut orders = BTreeMap::<(&String, &String), usize>::new();
    for object in objects {
        unplaced.extend(object.keys().filter(|name| !unplaced.contains(name)).collect::<Vec<_>>());
        object.keys().zip(object.keys().skip(1)).for_each(|neighbours| *orders.entry(neighbours).or_default() += 1);
    }
    let mut names = Vec::new();
    while !unplaced.is_empty() {
        let times_behind = |name| unplaced.iter().filter_map(|other| orders.get(&(*other, name))).sum::<usize>();
        let first = (0..unplaced.len()).min_by_key(|at| times_behind(unplaced[*at])).unwrap_or_default();
        names.push(unplaced.remove(first).clone());
    }
    names
}

/// A field whose values are of several types may have any.
fn schemas_of(objects: Vec<Map<String, Value>>) -> Map<String, Value> {
    let is_few = |objects: &[Map<String, Value>]| {
        objects.iter().flat_map(Map::keys).collect::<std::collections::BTreeSet<_>>().len() <= MOST_ORDERED_FIELDS
    };
    let names = if is_few(&objects) { names_in_order(&objects) } else { Vec::new() };
    let mut schemas: Map<_, _> = names.into_iter().map(|name| (name, Value::Null)).collect();
    for (name, value) in objects.into_iter().flatten() {
        let schema = match value {
            Value::Null => continue,
            Value::String(_) => json!({"type": "string"}),
            Value::Number(_) => json!({"type": "number"}),
            Value::Bool(_) => json!({"type": "boolean"}),
            Value::Array(_) => json!({"type": "array"}),
            Value::Object(_) => json!({"type": "object"}),
        };
        let known = schemas.entry(name).or_insert(Value::Null);
        *known = if known.is_null() || *known == schema { schema } else { json!({}) };
    }
    schemas.retain(|_, schema| !schema.is_null());
    schemas
}
