//! `FILE.taught.jsonl`: the examples that a person's rulings have added beside a table of examples.
//!
//! Lines are only ever added, so a run knows the examples that it began with by a count of lines. Users keep and edit
//! these files, so their fields never change their meaning.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table::{Stamp, stamp_of};
use crate::world::Piece;
use crate::{Problem, home, text};

/// One line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Lesson {
    pub task: String,
    /// A text. A person who edits the file may also write the JSON itself.
    pub result: Value,
    /// The ruling that it comes from. A line that a person has typed needs none.
    #[serde(default)]
    pub id: String,
    /// The id of an earlier lesson whose ruling has been undone. Such a line teaches nothing itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdraws: Option<String>,
}

/// The ids in a file, so that each of many lessons need not read all of it.
#[derive(Default)]
pub(super) struct KnownLessons {
    ids: HashSet<String>,
    /// That of the file after the last lesson that was added here.
    stamp: Option<Stamp>,
}

pub(super) fn beside(examples: &Path) -> PathBuf {
    let mut name = examples.as_os_str().to_owned();
    name.push(".taught.jsonl");
    name.into()
}

impl KnownLessons {
    /// Adds a lesson, unless one of its id is there, or the one that it withdraws is not. It blocks.
    pub fn add(&mut self, path: &Path, lesson: &Lesson) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        file.lock()?;
        if self.stamp.take() != stamp_of(path) {
            self.read_and_mend(&mut file)?;
        }
        if !self.ids.contains(&lesson.id) && lesson.withdraws.as_ref().is_none_or(|id| self.ids.contains(id)) {
            file.seek(SeekFrom::End(0))?;
            file.write_all((serde_json::to_string(lesson)? + "\n").as_bytes())?;
            file.sync_data()?;
            self.ids.insert(lesson.id.clone());
        }
        self.stamp = stamp_of(path);
        Ok(())
    }

    /// Leaves the file with a line break at its end.
    fn read_and_mend(&mut self, file: &mut File) -> io::Result<()> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
            return Err(io::Error::other("it has been saved as UTF-16, and must be UTF-8"));
        }
        let last_line = bytes.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        if is_torn(last_line) {
            file.set_len((bytes.len() - last_line.len()) as u64)?;
        } else if !last_line.is_empty() {
            file.write_all(b"\n")?;
        }
        let lessons = lines_in(&bytes).filter_map(|line| serde_json::from_slice::<Lesson>(line).ok());
        self.ids = lessons.map(|lesson| lesson.id).collect();
        Ok(())
    }
}

/// Whether a last line is the start of one of ours, whose writing a crash has cut short.
fn is_torn(line: &[u8]) -> bool {
    let is_ours = line.starts_with(br#"{"task":""#) || !line.is_empty() && br#"{"task":""#.starts_with(line);
    is_ours && serde_json::from_slice::<Value>(line).is_err_and(|error| error.is_eof())
}

fn lines_in(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n") || !is_torn(line))
}

fn bytes_of(path: &Path) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = |file: File| {
        // There a read fails while a lesson is being added, unless it waits for its turn.
        if cfg!(windows) {
            file.lock_shared()?;
        }
        text::as_utf8(file).read_to_end(&mut bytes)
    };
    match home::open_to_read(path).and_then(read) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Problem::new(format!("{} cannot be read: {error}", path.display()), "check its permissions"))
        }
        _ => Ok(bytes),
    }
}

pub(super) fn line_count(path: &Path) -> Result<u32, Problem> {
    Ok(lines_in(&bytes_of(path)?).count() as u32)
}

/// Its lessons that have not been withdrawn, also those that later ones overrule.
pub(super) fn examples_in(path: &Path) -> Result<Vec<Piece>, Problem> {
    let bytes = bytes_of(path)?;
    let mut examples = Vec::<(String, Piece)>::new();
    for (number, line) in (1..).zip(lines_in(&bytes)).filter(|(_, line)| !line.trim_ascii().is_empty()) {
        let refusal = |why: &dyn std::fmt::Display| {
            let message = format!("line {number} of {} is no example: {why}", path.display());
            Problem::new(message, r#"write it like {"task": "...", "result": "..."}, or delete it"#)
        };
        let lesson: Lesson = serde_json::from_slice(line).map_err(|error| refusal(&error))?;
        if let Some(withdrawn) = &lesson.withdraws {
            examples.retain(|(id, _)| id != withdrawn);
            continue;
        }
        let result = lesson.result.as_str().map_or_else(|| lesson.result.to_string(), |text| text.trim().into());
        if lesson.task.trim().is_empty() || result.is_empty() || lesson.result.is_null() {
            return Err(refusal(&"its task or its result is empty"));
        }
        let piece = Piece::new("", lesson.task.trim());
        examples.push((lesson.id, Piece { result: Some(result), row: Some(number), is_taught: true, ..piece }));
    }
    Ok(examples.into_iter().map(|(_, example)| example).collect())
}

/// An example in an index.
pub(super) struct Listed {
    pub passage: i64,
    pub task: String,
    /// Its line, if it has been taught.
    pub line: Option<u32>,
}

/// The passages that do not count for a run that knows so many `lines`, or all: the lessons after those, and any example
/// whose task has a later lesson. `examples` has those of the table first, and then the lessons in their order.
pub(super) fn left_out(examples: Vec<Listed>, lines: Option<u32>) -> HashSet<i64> {
    let mut taught_tasks = HashSet::new();
    let mut left_out = HashSet::new();
    for Listed { passage, task, line } in examples.into_iter().rev() {
        let task = task.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let is_too_late = line.zip(lines).is_some_and(|(line, known)| line > known);
        if is_too_late || taught_tasks.contains(&task) {
            left_out.insert(passage);
        } else if line.is_some() {
            taught_tasks.insert(task);
        }
    }
    left_out
}
