//! All the cells of a table whose rows are no tasks.

use std::path::Path;

use swarm_documents::{Encoding, Options, Workbook};

use super::snapshot::Snapshot;
use super::workbook::{self, HeadedSheet};
use super::{header, json};
use crate::Problem;
use crate::paths::ending_of;

/// An output grows past the limit on the files that a brain is given.
pub(crate) const LARGEST_OUTPUT: usize = 256 << 20;

/// A file's table, or that of one sheet.
#[derive(Default)]
pub(crate) struct Grid {
    pub sheet: Option<String>,
    /// The lines above the header.
    pub titles: Vec<String>,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn may_be_in(path: &Path) -> bool {
        let ending = ending_of(path);
        ["csv", "tsv", "tab", "jsonl", "ndjson"].contains(&&*ending) || workbook::ENDINGS.contains(&&*ending)
    }

    /// The tables in a file's bytes, and what was left out.
    pub fn all_in(bytes: Vec<u8>, name: &Path, options: &Options) -> Result<(Vec<Self>, Vec<String>), Problem> {
        let ending = ending_of(name);
        if workbook::ENDINGS.contains(&&*ending) {
            return Self::of_workbook(Workbook::read(bytes, &ending, options)?, options);
        }
        let file = Snapshot::of_text(&Encoding::decode(options.encoding, &bytes)?)?;
        Ok((vec![Self::of_text(&file, &ending, None)?], Vec::new()))
    }

    /// The table in a file that we have written, and the names of any other sheets. It is in the sheet of this name or
    /// in the first, below a header that has this column.
    pub fn of_output(bytes: Vec<u8>, name: &Path, sheet: &str, column: &str) -> Result<(Self, Vec<String>), Problem> {
        let ending = ending_of(name);
        if !workbook::ENDINGS.contains(&&*ending) {
            let text = Encoding::decode(None, &bytes)
                .map_err(|_| Problem::new("it is no longer UTF-8 text", "save it again, as \"CSV UTF-8\""))?;
            return Ok((Self::of_text(&Snapshot::of_text(&text)?, &ending, Some(column))?, Vec::new()));
        }
        let mut sheets = Workbook::read(bytes, &ending, &Options { largest: LARGEST_OUTPUT, encoding: None })?.sheets;
        sheets.retain(|sheet| !sheet.is_empty());
        if sheets.is_empty() {
            return Ok(Default::default());
        }
        let own = sheets.remove(sheets.iter().position(|found| found.name == sheet).unwrap_or(0));
        let others = sheets.into_iter().map(|other| other.name).collect();
        Ok((Self::of_sheet(HeadedSheet::new(own, Some(column))?), others))
    }

    fn of_text(file: &Snapshot, ending: &str, column: Option<&str>) -> Result<Self, Problem> {
        let mut grid = Self::default();
        let mut keep = |cells| {
            grid.rows.push(cells);
            true
        };
        if ending.contains("json") {
            grid.columns = json::columns(file)?;
            json::rows(file, &grid.columns, &mut keep)?;
        } else {
            let (layout, columns) = header::find(file, column)?;
            layout.rows(file, columns.len(), &mut keep)?;
            grid.columns = columns;
            layout.records(file, |_, cells| {
                let is_title = grid.titles.len() + 1 < layout.above;
                grid.titles.extend(is_title.then(|| cells.join(" ").trim().into()));
                Ok(is_title)
            })?;
        }
        Ok(grid)
    }

    fn of_workbook(workbook: Workbook, options: &Options) -> Result<(Vec<Self>, Vec<String>), Problem> {
        let mut grids = Vec::new();
        let mut warnings = Vec::new();
        for sheet in workbook.sheets.into_iter().filter(|sheet| !sheet.is_empty()) {
            if sheet.is_hidden {
                warnings.push(format!("the hidden sheet `{}` is left out", sheet.name));
                continue;
            }
            if sheet.rows().count().saturating_mul(sheet.width()) > options.largest {
                return Err(Problem::past_limit("FileSize", "it has too many cells"));
            }
            warnings.extend(sheet.require_values().err().map(|error| error.message));
            grids.push(Self::of_sheet(HeadedSheet::new(sheet, None)?));
        }
        Ok((grids, warnings))
    }

    fn of_sheet(headed: HeadedSheet) -> Self {
        let above = headed.sheet.rows().take_while(|(number, _)| *number < headed.header.start);
        let titles = above.map(|(_, cells)| cells.join(" ").trim().into()).collect();
        let mut rows = Vec::new();
        headed.rows(&mut |cells| {
            rows.push(cells);
            true
        });
        Self { sheet: Some(headed.sheet.name), titles, columns: headed.columns, rows }
    }
}
