//! Tells from the examples what is to be learned, and answers with that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::classifier::Classifier;
use crate::example::{Answer, Example, FieldAnswer, Query, Unlearnable, some_of};
use crate::extractor::Extractor;
use crate::memory::Memory;
use crate::tokens::plain;

const MOST_LABELS: usize = 1000;

/// A model that has been trained on examples.
#[derive(Serialize, Deserialize)]
pub struct Specialist {
    memory: Memory,
    model: Model,
    training: Training,
    dimensions: usize,
}

#[derive(Serialize, Deserialize)]
enum Model {
    Classifier(Classifier),
    Extractor(Extractor),
}

/// How a [`Specialist`] came out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// What it has learned.
    pub skill: Skill,
    /// The different tasks that it was trained on.
    pub examples: usize,
    /// On examples that it had not seen: the share of right labels, or the F1 of the fields' values.
    pub score: f64,
    /// What is odd about the examples.
    pub notes: Vec<String>,
}

/// What a [`Specialist`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skill {
    /// It picks one of so many labels.
    Labels(usize),
    /// It fills so many fields.
    Fields(usize),
}

impl Specialist {
    /// Changes whenever the same examples would give another model, or a stored one could not be read.
    pub const VERSION: u32 = 2;

    /// It takes seconds, on several threads.
    ///
    /// # Errors
    /// If there are too few examples or labels, or the results are free text.
    pub fn train(mut examples: Vec<Example>) -> Result<Self, Unlearnable> {
        let mut notes = Vec::new();
        let objects = examples.iter().filter(|example| object_in(&example.result).is_some()).count();
        let has_objects = objects * 2 > examples.len();
        if has_objects {
            keep_objects(&mut examples, &mut notes);
        } else {
            unify_spellings(&mut examples, &mut notes);
        }
        let (memory, examples) = Memory::of(examples, &mut notes);
        if examples.len() < 2 {
            return Err(Unlearnable { message: "it needs at least two different tasks".into(), hint: "add examples" });
        }
        let (skill, score, model) = if has_objects {
            let extractor = Extractor::train(&examples, &mut notes)?;
            (Skill::Fields(extractor.field_count()), extractor.score(), Model::Extractor(extractor))
        } else {
            check_labels(&examples, &mut notes)?;
            let classifier = Classifier::train(examples.iter().map(|example| (example.query(), &*example.result)));
            (Skill::Labels(classifier.labels.len()), classifier.accuracy, Model::Classifier(classifier))
        };
        let training = Training { skill, examples: examples.len(), score, notes };
        Ok(Self { memory, model, training, dimensions: examples[0].vector.len() })
    }

    /// The length of its examples' vectors.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// How it came out.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// With `choices`, a classifier gives one of them in their spelling, or None if it knows none of them.
    pub fn answer(&self, query: Query<'_>, choices: Option<&[String]>) -> Option<Answer> {
        let recalled = self.memory.recall(query.task);
        let classifier = match (&self.model, recalled) {
            (Model::Classifier(classifier), _) => classifier,
            (Model::Extractor(_), Some((result, confidence))) => return Some(recalled_object(result, confidence)),
            (Model::Extractor(extractor), None) => return Some(extractor.extract(query)),
        };
        let spellings: Option<BTreeMap<String, &String>> =
            choices.map(|choices| choices.iter().map(|choice| (plain(choice), choice)).collect());
        let as_chosen = |label: &str| match &spellings {
            // The choices may have several spellings of one label.
            Some(_) if choices.into_iter().flatten().any(|choice| choice == label) => Some(label.to_owned()),
            Some(spellings) => spellings.get(&plain(label)).map(|choice| (*choice).clone()),
            None => Some(label.to_owned()),
        };
        let is_allowed = |label: &str| spellings.as_ref().is_none_or(|spellings| spellings.contains_key(&plain(label)));
        let (labels, confidence) = match recalled.filter(|(label, _)| is_allowed(label)) {
            Some((label, confidence)) => (vec![label], confidence),
            None => classifier.pick(query, is_allowed)?,
        };
        let mut labels = labels.into_iter().filter_map(as_chosen);
        Some(Answer { result: labels.next()?, confidence, fields: Vec::new(), runners_up: labels.collect() })
    }
}

fn object_in(result: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(result).ok()
}

fn recalled_object(result: &str, confidence: f64) -> Answer {
    let field = |(name, _)| FieldAnswer { name, confidence, span: None };
    let fields = object_in(result).into_iter().flatten().map(field).collect();
    Answer { result: result.into(), confidence, fields, runners_up: Vec::new() }
}

fn keep_objects(examples: &mut Vec<Example>, notes: &mut Vec<String>) {
    let mut left_out = Vec::new();
    examples.retain_mut(|example| {
        let object = object_in(&example.result);
        match &object {
            Some(object) => example.result = Value::Object(object.clone()).to_string(),
            None => left_out.push(example.place.clone()),
        }
        object.is_some()
    });
    if !left_out.is_empty() {
        notes.push(format!("a result that is no JSON object is left out: {}", some_of(left_out)));
    }
}

/// Labels that differ only in case or white space become their commonest spelling.
fn unify_spellings(examples: &mut [Example], notes: &mut Vec<String>) {
    let mut spellings = BTreeMap::<String, BTreeMap<String, usize>>::new();
    for example in &*examples {
        *spellings.entry(plain(&example.result)).or_default().entry(example.result.clone()).or_default() += 1;
    }
    let mut changed = Vec::new();
    for example in examples {
        let commonest = spellings[&plain(&example.result)].iter().max_by_key(|(_, count)| **count);
        if let Some((commonest, _)) = commonest.filter(|(commonest, _)| **commonest != example.result) {
            changed.push(format!("`{}` in {} as `{commonest}`", example.result, example.place));
            example.result.clone_from(commonest);
        }
    }
    if !changed.is_empty() {
        notes.push(format!("labels that differ only in case or spacing are taken as one: {}", some_of(changed)));
    }
}

fn check_labels(examples: &[Example], notes: &mut Vec<String>) -> Result<(), Unlearnable> {
    let mut by_label = BTreeMap::<&str, Vec<&Example>>::new();
    examples.iter().for_each(|example| by_label.entry(&example.result).or_default().push(example));
    if by_label.len() == 1 {
        let message =
            format!("all examples have the label `{}`, so there is nothing to tell apart", examples[0].result);
        return Err(Unlearnable { message, hint: "add examples of another label" });
    }
    if by_label.len() > MOST_LABELS {
        let message =
            format!("the examples have {} different results, and {MOST_LABELS} can be labels", by_label.len());
        return Err(Unlearnable { message, hint: "check that `Result` names the column of labels" });
    }
    let alone = by_label.values().filter_map(|examples| if let [only] = examples[..] { Some(only) } else { None });
    let alone: Vec<String> =
        alone.map(|only| format!("`{}` in {}", only.result.chars().take(40).collect::<String>(), only.place)).collect();
    if !alone.is_empty() {
        notes.push(format!("a label with one example is seldom picked, and lowers the score: {}", some_of(alone)));
    }
    Ok(())
}
