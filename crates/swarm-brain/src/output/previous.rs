//! An output as it is on disk, where a person may have sorted, edited and added to it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use swarm_documents::{Workbook, WorkbookWriter};

use super::delimited::without_apostrophe;
use super::heading::{Heading, ID, OF_CONFIDENCE, OldColumn, PROPOSED, RESULT, RULING, Role, STATUS, USUAL, headings};
use super::line_id::LineId;
use super::old_records::{self, WHOLE_RECORD};
use super::respelling::{number_in, plain};
use super::workbook::SHEET;
use crate::paths::ending_of;
use crate::table::{ColumnKey, Grid, Stamp, stamp_of};
use crate::text::listing;
use crate::{Problem, Status, Thought, home};

pub(crate) struct Previous {
    path: PathBuf,
    pub stamp: Option<Stamp>,
    pub(super) columns: Vec<OldColumn>,
    /// Each has a cell for each column.
    pub(super) lines: Vec<Vec<String>>,
    places: HashMap<Role, usize>,
    /// What it has beside its table.
    extras: Option<String>,
}

impl Previous {
    /// None if there is no such file, or nothing in it. `known` are the headings that it was written with, and
    /// without them they are worked out from the `input`'s columns.
    pub fn read(path: &Path, input: &[String], known: Option<&[Heading]>) -> Result<Option<Self>, Problem> {
        let stamp = stamp_of(path);
        let mut bytes = Vec::new();
        match home::open_to_read(path).and_then(|mut file| file.read_to_end(&mut bytes)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                let message = format!("{} cannot be read: {error}", path.display());
                return Err(Problem::new(message, "close it wherever it is open, and check its permissions"));
            }
            _ if bytes.trim_ascii().is_empty() => return Ok(None),
            _ => {}
        }
        let read = match ending_of(path).as_str() {
            "jsonl" | "ndjson" => old_records::read(&bytes).map(|(columns, lines)| (columns, lines, None)),
            _ => read_sheet(bytes, path, input, known),
        };
        let (columns, lines, extras) = read.map_err(|problem| problem.about(path.display()))?;
        let places = columns.iter().enumerate().filter_map(|(index, column)| Some((column.role.clone()?, index)));
        Ok(Some(Self { path: path.into(), stamp, places: places.collect(), columns, lines, extras }))
    }

    /// Refuses a file that holds something which writing it again would lose.
    pub fn require_nothing_but_a_table(&self) -> Result<(), Problem> {
        let path = self.path.display();
        if let Some(extras) = &self.extras {
            let message = format!("{path} has {extras}, which writing it again would lose");
            return Err(Problem::new(
                message,
                "move that to a file of its own; the values in columns that you add are kept",
            ));
        }
        let has = |role: &str| self.place_of(&Role::own(role)).is_some();
        let has_input = self.places.keys().any(|role| matches!(role, Role::Input(_)));
        if !(has(ID) || has(STATUS) && has_input) {
            let message = format!("{path} is not known as the output of a batch on this input, and would be lost");
            return Err(Problem::wrong_choice("output", message, "delete it, or give another name"));
        }
        Ok(())
    }

    pub fn is_as_it_was_read(&self) -> bool {
        stamp_of(&self.path) == self.stamp
    }

    /// JSON Lines have, and a sheet has one for each result.
    pub fn has_a_line_for_each_row(&self) -> bool {
        self.place_of(&Role::own(WHOLE_RECORD)).is_some()
    }

    pub fn has(&self, column: &ColumnKey) -> bool {
        self.place_of(&Role::Input(column.clone())).is_some()
    }

    /// Without the columns that a person has added.
    pub fn headings(&self) -> Vec<Heading> {
        let heading = |column: &OldColumn| Some(Heading { name: column.name.clone(), role: column.role.clone()? });
        self.columns.iter().filter_map(heading).collect()
    }

    pub(super) fn place_of(&self, role: &Role) -> Option<usize> {
        self.places.get(role).copied()
    }

    /// Empty if it has no such column.
    pub(super) fn own_cell(&self, line: usize, name: &str) -> &str {
        self.place_of(&Role::own(name)).map_or("", |column| &self.lines[line][column])
    }

    pub(super) fn has_added_columns(&self) -> bool {
        self.columns.iter().any(|column| column.role.is_none())
    }

    pub(super) fn is_a_row(&self, line: usize) -> bool {
        !self.own_cell(line, STATUS).is_empty()
    }

    pub fn id_of(&self, line: usize) -> &str {
        self.own_cell(line, ID).trim()
    }

    pub fn is_done(&self, line: usize) -> bool {
        self.own_cell(line, STATUS).trim().eq_ignore_ascii_case(Status::Done.as_str())
    }

    /// The lines that bear an id of this run, by their rows.
    pub fn lines_by_id(&self, run: &str) -> HashMap<u32, Vec<usize>> {
        let mut lines = HashMap::<u32, Vec<usize>>::new();
        for line in 0..self.lines.len() {
            if let Some(id) = LineId::parse(self.id_of(line)).filter(|id| id.run == run) {
                lines.entry(id.row).or_default().push(line);
            }
        }
        lines
    }

    /// What a line has in each of the input's columns.
    pub fn input_cells(&self, line: usize, columns: &[ColumnKey]) -> Vec<String> {
        let place = |key: &ColumnKey| self.place_of(&Role::Input(key.clone()));
        let cell = |key| place(key).map_or("", |column| without_apostrophe(&self.lines[line][column]));
        columns.iter().map(cell).map(Into::into).collect()
    }

    /// The record of a finished row, as far as its lines tell it.
    pub fn record_of(&self, lines: &[usize]) -> Thought {
        let whole = lines.first().and_then(|line| serde_json::from_str(self.own_cell(*line, WHOLE_RECORD)).ok());
        if let Some(record) = whole {
            return record;
        }
        let mut record = Thought::default();
        for &line in lines.iter().filter(|line| !self.own_cell(**line, RESULT).is_empty()) {
            let cell = |name| Some(plain(self.own_cell(line, name))).filter(|text| !text.is_empty());
            let figure = |name| number_in(&cell(name)?);
            let mut detail = json!({"path": "", "model": cell("model"), "agreement": figure("agreement")});
            if let Some(unsure) = cell("unsure") {
                detail["confidence"] = figure("confidence").into();
                // A spreadsheet may have put it into its user's language.
                detail["unsure"] = (!unsure.to_lowercase().starts_with(['f', '0'])).into();
            }
            record.results.push(without_apostrophe(self.own_cell(line, RESULT)).into());
            record.details.extend(serde_json::from_value(detail).ok());
        }
        record
    }
}

