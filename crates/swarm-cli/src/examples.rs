//! The brains that are built into the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static BRAINS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/brains");

#[derive(Clone, Copy)]
pub struct Example(&'static Dir<'static>);

pub fn find(name: &str) -> Option<Example> {
    all().find(|example| example.name().eq_ignore_ascii_case(&name.replace('_', "-")))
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

    /// Each file's path within the brain, and its text.
    pub fn files(self) -> Vec<(&'static Path, &'static str)> {
        let files = self.0.files().chain(self.0.dirs().flat_map(Dir::files));
        files.filter_map(|file| Some((file.path().strip_prefix(self.0.path()).ok()?, file.contents_utf8()?))).collect()
    }

    /// Gives a folder to load it from. One with samples, which it reads while it runs, is kept in `state`.
    pub fn unpack(self, state: &Path) -> io::Result<(PathBuf, TempDir)> {
        let files = self.files();
        let fill = |folder: TempDir| {
            files.iter().try_for_each(|(path, text)| write(&folder.path().join(path), text)).map(|()| folder)
        };
        if files.iter().all(|(path, _)| path.extension().is_some_and(|ending| ending == "yaml" || ending == "lua")) {
            return fill(tempfile::tempdir()?).map(|scratch| (scratch.path().into(), scratch));
        }
        let mut version = DefaultHasher::new();
        files.hash(&mut version);
        let kept = state.join("examples").join(format!("{}-{:016x}", self.name(), version.finish()));
        let mut folders = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(state.join("examples"))?;
        let scratch = fill(tempfile::tempdir_in(state)?)?;
        // It fails if the folder is there already, whole.
        std::fs::rename(scratch.path(), &kept).or_else(|error| if kept.is_dir() { Ok(()) } else { Err(error) })?;
        Ok((kept, scratch))
    }
}

/// Writes a file, and makes the folders above it.
pub fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    std::fs::write(path, text)
}
