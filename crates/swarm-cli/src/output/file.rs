//! Checks the path of an output, and writes the file whole or not at all.

use std::fs::File;
use std::io;
use std::path::Path;

use console::style;

use crate::print::aside;
use crate::refusal::Refusal;

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses, before anything is written or called, a path that will not do.
pub fn check_path(path: &Path, input: &Path, flag: &str, endings: &[&str]) -> Result<(), Refusal> {
    let refuse = |why: &str, wanted: &str| {
        Err(Refusal::usage(format!("the output {} {why}", path.display()), format!("give `{flag}` {wanted}")))
    };
    if same_file::is_same_file(path, input).unwrap_or(false) {
        return refuse("is the input", "another name");
    }
    let whole = std::path::absolute(path).unwrap_or_default();
    if input.is_dir() && whole.ancestors().any(|above| same_file::is_same_file(above, input).unwrap_or(false)) {
        return refuse("is in the folder of tasks, and would become one", "a name outside it");
    }
    if path.is_dir() || !endings.contains(&extension(path).as_str()) {
        return refuse(&format!("is not a .{} file", endings.join(" or .")), "a name with such an ending");
    }
    std::fs::create_dir_all(folder(path))
        .and_then(|()| tempfile::tempfile_in(folder(path)))
        .map_or_else(|error| refuse(&format!("cannot be written: {error}"), "another folder"), |_| Ok(()))
}

/// Replaces a file in one step, so that it is never half written.
pub fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let whole = tempfile::Builder::new().make_in(folder(path), |path| File::create_new(path))?;
    write(whole.as_file())?;
    if let Ok(earlier) = path.metadata() {
        whole.as_file().set_permissions(earlier.permissions())?;
    }
    whole.persist(path).map_err(|error| error.error)?;
    aside(style(format!("wrote {}", path.display())).for_stderr().dim());
    Ok(())
}
