//! Checks the path of an output, and writes the file whole or not at all.

use std::fs::File;
use std::io;
use std::path::Path;

use super::workbook::MOST_ROWS;
use crate::Problem;
use crate::paths::{ending_of, real};

pub(super) fn folder(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `rows` is how many it must hold at least.
pub(crate) fn check_output(path: &Path, input: &Path, rows: usize) -> Result<(), Problem> {
    if ending_of(path) == "xlsx" && rows > MOST_ROWS {
        let message = format!("a workbook holds {MOST_ROWS} rows, and there are {rows}");
        return Err(Problem::wrong_choice("output", message, "give a .csv file"));
    }
    check_path(path, input, "output", &["csv", "tsv", "xlsx", "jsonl", "ndjson"])
}

/// Refuses, before anything is written or called, a path that will not do. `field` is the choice that names it.
pub(crate) fn check_path(path: &Path, input: &Path, field: &str, endings: &[&str]) -> Result<(), Problem> {
    let refuse = |why: &str, wanted: &str| {
        Err(Problem::wrong_choice(field, format!("the output {} {why}", path.display()), format!("give {wanted}")))
    };
    if same_file::is_same_file(path, input).unwrap_or(false) {
        return refuse("is the input", "another name");
    }
    let whole = std::path::absolute(path).unwrap_or_default();
    if input.is_dir() && whole.ancestors().any(|above| same_file::is_same_file(above, input).unwrap_or(false)) {
        return refuse("is in the folder of tasks, and would become one", "a name outside it");
    }
    if path.is_dir() || !endings.contains(&ending_of(path).as_str()) {
        return refuse(&format!("is not a .{} file", endings.join(" or .")), "a name with such an ending");
    }
    std::fs::create_dir_all(folder(path))
        .and_then(|()| tempfile::tempfile_in(folder(path)))
        .map_or_else(|error| refuse(&format!("cannot be written: {error}"), "another folder"), |_| Ok(()))
}

/// Replaces a file in one step, so that it is never half written. `is_still_wanted` has the last word.
pub(super) fn replace<T>(
    path: &Path,
    write: impl FnOnce(&File) -> io::Result<T>,
    is_still_wanted: impl FnOnce() -> bool,
) -> io::Result<T> {
    // A link stays, and leads to the new file.
    let path = &real(path);
    let whole = tempfile::Builder::new().make_in(folder(path), |path| File::create_new(path))?;
    let value = write(whole.as_file())?;
    if let Ok(earlier) = path.metadata() {
        whole.as_file().set_permissions(earlier.permissions())?;
    }
    // Otherwise a power cut could leave the name with none of the bytes.
    whole.as_file().sync_all()?;
    if !is_still_wanted() {
        return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another program saved it at the same moment"));
    }
    whole.persist(path).map_err(|failed| match failed.error.raw_os_error() {
        // Access denied, and a sharing violation: Windows replaces no file that Excel has open.
        Some(5 | 32) if cfg!(windows) => {
            io::Error::new(io::ErrorKind::ResourceBusy, "it is open in another program, or is read-only")
        }
        _ => failed.error,
    })?;
    Ok(value)
}

/// LibreOffice and Excel each keep a file beside one that they have open.
pub(super) fn is_open_in_a_spreadsheet(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [format!(".~lock.{name}#"), format!("~${name}")].iter().any(|lock| folder(path).join(lock).exists())
}
