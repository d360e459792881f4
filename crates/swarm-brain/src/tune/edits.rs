//! Writes a design into the original's YAML, with a comment on each change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::design::{Change, Design};
use super::yaml_spots::{Shape, Spot, Step};
use super::yaml_text;
use crate::Brain;
use crate::brain::Layer;
use crate::text::same_name;

const BRAIN_FILE: &str = "brain.yaml";
/// The start of the comment on a certified threshold.
pub(super) const CERTIFICATE: &str = "Tuned: with 95% certainty";
/// Samples must differ, or there is nothing to vote on.
const TEMPERATURE_OF_A_VOTE: f64 = 0.5;

/// `brain.yaml` and the files of the layers, by their names in the brain's folder.
pub(super) type Texts = BTreeMap<PathBuf, String>;

/// What is the same in all designs, the original included.
#[derive(Clone)]
pub(super) enum Groundwork {
    Var(String, String),
    /// `NeuronModels` or `Escalate` of a layer, as a flag has replaced them.
    Models {
        layer: usize,
        key: &'static str,
        names: Vec<String>,
    },
    /// A `Knowledge` whose examples are the very rows that are scored.
    ExamplesOfTheTable(String),
    /// A `Knowledge` whose files have another place for the written brain.
    Moved {
        knowledge: String,
        key: &'static str,
        paths: Value,
    },
    /// The same for the `File` in one entry of one layer's `Research`.
    MovedFile {
        layer: usize,
        entry: usize,
        path: String,
    },
    /// The answering layer has no model but a learned one.
    Learned,
    Confidence,
}

#[derive(Clone)]
pub(super) struct Writer {
    pub texts: Texts,
    pub groundwork: Vec<Groundwork>,
    /// As the texts are before any change.
    pub original: Brain,
    /// The last layer that calls a model.
    pub answering: usize,
    pub scores_numbers: bool,
    /// The layers that have worked examples, each with the name of its file.
    pub worked_files: Vec<(usize, String)>,
}

/// One design on its way.
struct Sheet<'a> {
    writer: &'a Writer,
    texts: Texts,
    examples_file: &'a str,
    /// The `Knowledge` of the design's own that would profit from a new example.
    pupil: Option<String>,
}

type Edited = Result<(), String>;

impl Writer {
    pub fn write(&self, design: &Design, examples_file: &str) -> Result<Texts, String> {
        let mut sheet = Sheet { writer: self, texts: self.texts.clone(), examples_file, pupil: None };
        let has_own_model = design.0.iter().any(|change| matches!(change, Change::Model(_) | Change::Learned(_)));
        for groundwork in &self.groundwork {
            if !(has_own_model && matches!(groundwork, Groundwork::Learned)) {
                sheet.lay(groundwork)?;
            }
        }
        design.0.iter().try_for_each(|change| sheet.make(change))?;
        Ok(sheet.texts)
    }

    pub fn answering_layer(&self) -> &Layer {
        &self.original.0.layers[self.answering]
    }