type Sheet = (Vec<OldColumn>, Vec<Vec<String>>, Option<String>);

fn read_sheet(bytes: Vec<u8>, path: &Path, input: &[String], known: Option<&[Heading]>) -> Result<Sheet, Problem> {
    let (mut grid, mut other_sheets) = Grid::of_output(bytes.clone(), path, SHEET, STATUS)?;
    other_sheets.retain(|name| name != WorkbookWriter::SHEET_OF_CHOICES);
    let formula = grid.sheet.clone().map(|sheet| Workbook::first_formula(bytes, sheet)).transpose()?.flatten();
    // With such a line Excel is told the separator.
    let is_a_title = |line: &String| !line.is_empty() && !line.starts_with("sep=");
    let extras = match (&other_sheets[..], grid.titles.iter().any(is_a_title)) {
        ([], false) => formula.map(|cell| format!("a formula in {cell}")),
        ([], true) => Some("lines above its header".into()),
        (names, _) => Some(format!("the sheet {}", listing(names.iter().map(String::as_str)))),
    };
    grid.rows.retain(|cells| cells.iter().any(|cell| !cell.trim().is_empty()));
    let columns = match known {
        Some(known) => with_roles(&grid.columns, known),
        None => with_roles(&grid.columns, &likely_headings(&grid, input)),
    };
    Ok((columns, grid.rows, extras))
}

fn with_roles(names: &[String], headings: &[Heading]) -> Vec<OldColumn> {
    let keys_of = |names: Vec<String>| ColumnKey::of_all(&names);
    let keys = keys_of(headings.iter().map(|heading| plain(&heading.name)).collect());
    let roles: HashMap<ColumnKey, &Role> = keys.into_iter().zip(headings.iter().map(|heading| &heading.role)).collect();
    let mut seen = HashSet::new();
    let column = |(name, key): (&String, ColumnKey)| OldColumn {
        name: without_apostrophe(name).into(),
        role: roles.get(&key).copied().filter(|role| seen.insert(*role)).cloned(),
    };
    names.iter().zip(keys_of(names.iter().map(|name| plain(name)).collect())).map(column).collect()
}

/// Those that a batch on this input would have given to these results.
fn likely_headings(grid: &Grid, input: &[String]) -> Vec<Heading> {
    let usual = || USUAL.into_iter().map(Role::own);
    let columns = with_roles(&grid.columns, &headings(input, usual()));
    let result_column = columns.iter().position(|column| column.role == Some(Role::own(RESULT)));
    let results = result_column.into_iter().flat_map(|column| grid.rows.iter().map(move |cells| &cells[column]));
    let objects = results.filter_map(|result| serde_json::from_str::<Map<String, Value>>(result).ok());
    let mut seen = HashSet::new();
    let fields = objects.flatten().map(|(name, _)| name).filter(|name| seen.insert(name.clone()));
    let last = OF_CONFIDENCE.into_iter().chain([PROPOSED, RULING, ID]).map(Role::own);
    headings(input, usual().chain(fields.map(Role::Field)).chain(last))
}
