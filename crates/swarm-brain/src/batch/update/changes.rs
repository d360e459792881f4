//! Compares an input with the rows that are known.

use std::collections::{HashMap, HashSet, VecDeque};

use super::rows::Rows;
use crate::batch::input::input_to_keep;
use crate::journal::Effects;
use crate::table::RowInput;
use crate::text::excerpt;
use crate::{Brain, Problem, Table};

/// What a row is known by.
pub(super) enum Identity {
    /// The cell in this column.
    Key(usize),
    /// The cells in these columns. If the task is not among them, it counts too.
    Cells { columns: Vec<usize>, has_task: bool },
}

#[derive(Default)]
pub(super) struct Changes {
    pub new: usize,
    pub changed: usize,
    /// The numbers of the rows that the input has.
    pub present: HashSet<u32>,
}

impl Identity {
    fn of(&self, input: &RowInput) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        let mut add = |text: &str| _ = hasher.update(&text.len().to_le_bytes()).update(text.as_bytes());
        match (self, &input.file) {
            (_, Some(file)) => add(&file.place),
            (Self::Key(column), _) => add(input.cells[*column].trim()),
            (Self::Cells { columns, has_task }, _) => {
                columns.iter().for_each(|column| add(input.cells[*column].trim()));
                add(&if *has_task { 0 } else { input.work }.to_string());
            }
        }
        hasher.finalize()
    }
}

/// The input's rows, without the files that are still `growing`. Refuses a key that is missing or repeated.
pub(super) fn present_rows(
    table: &Table,
    brain: &Brain,
    key: Option<usize>,
    growing: &HashSet<String>,
) -> Result<Vec<RowInput>, Problem> {
    let mut present = Vec::new();
    let mut first_rows = HashMap::new();
    let mut mistake = None;
    table.read(|row| {
        if let Some(column) = key {
            let name = &table.columns()[column];
            let id = row.cells[column].trim();
            let has_it_too =
                |first| format!("rows {first} and {} both have the `{name}` {}", row.number, excerpt(id, 40));
            mistake = match id {
                "" => Some(format!("row {} has no `{name}`", row.number)),
                _ => first_rows.insert(id.to_owned(), row.number).map(has_it_too),
            };
        }
        if !(table.is_folder() && growing.contains(&row.cells[0])) {
            present.push(input_to_keep(table, &row, brain));
        }
        mistake.is_none()
    })?;
    let refusal = |message: String| Problem::wrong_choice("key", message, "give each row an id of its own");
    mistake.map_or(Ok(present), |message| Err(refusal(message).about(table.path().display())))
}

/// Adds the rows that are new, and opens those again that have another task. Rows that are alike pair off in order.
pub(super) fn apply(rows: &mut Rows, present: Vec<RowInput>, identity: &Identity) -> Changes {
    let mut known = HashMap::<blake3::Hash, VecDeque<usize>>::new();
    for (index, row) in rows.all.iter().enumerate() {
        known.entry(identity.of(&row.input)).or_default().push_back(index);
    }
    let mut changes = Changes::default();
    for input in present {
        let Some(index) = known.get_mut(&identity.of(&input)).and_then(VecDeque::pop_front) else {
            changes.new += 1;
            changes.present.insert(rows.add(input).number);
            continue;
        };
        let row = &mut rows.all[index];
        changes.present.insert(row.number);
        if row.input.work != input.work {
            changes.changed += 1;
            row.reopen(Effects::Retire);
        }
        // A file's effects are stored under its name, as that was spelt when it was run.
        let keeps_its_name = input.file.is_some() && row.is_settled;
        if row.input != input && !keeps_its_name {
            row.input = input;
            row.unstored.get_or_insert(Effects::Keep);
        }
    }
    changes
}