    /// A name that none of the original's `Knowledge` has.
    fn free_name(&self, wanted: &str) -> String {
        let is_free = |name: &String| self.original.0.world.knowledge.iter().all(|body| !same_name(&body.name, name));
        let numbered = (2..).map(|number| format!("{wanted}{number}"));
        [wanted.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }
}

impl Sheet<'_> {
    fn lay(&mut self, groundwork: &Groundwork) -> Edited {
        let answering = self.writer.answering;
        match groundwork {
            Groundwork::Var(name, value) => self.set_within(None, "Vars", name, json!(value), "Tuned with this value."),
            Groundwork::Models { layer, key, names } => self.set(*layer, key, json!(names), "Tuned with these models."),
            Groundwork::ExamplesOfTheTable(name) => {
                let path = ["Knowledge".into(), name.as_str().into()];
                let why = "Tuned: the table's rows, without those that were held out for the test.";
                let file = json!(self.examples_file);
                self.edit(BRAIN_FILE.into(), "Examples", |text| yaml_text::set(text, &path, "Examples", &file, why))?;
                ["Task", "Result", "Sheet", "Encoding"].into_iter().try_for_each(|key| {
                    let why = format!("Tuned: that file needs no `{key}`.");
                    self.edit(BRAIN_FILE.into(), key, |text| yaml_text::remove(text, &path, key, &why))
                })
            }
            Groundwork::Moved { knowledge, key, paths } => {
                let path = ["Knowledge".into(), knowledge.as_str().into()];
                let why = "Tuned: where this is found from the new folder.";
                self.edit(BRAIN_FILE.into(), key, |text| yaml_text::set(text, &path, key, paths, why))
            }
            Groundwork::MovedFile { layer, entry, path } => self.set_in_research(
                *layer,
                *entry,
                "File",
                json!(path),
                "Tuned: where this is found from the new folder.",
            ),
            Groundwork::Learned => self.learn(None),
            Groundwork::Confidence => self.set(answering, "Confidence", json!(true), "Tuned: says how sure it is."),
        }
    }

    fn make(&mut self, change: &Change) -> Edited {
        let answering = self.writer.answering;
        match change {
            Change::Model(name) => {
                let layers = self.writer.original.0.layers.iter().filter(|layer| layer.calls());
                let is_replaced =
                    |layer: &&Layer| layer.index == answering || layer.neurons[0].model.specialty().is_none();
                layers.filter(is_replaced).try_for_each(|layer| {
                    self.set(layer.index, "NeuronModels", json!([name]), "Tuned: this model suited the rows best.")?;
                    self.remove(layer.index, "Escalate", "Tuned: one model answers all.")
                })
            }
            Change::Learned(embed) => self.learn(embed.as_deref()),
            Change::Fixed(count) => {
                let research = json!({"Knowledge": self.declare_examples(None)?, "First": count});
                self.add_research(answering, research, "Tuned: the model sees the same examples before each task.")
            }
            Change::Nearest { count, embed } => {
                let name = self.declare_examples(embed.as_deref())?;
                let research = json!({"Knowledge": name, "Top": count});
                self.pupil = Some(name);
                self.add_research(
                    answering,
                    research,
                    "Tuned: the model sees the examples that are nearest to its task.",
                )
            }
            Change::Worked(count) => self.writer.worked_files.iter().try_for_each(|(layer, file)| {
                let name = self.writer.free_name(&format!("worked{}", layer + 1));
                let why = "Tuned: replies of a layer on rows that came out right.";
                self.set_within(None, "Knowledge", &name, json!({"Examples": file}), why)?;
                let why = "Tuned: the model sees these worked examples before each task.";
                self.add_research(*layer, json!({"Knowledge": name, "First": count}), why)
            }),
            Change::Quote => self.set(answering, "Quote", json!(true), "Tuned: each value must stand in the text."),
            Change::Top { layer, entry, top } => {
                self.set_in_research(*layer, *entry, "Top", json!(top), "Tuned: so many pieces did best.")
            }
            Change::Rerank { layer, entry } => self.set_in_research(
                *layer,
                *entry,
                "Rerank",
                json!("local"),
                "Tuned: this puts the best pieces first.",
            ),
            Change::Var(name, value) => {
                self.set_within(None, "Vars", name, json!(value), "Tuned: the best of the values tried.")
            }
            Change::Instructions { text, .. } => {
                let own = self.text_of(answering, "Persona").unwrap_or_default();
                let persona = format!("{}\n\n{}", own.trim(), text.replace("%%", "%%%%"));
                self.set(
                    answering,
                    "Persona",
                    json!(persona.trim()),
                    "Tuned: with instructions that the teacher wrote.",
                )
            }
            Change::NoSampling => self.set(answering, "Temperature", json!(0), "Tuned: chance did not help."),
            Change::Vote { samples, lead } => self.vote(*samples, *lead),
            Change::Cascade { embed, least, to } => {
                let learned = self.declare_learned_model(embed.as_deref())?;
                self.set(
                    answering,
                    "NeuronModels",
                    json!([learned]),
                    "Tuned: a model that is trained on the examples answers first.",
                )?;
                self.set(answering, "Confidence", json!({"Min": least}), "Tuned: below this it is unsure.")?;
                self.set(answering, "Escalate", json!([to]), "Tuned: this model gets what it is unsure of.")
            }
            Change::Sure { least, accuracy } => {
                let why = format!(
                    "{CERTIFICATE}, at least {}% of the sure results are right.",
                    crate::report::rounded(*accuracy) * 1e4 / 100.0
                );
                self.set(answering, "Confidence", json!({"Min": least}), &why)
            }
            Change::SureOnlyIfCertain => {
                let why = "Tuned: no threshold could be certified, so whatever is not certain is unsure.";
                self.set(answering, "Confidence", json!({"Min": 1}), why)
            }
            Change::Review => self.review(),
        }
    }

