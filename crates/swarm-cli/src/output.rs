//! Writes the rows of a batch.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};

use console::style;
use serde::Serialize;
use serde_json::{Map, Value};
use swarm_brain::{Table, TableRow, Thought};

use crate::print::{aside, json_line};
use crate::refusal::Refusal;

const OWN_COLUMNS: [&str; 5] = ["result", "status", "error", "model", "agreement"];
/// Further fields stay in `result` alone. Spreadsheets open no more than about a thousand columns.
const MOST_FIELDS: usize = 500;

pub enum Output {
    Lines {
        out: BufWriter<Box<dyn Write>>,
        on_terminal: bool,
    },
    /// JSON Lines for a file that has some already. It keeps those until the new ones are whole.
    Rewritten {
        path: PathBuf,
        spool: BufWriter<File>,
    },
    Sheet(Sheet),
}

/// The header depends on the fields of all the results, so the lines wait in a file until the end.
pub struct Sheet {
    path: PathBuf,
    separator: u8,
    columns: Vec<String>,
    /// The columns that come between the input's and our usual ones.
    added: &'static [&'static str],
    fields: Vec<String>,
    spool: BufWriter<File>,
}

#[derive(Serialize)]
struct Record<'a> {
    row: u32,
    #[serde(flatten)]
    thought: &'a Thought,
    #[serde(flatten)]
    added: &'a Map<String, Value>,
}

impl Output {
    pub fn check(path: &Path, input: &Path) -> Result<(), Refusal> {
        check_path(path, input, "--output", &["csv", "tsv", "jsonl", "ndjson"])
    }

    pub fn open(
        path: Option<&Path>,
        table: &Table,
        added: &'static [&'static str],
        is_resumed: bool,
    ) -> io::Result<Self> {
        let lines = |out: Box<dyn Write>, on_terminal| Ok(Self::Lines { out: BufWriter::new(out), on_terminal });
        let Some(path) = path else { return lines(Box::new(io::stdout()), io::stdout().is_terminal()) };
        let spool = BufWriter::new(tempfile::tempfile_in(folder(path))?);
        let separator = match extension(path).as_str() {
            "csv" => b',',
            "tsv" => b'\t',
            _ if is_resumed && path.is_file() => return Ok(Self::Rewritten { path: path.into(), spool }),
            _ => return lines(Box::new(File::create(path)?), false),
        };
        Ok(Self::Sheet(Sheet {
            path: path.into(),
            separator,
            columns: table.columns().into(),
            added,
            fields: Vec::new(),
            spool,
        }))
    }

    pub fn is_on_terminal(&self) -> bool {
        matches!(self, Self::Lines { on_terminal: true, .. })
    }

    pub fn write(&mut self, row: &TableRow, thought: &Thought, added: &Map<String, Value>) -> io::Result<()> {
        match self {
            Self::Lines { out, .. } => {
                json_line(out, &Record { row: row.number, thought, added }).and_then(|()| out.flush())
            }
            Self::Rewritten { spool, .. } => json_line(spool, &Record { row: row.number, thought, added }),
            Self::Sheet(sheet) => sheet.write(row, thought, added),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Lines { mut out, .. } => out.flush(),
            Self::Rewritten { path, spool } => {
                let mut spool = spool.into_inner()?;
                spool.rewind()?;
                replace(&path, |mut file| io::copy(&mut spool, &mut file).map(drop))
            }
            Self::Sheet(sheet) => sheet.finish(),
        }
    }
}

impl Sheet {
    /// A line for each result, and one for a row that has none.
    fn write(&mut self, row: &TableRow, thought: &Thought, added: &Map<String, Value>) -> io::Result<()> {
        let added: Vec<_> = self.added.iter().map(|name| cell(added.get(*name))).collect();
        let skipped = thought
            .skipped
            .first()
            .map(|skipped| format!("layer `{}`, task {}: {}", skipped.layer, skipped.path, skipped.error));
        let error = thought.error.as_ref().map(ToString::to_string).or(skipped).unwrap_or_default();
        for index in 0..thought.results.len().max(1) {
            let result = thought.results.get(index).map_or("", String::as_str);
            let detail = thought.details.get(index);
            let model = detail.and_then(|detail| detail.model.as_deref()).unwrap_or_default();
            let agreement =
                detail.and_then(|detail| detail.agreement).map(|share| ((share * 1e4).round() / 1e4).to_string());
            let own = [result, thought.status.as_str(), &error, model, agreement.as_deref().unwrap_or_default()];
            let spread = self.spread(result);
            let line: Vec<&str> = row
                .cells
                .iter()
                .chain(&added)
                .map(String::as_str)
                .chain(own)
                .chain(spread.iter().map(String::as_str))
                .collect();
            json_line(&mut self.spool, &line)?;
        }
        Ok(())
    }

    /// If the result is a JSON object, its values for all the fields that are known by now.
    fn spread(&mut self, result: &str) -> Vec<String> {
        let Ok(object) = serde_json::from_str::<Map<String, Value>>(result) else { return Vec::new() };
        for key in object.keys() {
            if self.fields.len() < MOST_FIELDS && !self.fields.contains(key) {
                self.fields.push(key.clone());
            }
        }
        self.fields.iter().map(|field| cell(object.get(field))).collect()
    }

    fn header(&self) -> Vec<String> {
        let mut taken: HashSet<_> = self.columns.iter().map(|name| name.to_lowercase()).collect();
        let free = |name: &str| {
            let mut name = name.to_owned();
            while !taken.insert(name.to_lowercase()) {
                name.insert_str(0, "swarm_");
            }
            name
        };
        let added =
            self.added.iter().copied().chain(OWN_COLUMNS).chain(self.fields.iter().map(String::as_str)).map(free);
        self.columns.iter().cloned().chain(added).collect()
    }

    fn finish(self) -> io::Result<()> {
        let header = self.header();
        let mut spool = self.spool.into_inner()?;
        spool.rewind()?;
        replace(&self.path, |file| {
            let mut out = csv::WriterBuilder::new().delimiter(self.separator).from_writer(file);
            let lines = serde_json::Deserializer::from_reader(BufReader::new(spool)).into_iter::<Vec<String>>();
            for line in [Ok(header.clone())].into_iter().chain(lines) {
                let mut line = line?;
                line.resize(header.len(), String::new());
                line.iter().try_for_each(|cell| out.write_field(as_text(cell).as_bytes()))?;
                out.write_record(None::<&[u8]>)?;
            }
            out.flush()
        })
    }
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// An apostrophe keeps a spreadsheet from running a cell as a formula.
fn as_text(cell: &str) -> Cow<'_, str> {
    let may_be_formula = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if may_be_formula && !is_signed_amount(cell) { format!("'{cell}").into() } else { cell.into() }
}

/// Whether a sign is followed by nothing that computes: only digits, what parts them, and a unit's symbol.
fn is_signed_amount(cell: &str) -> bool {
    let Some(amount) = cell.trim().strip_prefix(['+', '-']) else { return false };
    let is_plain = |letter: char| letter.is_ascii_digit() || ".,'’ \u{a0}\u{202f}\u{2009}%‰$€£¥₹₽₩₺".contains(letter);
    let (digits, exponent) = amount.split_once(['e', 'E']).unwrap_or((amount, "0"));
    let has_digits = digits.contains(|letter: char| letter.is_ascii_digit());
    amount.is_empty() || has_digits && digits.chars().all(is_plain) && exponent.parse::<i16>().is_ok()
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn folder(path: &Path) -> &Path {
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
