//! A copy of the original in a folder of its own, from which each design is loaded, and the winner is written.
//!
//! A design is raced as the very text that would be written for it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::design::Design;
use super::edits::{Texts, Writer};
use super::split::Labelled;
use crate::paths::walk;
use crate::{Brain, BrainSource, LoadError, Loader, Problem};

pub(super) const EXAMPLES: &str = "tuned-examples.jsonl";
pub(super) const TEST_ROWS: &str = "tuned-test.jsonl";
/// The start of the comment that has the written brain's score.
pub(super) const HEADING: &str = "Written by `swarm tune`.";

/// The original's files, apart from its YAML.
#[derive(Clone, Default)]
pub(super) struct Belongings {
    /// Each one's name in the brain's folder, and where it is now.
    pub on_disk: BTreeMap<PathBuf, PathBuf>,
    pub texts: BTreeMap<PathBuf, String>,
}

pub(super) struct Workshop {
    folder: PathBuf,
    loader: Loader,
    belongings: Belongings,
    pub writer: Writer,
    /// The data files that designs may name, by their names.
    data: BTreeMap<String, String>,
}

impl Belongings {
    pub fn add_folder(&mut self, name: &Path, folder: &Path, is_left_out: impl Fn(&Path) -> bool) {
        let (files, _) = walk(folder, usize::MAX, is_left_out);
        let named = |file: PathBuf| Some((name.join(file.strip_prefix(folder).ok()?), file));
        self.on_disk.extend(files.into_iter().filter_map(named));
    }

    /// Whether that file, or any in that folder, is among them.
    pub fn has(&self, path: &str) -> bool {
        self.on_disk.keys().chain(self.texts.keys()).any(|name| name.starts_with(path))
    }

    fn copy_to(&self, folder: &Path) -> io::Result<()> {
        for (name, file) in &self.on_disk {
            std::fs::create_dir_all(folder.join(name).parent().unwrap_or(folder))?;
            std::fs::copy(file, folder.join(name))?;
        }
        self.texts.iter().try_for_each(|(name, text)| write(folder, name, text))
    }
}

fn write(folder: &Path, name: impl AsRef<Path>, text: &str) -> io::Result<()> {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
    std::fs::write(path, text)
}

pub(super) fn as_examples<'a>(rows: impl Iterator<Item = &'a Labelled>) -> String {
    rows.map(|row| format!("{}\n", json!({"task": row.task, "result": row.answer}))).collect()
}

/// That of the examples for one fold, or for the test and for good.
pub(super) fn examples_file(scored_fold: Option<usize>) -> String {
    scored_fold.map_or_else(|| EXAMPLES.into(), |fold| format!("examples-without-fold-{fold}.jsonl"))
}

impl Workshop {
    /// The indexes of its `Knowledge` are kept beside `folder`'s copy, so that a resumed tuning has them.
    pub fn open(folder: PathBuf, loader: &Loader, belongings: Belongings, writer: Writer) -> Result<Self, Problem> {
        let mut loader = loader.clone();
        loader.index_folder = Some(folder.clone());
        let workshop = Self { folder, loader, belongings, writer, data: BTreeMap::new() };
        let copy = workshop.folder.join("brain");
        let made = crate::home::create_private(&copy).and_then(|()| workshop.belongings.copy_to(&copy));
        made.map_err(|error| workshop.unwritable(&error))?;
        Ok(workshop)
    }

    fn unwritable(&self, error: &io::Error) -> Problem {
        Problem::new(format!("{} cannot be written: {error}", self.folder.display()), "make room for it")
    }

    pub fn add_data(&mut self, name: &str, text: String) -> Result<(), Problem> {
        write(&self.folder.join("brain"), name, &text).map_err(|error| self.unwritable(&error))?;
        self.data.insert(name.into(), text);
        Ok(())
    }

    pub fn load(&self, design: &Design, scored_fold: Option<usize>) -> Result<Brain, String> {
        let texts = self.writer.write(design, &examples_file(scored_fold))?;
        let source = BrainSource::at(self.folder.join("brain"));
        let source = texts.into_iter().fold(source, |source, (name, text)| source.file(name, text));
        let first_mistake =
            |error: LoadError| error.mistakes().first().map(|first| first.message.clone()).unwrap_or_default();
        self.loader.load_source(&source).map_err(first_mistake)
    }

    /// Makes the folder whole or not at all. `heading` is a comment for the top of its `brain.yaml`.
    pub fn write_out(&self, design: &Design, output: &Path, heading: &str, test_rows: &str) -> Result<(), Problem> {
        let mut texts = self.writer.write(design, EXAMPLES)?;
        let comment: String = heading.lines().map(|line| format!("# {line}\n")).collect();
        texts.entry("brain.yaml".into()).and_modify(|yaml| {
            // An editor looks for its schema in the first line.
            let first_line = yaml.find('\n').filter(|_| yaml.starts_with("# yaml-language-server"));
            yaml.insert_str(first_line.map_or(0, |end| end + 1), &comment);
        });
        // A resumed tuning comes here again.
        if std::fs::read_to_string(output.join("brain.yaml")).ok().as_ref() == texts.get(Path::new("brain.yaml")) {
            return Ok(());
        }
        self.fill(output, &texts, test_rows).map_err(|error| {
            let message = format!("{} cannot be written: {error}", output.display());
            Problem::new(message, "see to it that it is a new or empty folder; resuming then writes it with no calls")
        })
    }

    fn fill(&self, output: &Path, texts: &Texts, test_rows: &str) -> io::Result<()> {
        let output = crate::paths::real(output);
        let parent = output.parent().unwrap_or(&output);
        std::fs::create_dir_all(parent)?;
        let scratch = tempfile::tempdir_in(parent)?;
        let whole = scratch.path().join("brain");
        std::fs::create_dir(&whole)?;
        self.belongings.copy_to(&whole)?;
        texts.iter().try_for_each(|(name, text)| write(&whole, name, text))?;
        let is_named = |name: &String| texts.values().any(|yaml| yaml.contains(name.as_str()));
        self.data.iter().filter(|(name, _)| is_named(name)).try_for_each(|(name, text)| write(&whole, name, text))?;
        write(&whole, TEST_ROWS, test_rows)?;
        if output.exists() {
            std::fs::remove_dir(&output)?;
        }
        std::fs::rename(whole, output)
    }

    pub fn clear_away(&self) {
        // What stays behind is only a cache.
        drop(std::fs::remove_dir_all(&self.folder));
    }
}