    /// A checkpoint of the user's own stays as it is.
    fn review(&mut self) -> Edited {
        let layer = self.writer.answering_layer();
        if layer.checkpoint.is_some() {
            return Ok(());
        }
        let mut checkpoint = json!({"Unsure": true});
        let mut why = "Tuned: a person rules on the unsure results.";
        let learned = layer.models().find_map(|model| Some(model.specialty()?.name.to_string()));
        if let Some(pupil) = self.pupil.clone().or(learned) {
            checkpoint["Teach"] = pupil.into();
            why = "Tuned: a person rules on the unsure results, and the rulings become examples.";
        }
        self.set(self.writer.answering, "Checkpoint", checkpoint, why)
    }

    fn learn(&mut self, embed: Option<&str>) -> Edited {
        let answering = self.writer.answering;
        let learned = self.declare_learned_model(embed)?;
        let why = "Tuned: a model that is trained on the examples. It reads no prompt, and calls no language model.";
        self.set(answering, "NeuronModels", json!([learned]), why)?;
        self.remove(answering, "Escalate", "Tuned: no language model is asked.")?;
        self.remove(answering, "Decide", "Tuned: a learned model gives the same answer each time.")?;
        match self.writer.answering_layer().least_confidence {
            Some(_) => Ok(()),
            None => self.set(answering, "Confidence", json!(true), "Tuned: says how sure it is."),
        }
    }

    fn vote(&mut self, samples: usize, lead: usize) -> Edited {
        let mut decide = json!({"Samples": samples, "Lead": lead});
        if self.writer.scores_numbers {
            decide["KeyFn"] = "last_number".into();
        }
        let answering = self.writer.answering;
        self.set(answering, "Temperature", json!(TEMPERATURE_OF_A_VOTE), "Tuned: the samples of a vote must differ.")?;
        self.set(answering, "Decide", decide, "Tuned: the commonest answer among several samples wins.")
    }

    /// Gives its name. What the layer's checkpoint teaches goes to its examples.
    fn declare_learned_model(&mut self, embed: Option<&str>) -> Result<String, String> {
        let name = self.declare_examples(embed)?;
        if self.writer.answering_layer().checkpoint.iter().any(|checkpoint| checkpoint.teach.is_some()) {
            let why = "Tuned: rulings train the learned model.";
            self.set_within(Some(self.writer.answering), "Checkpoint", "Teach", json!(name), why)?;
        }
        self.pupil = Some(name.clone());
        Ok(format!("learned/{name}"))
    }

