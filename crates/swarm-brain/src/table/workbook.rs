//! Chooses a workbook's sheet, and finds its header.

use std::collections::HashMap;

use swarm_documents::{Merge, Sheet, Workbook};

use super::header::{self, LOOKED_AT, Record};
use crate::Problem;
use crate::text::{listing, same_name, suggest};

pub(super) const ENDINGS: [&str; 4] = ["xlsx", "xlsm", "xls", "ods"];

/// A sheet with its header found.
#[derive(Debug)]
pub(super) struct HeadedSheet {
    pub sheet: Sheet,
    /// The names of all its workbook's sheets that have rows.
    pub all_sheets: Vec<String>,
    /// Those of them that are not hidden.
    pub visible_sheets: Vec<String>,
    pub columns: Vec<String>,
    /// The numbers of the header's first row, and of the row below its last.
    pub header: std::ops::Range<u32>,
}

/// The sheet of this name, or else the first that is visible and has rows.
pub(super) fn choose_sheet(Workbook { mut sheets }: Workbook, wanted: Option<&str>) -> Result<Sheet, Problem> {
    let position = match wanted {
        Some(wanted) => sheets
            .iter()
            .position(|sheet| sheet.name == wanted)
            .or_else(|| sheets.iter().position(|sheet| same_name(&sheet.name, wanted))),
        None => sheets.iter().position(|sheet| !sheet.is_hidden && sheet.rows().nth(1).is_some()),
    };
    let names = || sheets.iter().map(|sheet| sheet.name.as_str());
    match (position, wanted) {
        (Some(position), _) => Ok(sheets.swap_remove(position)),
        (None, Some(wanted)) => {
            let message = format!("there is no sheet `{wanted}`; the sheets are {}", listing(names()));
            Err(Problem::wrong_choice("sheet", message, suggest(wanted, names())))
        }
        (None, None) => Err(Problem::new("no visible sheet has rows", "put a task in each row, below a header")),
    }
}

impl HeadedSheet {
    pub fn new(sheet: Sheet, task_column: Option<&str>) -> Result<Self, Problem> {
        let mut records: Vec<Record> = sheet
            .rows()
            .map(|(number, cells)| Record::of_sheet(number, &cells))
            .filter(|record| record.filled() > 0)
            .take(LOOKED_AT)
            .collect();
        records.iter_mut().rev().skip(1).for_each(|record| record.even = true);
        let Some(found) = header::choose(&records, task_column)? else {
            return Ok(Self {
                sheet,
                all_sheets: Vec::new(),
                visible_sheets: Vec::new(),
                columns: Vec::new(),
                header: 0..0,
            });
        };
        let at = |index: usize| records.iter().find(|record| record.index == index);
        let mut upper = found.index.checked_sub(1).and_then(at).filter(|above| heads_groups(above, found, &sheet));
        let mut lowest = found;
        while let Some(below) = at(lowest.index + 1).filter(|below| heads_groups(lowest, below, &sheet)) {
            upper = Some(lowest);
            lowest = below;
        }
        let first = upper.map_or(found.index, |upper| upper.index.min(found.index));
        let columns = names(upper, lowest, &sheet);
        Ok(Self {
            sheet,
            all_sheets: Vec::new(),
            visible_sheets: Vec::new(),
            columns,
            header: first as u32..lowest.index as u32 + 1,
        })
    }

    /// Gives `visit` the cells of each row below the header, until that returns false.
    pub fn rows(&self, visit: &mut dyn FnMut(Vec<String>) -> bool) {
        let mut rows = self.sheet.rows().skip_while(|(number, _)| *number < self.header.end);
        _ = rows.all(|(_, cells)| visit(cells.into_iter().map(Into::into).collect()));
    }
}

fn merges_in<'a>(record: &Record, sheet: &'a Sheet) -> impl Iterator<Item = &'a Merge> + use<'a> {
    let row = record.index as u32;
    sheet.merges().iter().filter(move |merge| merge.rows.contains(&row) && !merge.columns.is_empty())
}

/// Whether two rows are one header: each cell of the upper is merged over several of the lower, or with the one below,
/// or has nothing below it.
fn heads_groups(upper: &Record, lower: &Record, sheet: &Sheet) -> bool {
    let merges: HashMap<usize, &Merge> =
        merges_in(upper, sheet).map(|merge| (merge.columns.start as usize, merge)).collect();
    let fits = |column: usize| match merges.get(&column) {
        Some(merge) if merge.rows.contains(&(lower.index as u32)) => true,
        Some(merge) => merge.columns.clone().all(|column| !lower.cells[column as usize].is_empty()),
        None => lower.cells[column].is_empty(),
    };
    let mut filled = (0..upper.cells.len()).filter(|column| !upper.cells[*column].is_empty());
    upper.filled() > 1 && !merges.is_empty() && filled.all(fits)
}

/// A column is named by its lowest heading. Where several have one name, each gets its group's before it.
fn names(upper: Option<&Record>, lowest: &Record, sheet: &Sheet) -> Vec<String> {
    let spread = |record: &Record| {
        let mut cells = record.cells.clone();
        for merge in merges_in(record, sheet) {
            let name = cells[merge.columns.start as usize].clone();
            cells[merge.columns.start as usize..merge.columns.end as usize].fill(name);
        }
        cells
    };
    let own = spread(lowest);
    let groups = upper.map_or_else(|| vec![String::new(); own.len()], spread);
    let mut counts = HashMap::<&str, usize>::new();
    own.iter().for_each(|name| *counts.entry(name).or_default() += 1);
    let name = |(own, group): (&String, &String)| match () {
        () if own.is_empty() => group.clone(),
        () if counts[own.as_str()] > 1 && !group.is_empty() && group != own => format!("{group} {own}"),
        () => own.clone(),
    };
    let mut names: Vec<String> = own.iter().zip(&groups).map(name).collect();
    // One heading over several columns names the first, and the others with a number.
    for merge in merges_in(lowest, sheet) {
        for (number, column) in (2..).zip(merge.columns.start as usize + 1..merge.columns.end as usize) {
            if !names[column].is_empty() {
                names[column] = format!("{} {number}", names[column]);
            }
        }
    }
    names
}
