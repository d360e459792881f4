//! The brains that are built into the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use include_dir::{Dir, include_dir};
use swarm_brain::{BrainSource, Home, Loader};

static BRAINS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/brains");

#[derive(Clone, Copy)]
pub struct Example(&'static Dir<'static>);

pub fn find(name: &str) -> Option<Example> {
    all().find(|example| example.name().eq_ignore_ascii_case(&name.replace('_', "-")))
}

/// A loader that knows them by their names.
pub fn loader() -> Loader {
    Loader::new(Home::from_env())
        .built_in(|name| find(name).map(|example| example.source(Home::from_env().state())).transpose())
}

fn all() -> impl Iterator<Item = Example> {
    BRAINS.dirs().map(Example)
}

pub fn names() -> String {
    format!("one of the built-in brains: {}", all().map(Example::name).collect::<Vec<_>>().join(", "))
}

pub fn listing() -> String {
    all().fold("Built-in brains:".into(), |listing, example| {
        format!("{listing}\n  {:<15}{}", example.name(), example.description())
    })
}

impl Example {
    fn name(self) -> &'static str {
        self.0.path().to_str().unwrap_or_default()
    }

    fn description(self) -> &'static str {
        let yaml = self.0.get_file(self.0.path().join("brain.yaml")).and_then(|file| file.contents_utf8());
        yaml.and_then(|yaml| yaml.lines().find_map(|line| line.strip_prefix("Description: "))).unwrap_or_default()
    }

    /// Each file's path within the brain, and its bytes.
    pub fn files(self) -> Vec<(&'static Path, &'static [u8])> {
        let files = self.0.files().chain(self.0.dirs().flat_map(Dir::files));
        files.filter_map(|file| Some((file.path().strip_prefix(self.0.path()).ok()?, file.contents()))).collect()
    }

    /// Each test's path within the brain, and its YAML.
    pub fn tests(self) -> Vec<(&'static Path, &'static str)> {
        let tests = self.files().into_iter().filter(|(path, _)| path.starts_with("tests"));
        tests.filter_map(|(path, bytes)| Some((path, str::from_utf8(bytes).ok()?))).collect()
    }

    /// One with samples, which it reads while it runs, is unpacked into `state`. The others stay in memory.
    fn source(self, state: &Path) -> io::Result<BrainSource> {
        let mut files = self.files();
        files.retain(|(path, _)| !path.starts_with("tests"));
        if files.iter().all(|(path, _)| path.extension().is_some_and(|ending| ending == "yaml" || ending == "lua")) {
            let unwritten = BrainSource::at(state.join("examples").join(self.name()));
            return Ok(files
                .iter()
                .fold(unwritten, |source, (path, bytes)| source.file(path, String::from_utf8_lossy(bytes))));
        }
        let mut version = DefaultHasher::new();
        files.hash(&mut version);
        let kept = state.join("examples").join(format!("{}-{:016x}", self.name(), version.finish()));
        let mut folders = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(state.join("examples"))?;
        let scratch = tempfile::tempdir_in(state)?;
        files.iter().try_for_each(|(path, bytes)| write(&scratch.path().join(path), bytes))?;
        // It fails if the folder is there already, whole.
        std::fs::rename(scratch.path(), &kept).or_else(|error| if kept.is_dir() { Ok(()) } else { Err(error) })?;
        Ok(BrainSource::at(kept))
    }
}

/// Writes a file, and makes the folders above it.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(path, bytes)
}
