//! The brain that a tuning begins with, and all that has to go with it into another folder.

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::edits::{CERTIFICATE, Groundwork, Texts, Writer};
use super::kind::Kind;
use super::knowledge::{file_of, gets_the_tunings_examples};
use super::spec::TuningSpec;
use super::workshop::{Belongings, EXAMPLES, HEADING};
use crate::paths::{ending_of, real};
use crate::world::{Corpus, Knowledge, Located};
use crate::{Brain, BrainSource, Loader, Problem, SetupError};

const LARGEST_YAML: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Original {
    pub belongings: Belongings,
    pub writer: Writer,
}

impl Original {
    /// The first brain for a table: a learned model where one can be trained, and otherwise one call of `model`.
    pub fn of_table(kind: &Kind, spec: &TuningSpec, model: Option<&str>, loader: &Loader) -> Result<Self, SetupError> {
        let name = real(&spec.output).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut files = kind.first_brain(&name, model.filter(|_| !spec.may_learn(kind)));
        let source = files.iter().fold(BrainSource::default(), |source, (name, text)| source.file(name, text));
        let mut loader = loader.clone();
        loader.elsewhere = true;
        let original = loader.load_source(&source)?;
        let texts = Texts::from_iter(files.remove_entry(Path::new("brain.yaml")));
        let groundwork = Vec::from_iter(spec.may_learn(kind).then_some(Groundwork::Learned));
        let writer =
            Writer { texts, groundwork, original, answering: 0, scores_numbers: false, worked_files: Vec::new() };
        Ok(Self { belongings: Belongings { texts: files, ..Belongings::default() }, writer })
    }

    /// `brain` has been loaded from `source`, with the user's flags.
    pub fn of_brain(brain: &Brain, source: &BrainSource, spec: &TuningSpec, loader: &Loader) -> Result<Self, Problem> {
        if brain.family().iter().flat_map(|brain| &brain.0.layers).any(|layer| !layer.tools.is_empty()) {
            let message = "this brain calls tools, which would act on the world for each row of each candidate";
            return Err(Problem::new(message, "tune a copy that has no `Tools`"));
        }
        let answering = brain.0.layers.iter().rposition(|layer| layer.calls()).ok_or_else(|| {
            Problem::new("no layer of this brain calls a model, so there is nothing to tune", "give a layer a `Prompt`")
        })?;
        let mut belongings = Belongings { texts: source.files.clone(), ..Belongings::default() };
        gather_files(&mut belongings, brain, source, spec, loader.state());
        let texts = take_yaml(&mut belongings)?;

        let given = brain.0.given_vars.iter();
        let mut groundwork: Vec<_> =
            given.map(|name| Groundwork::Var(name.clone(), brain.0.vars[name].to_string())).collect();
        for layer in brain.0.layers.iter().filter(|_| loader.replaces_models()) {
            for (key, neurons) in [("NeuronModels", &layer.neurons), ("Escalate", &layer.escalate)] {
                let names: Vec<String> = neurons.iter().map(|neuron| neuron.model.name.to_string()).collect();
                groundwork.extend((!names.is_empty()).then_some(Groundwork::Models { layer: layer.index, key, names }));
            }
        }
        for body in &brain.0.world.knowledge {
            groundwork.extend(bring_along(body, &brain.0.folder, spec, &mut belongings));
        }
        for layer in &brain.0.layers {
            let files =
                layer.research.iter().enumerate().filter_map(|(entry, own)| Some((entry, file_of(brain, own)?)));
            for (entry, file) in files {
                if stays_inside(file.text.as_ref()) && file.path().is_file() {
                    belongings.on_disk.insert(file.text.clone().into(), file.path());
                } else if !belongings.has(&file.text) {
                    groundwork.push(Groundwork::MovedFile {
                        layer: layer.index,
                        entry,
                        path: file.with_base(&file.text),
                    });
                }
            }
        }
        if let Some(missing) = belongings.on_disk.values().find(|file| !file.exists()) {
            let message = format!("the brain needs {}, and there is no such file", missing.display());
            return Err(Problem::new(message, "correct its path in the brain"));
        }
        let original = brain.clone();
        Ok(Self {
            belongings,
            writer: Writer { texts, groundwork, original, answering, scores_numbers: false, worked_files: Vec::new() },
        })
    }
}

