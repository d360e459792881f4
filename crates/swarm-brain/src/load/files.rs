//! Finds and reads a brain's files.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::yaml::{self, Node};
use crate::brain::BrainSource;
use crate::report::{Mistakes, Place};
use crate::{Mistake, text};

const LARGEST_FILE: usize = 4 << 20;
/// How far below `lua/` or `layers/` files are looked for.
const DEEPEST_FOLDER: usize = 4;

pub(super) struct Files<'a> {
    pub folder: PathBuf,
    pub source: &'a BrainSource,
    pub mistakes: &'a Mistakes,
    /// Hashes all that is read, so that a resumed run can tell whether the brain was edited.
    pub files_hash: RefCell<blake3::Hasher>,
    /// The same without `models.yaml` and line endings, which differ from machine to machine.
    pub portable_hash: RefCell<blake3::Hasher>,
    /// The files that make up the brain, which no task may read or replace.
    pub own: RefCell<Vec<PathBuf>>,
    /// What `${VAR}` gave in `Tools`, `Mail` and `Webhook`, which no other program may inherit.
    pub secrets: RefCell<Vec<swarm_models::Secret>>,
    pub warnings: RefCell<Vec<Mistake>>,
}

impl<'a> Files<'a> {
    pub fn new(folder: &Path, source: &'a BrainSource, mistakes: &'a Mistakes) -> Self {
        Self {
            source,
            folder: folder.into(),
            mistakes,
            files_hash: RefCell::default(),
            portable_hash: RefCell::default(),
            own: RefCell::default(),
            secrets: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    /// Notes something that is valid and surely not meant.
    pub fn warn(&self, place: &Place, message: impl Into<String>, hint: impl Into<String>) {
        self.warnings.borrow_mut().push(place.mistake(message, hint));
    }

    fn in_memory(&self, path: &Path) -> Option<&'a String> {
        self.source.files.get(path.strip_prefix(&self.folder).ok()?)
    }

    /// A brain that is only text must not pick up the files of whatever folder the program runs in.
    pub fn has_folder(&self) -> bool {
        !self.source.path.as_os_str().is_empty()
    }

    fn exists(&self, path: &Path) -> bool {
        self.in_memory(path).is_some() || (path.exists() && (self.has_folder() || path.is_absolute()))
    }

    /// Notes each file in memory that loading has not read, since nothing reads it later.
    pub fn refuse_unread(&self) {
        let is_read =
            |name: &&PathBuf| self.own.borrow().contains(&self.folder.join(name)) || name.starts_with("layers");
        for name in self.source.files.keys().filter(|name| !is_read(name) && self.source.purpose.is_none()) {
            let hint = "check its name; what a brain reads while it runs, such as its `Knowledge`, must be on disk";
            self.mistakes.add(Place::whole(name.display()).mistake("loading the brain does not read this file", hint));
        }
    }

    /// A file that cannot be read is a mistake at `named_at`, or else of the file itself.
    pub fn text(&self, path: &Path, named_at: Option<&Place>) -> Option<String> {
        let text = self.private_text(path, named_at)?;
        self.mistakes.texts.lock().add(path.display().to_string().into(), &text);
        Some(text)
    }

    /// The same for a file that may hold keys, so that no mistake shows its lines.
    pub fn private_text(&self, path: &Path, named_at: Option<&Place>) -> Option<String> {
        let read = match self.in_memory(path) {
            Some(text) => Ok(text.trim_start_matches('\u{feff}').into()),
            None => text::read(path, LARGEST_FILE),
        };
        let text = self.mistakes.keep(read.map_err(|error| {
            let hint = "check the file's name, permissions and encoding";
            match named_at {
                Some(place) => place.mistake(format!("cannot read {}: {error}", path.display()), hint),
                None => Place::whole(path.display()).mistake(format!("cannot be read: {error}"), hint),
            }
        }))?;
        self.own.borrow_mut().push(path.into());
        self.files_hash.borrow_mut().update(text.as_bytes());
        self.portable_hash.borrow_mut().update(text.replace("\r\n", "\n").as_bytes());
        Some(text)
    }

    pub fn yaml(&self, path: &Path, named_at: Option<&Place>) -> Option<Node> {
        self.mistakes.keep(yaml::parse(&self.text(path, named_at)?, &Place::whole(path.display())))
    }

    /// Counts the files that a command names among the brain's own, and gives them.
    pub fn scripts_in(&self, words: &[String]) -> Vec<PathBuf> {
        let named = words.iter().map(|word| self.folder.join(word));
        let scripts: Vec<_> = named.filter(|path| path.starts_with(&self.folder) && path.is_file()).collect();
        self.own.borrow_mut().extend(scripts.clone());
        scripts
    }

    /// `stem.yaml` or `stem.yml` in `folder`.
    pub fn find_yaml(&self, folder: &Path, stem: &str) -> Option<PathBuf> {
        let mut found = ["yaml", "yml"]
            .iter()
            .map(|ending| folder.join(format!("{stem}.{ending}")))
            .filter(|path| self.exists(path));
        let first = found.next()?;
        if let Some(second) = found.next() {
            if let Some(given) = [&first, &second].into_iter().find(|path| self.in_memory(path).is_some()) {
                return Some(given.clone());
            }
            let message = format!("{} exists too", first.display());
            self.mistakes.add(Place::whole(second.display()).mistake(message, "keep one of the two"));
        }
        Some(first)
    }

    /// The files with one of these endings below a subfolder, by their paths there without the ending.
    pub fn below(&self, subfolder: &str, endings: &[&str]) -> BTreeMap<String, PathBuf> {
        let mut found = BTreeMap::new();
        let has_wanted_ending = |path: &Path| {
            path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
        };
        let mut folders = Vec::from_iter(self.has_folder().then(|| (self.folder.join(subfolder), String::new(), 0)));
        while let Some((folder, prefix, depth)) = folders.pop() {
            for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                // Editors and archives leave hidden files beside the real ones.
                if stem.starts_with('.') {
                    continue;
                } else if path.is_dir() && depth < DEEPEST_FOLDER {
                    folders.push((path.clone(), format!("{prefix}{stem}/"), depth + 1));
                } else if has_wanted_ending(&path) {
                    found.insert(format!("{prefix}{stem}"), path.clone());
                }
            }
        }
        for name in self.source.files.keys().filter(|name| has_wanted_ending(name)) {
            if let Ok(below) = name.with_extension("").strip_prefix(subfolder) {
                found.insert(below.to_string_lossy().replace('\\', "/"), self.folder.join(name));
            }
        }
        found
    }
}