    /// Gives its name.
    fn declare_examples(&mut self, embed: Option<&str>) -> Result<String, String> {
        let name = self.writer.free_name(if embed.is_some() { "examples" } else { "examples_by_words" });
        let root = Spot::of(&self.texts[&PathBuf::from(BRAIN_FILE)]);
        if root.is_some_and(|root| root.at(&["Knowledge".into(), name.as_str().into()]).is_some()) {
            return Ok(name);
        }
        let mut body = json!({"Examples": self.examples_file});
        if let Some(model) = embed {
            body["Embed"] = model.into();
        }
        let why = "Tuned: the table's rows, without those that were held out for the test.";
        self.set_within(None, "Knowledge", &name, body, why).map(|()| name)
    }

    /// The file in which a layer is written, and the way to it there.
    fn place_of(&self, layer: usize) -> Result<(PathBuf, Vec<Step>), String> {
        let root = Spot::of(&self.texts[&PathBuf::from(BRAIN_FILE)]);
        let listed = root.as_ref().and_then(|root| root.at(&["Layers".into()])).map_or(&[][..], Spot::items);
        let mut places = Vec::new();
        for (index, item) in listed.iter().enumerate() {
            let path = vec!["Layers".into(), Step::Index(index)];
            match item.entry("Parallel") {
                Some((_, group)) => {
                    places.extend(group.items().iter().enumerate().map(|(index, member)| {
                        (member, [&path[..], &["Parallel".into(), Step::Index(index)]].concat())
                    }))
                }
                None => places.push((item, path)),
            }
        }
        let place = places.into_iter().nth(layer).and_then(|(spot, path)| match &spot.shape {
            Shape::Scalar(name) => {
                let name = name.trim().trim_end_matches(".yaml").trim_end_matches(".yml");
                let is_its_file = |file: &&PathBuf| {
                    same_name(&file.with_extension("").to_string_lossy().replace('\\', "/"), &format!("layers/{name}"))
                };
                self.texts.keys().find(is_its_file).map(|file| (file.clone(), Vec::new()))
            }
            _ => Some((BRAIN_FILE.into(), path)),
        });
        place.ok_or_else(|| format!("layer {} cannot be found in the brain's text", layer + 1))
    }

    fn edit(&mut self, file: PathBuf, key: &str, change: impl FnOnce(&str) -> Option<String>) -> Edited {
        let changed = change(&self.texts[&file]).ok_or_else(|| {
            format!("`{key}` cannot be changed in {}; write that part out, with no anchor or alias", file.display())
        })?;
        self.texts.insert(file, changed);
        Ok(())
    }

    fn text_of(&self, layer: usize, key: &str) -> Option<String> {
        let (file, path) = self.place_of(layer).ok()?;
        Spot::of(&self.texts[&file])?.at(&path)?.entry(key)?.1.json()?.as_str().map(Into::into)
    }

    fn set(&mut self, layer: usize, key: &str, value: Value, why: &str) -> Edited {
        let (file, path) = self.place_of(layer)?;
        self.edit(file, key, |text| yaml_text::set(text, &path, key, &value, why))
    }

    fn set_within(&mut self, layer: Option<usize>, outer: &str, key: &str, value: Value, why: &str) -> Edited {
        let (file, path) = layer.map_or(Ok((BRAIN_FILE.into(), Vec::new())), |layer| self.place_of(layer))?;
        self.edit(file, outer, |text| yaml_text::set_within(text, &path, outer, key, &value, why))
    }

    fn remove(&mut self, layer: usize, key: &str, why: &str) -> Edited {
        let (file, path) = self.place_of(layer)?;
        self.edit(file, key, |text| yaml_text::remove(text, &path, key, why))
    }

    fn add_research(&mut self, layer: usize, entry: Value, why: &str) -> Edited {
        let (file, path) = self.place_of(layer)?;
        self.edit(file, "Research", |text| yaml_text::append(text, &path, "Research", &entry, why))
    }

    fn set_in_research(&mut self, layer: usize, entry: usize, key: &str, value: Value, why: &str) -> Edited {
        let (file, mut path) = self.place_of(layer)?;
        path.extend(["Research".into(), Step::Index(entry)]);
        self.edit(file, key, |text| yaml_text::set(text, &path, key, &value, why))
    }
}