/// All of a brain's folder. A brain that is one file may lie among anything, so of that only what it has read.
fn gather_files(belongings: &mut Belongings, brain: &Brain, source: &BrainSource, spec: &TuningSpec, state: &Path) {
    let folder = &brain.0.folder;
    if source.path.is_dir() {
        let not_its_own: Vec<PathBuf> = [&spec.file, &spec.output]
            .into_iter()
            .chain(&spec.test)
            .map(|path| real(path))
            .chain([real(state)])
            .collect();
        let tests = folder.join("tests");
        // Its tests script the calls of the design as it was.
        return belongings.add_folder("".as_ref(), folder, |path| path == tests || not_its_own.contains(&real(path)));
    }
    if !source.path.is_file() {
        return;
    }
    let own_file = real(&source.path);
    for path in brain.0.sources.iter().filter(|path| real(path) != own_file) {
        let whole = std::path::absolute(path).unwrap_or_default();
        let Some(name) = whole.strip_prefix(folder).ok().filter(|name| stays_inside(name)) else { continue };
        // The user's own `models.yaml` may lie below the brain's folder, and has keys that are not the brain's.
        if name.file_stem() == Some("models".as_ref()) && name.components().count() > 1 {
            continue;
        }
        if whole.is_dir() {
            belongings.add_folder(name, &whole, |_| false);
        } else if whole.is_file() && name.with_extension("") != Path::new("brain") {
            belongings.on_disk.insert(name.into(), whole.clone());
        }
    }
    belongings.on_disk.insert("brain.yaml".into(), own_file);
}

fn stays_inside(name: &Path) -> bool {
    name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn take_yaml(belongings: &mut Belongings) -> Result<Texts, Problem> {
    let is_edited = |name: &PathBuf| {
        ["yaml", "yml"].contains(&&*ending_of(name))
            && (name.starts_with("layers") || name.with_extension("") == Path::new("brain"))
    };
    let mut texts: Texts = belongings.texts.extract_if(.., |name, _| is_edited(name)).collect();
    for (name, file) in belongings.on_disk.extract_if(.., |name, _| is_edited(name)) {
        let unreadable = |error| Problem::new(format!("{} cannot be read: {error}", file.display()), "check it");
        texts.entry(name).or_insert(crate::text::read(&file, LARGEST_YAML).map_err(unreadable)?);
    }
    texts.values_mut().for_each(|yaml| *yaml = without_earlier_claims(yaml));
    let other_spelling = texts.remove(Path::new("brain.yml"));
    texts.extend(other_spelling.map(|yaml| ("brain.yaml".into(), yaml)));
    Ok(texts)
}

/// What an earlier tuning has measured does not hold for this one's brain.
fn without_earlier_claims(yaml: &str) -> String {
    let is_a_claim = |line: &str| {
        let comment = line.trim_start().strip_prefix("# ");
        comment.is_some_and(|comment| comment.starts_with(HEADING) || comment.starts_with(CERTIFICATE))
    };
    yaml.split_inclusive('\n').filter(|line| !is_a_claim(line)).collect()
}

fn bring_along(body: &Knowledge, folder: &Path, spec: &TuningSpec, belongings: &mut Belongings) -> Option<Groundwork> {
    let is_inside = |target: &Located| real(&target.base) == real(folder) && stays_inside(target.text.as_ref());
    let moved = |key, paths| Some(Groundwork::Moved { knowledge: body.name.clone(), key, paths });
    match &body.corpus {
        Corpus::Examples { .. } if gets_the_tunings_examples(body, spec) => {
            belongings.on_disk.remove(Path::new(EXAMPLES));
            belongings.on_disk.remove(&Path::new(EXAMPLES).with_added_extension("taught.jsonl"));
            Some(Groundwork::ExamplesOfTheTable(body.name.clone()))
        }
        Corpus::Examples { file, .. } if file.is_single() => {
            let path = file.path();
            let own_name = PathBuf::from(format!("{}.{}", body.name.replace(['/', '\\', '.'], "-"), ending_of(&path)));
            let name = if is_inside(file) { PathBuf::from(&file.text) } else { own_name };
            let taught = body.taught_file().filter(|taught| taught.exists());
            belongings.on_disk.extend(taught.map(|taught| (name.with_added_extension("taught.jsonl"), taught)));
            belongings.on_disk.insert(name.clone(), path);
            if is_inside(file) { None } else { moved("Examples", json!(name)) }
        }
        Corpus::Examples { file, .. } => moved("Examples", json!(file.with_base(&file.text))),
        Corpus::Documents(targets) => {
            let is_copied = |target: &Located| is_inside(target) && belongings.has(&target.text);
            match targets.iter().all(is_copied) {
                true => None,
                false => moved("Paths", targets.iter().map(|target| target.with_base(&target.text)).collect()),
            }
        }
    }
}
