//! Starts programs, with no shell and without credentials.

use std::ffi::OsString;
use std::io;
use std::path::Path;

/// A variable with one of these in its name is taken for a credential.
const SECRET_WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIALS", "HEADERS"];

/// A program that runs in a brain's folder, with no shell and without the variables named `hidden`.
pub(crate) fn program(words: &[String], folder: &Path, hidden: &[OsString]) -> io::Result<tokio::process::Command> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let program = if Path::new(program).components().count() > 1 { folder.join(program) } else { program.into() };
    // Rust looks only for an `.exe`, and `npx` is a `.cmd`.
    #[cfg(windows)]
    let program = which::which(&program).unwrap_or(program);
    let mut command = tokio::process::Command::new(program);
    // Python there takes a pipe to be in the system's code page, and we write and read UTF-8.
    if cfg!(windows) {
        command.env("PYTHONIOENCODING", "utf-8");
    }
    command.args(arguments).current_dir(folder).kill_on_drop(true);
    for name in hidden {
        command.env_remove(name);
    }
    Ok(command)
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    name.to_uppercase().split('_').any(|part| SECRET_WORDS.iter().any(|word| part.ends_with(word)))
}
