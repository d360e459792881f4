//! Reads a table of labelled examples.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};
use swarm_documents::Options;

use crate::table::Dialect;
use crate::world::Piece;
use crate::{Problem, ProblemKind, Table, TableRow};

/// Where a table has its examples.
pub(crate) struct ExampleColumns {
    pub sheet: Option<String>,
    /// A column, or a template over columns.
    pub task: String,
    pub result: ResultColumns,
}

/// Its JSON goes into stored hashes.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum ResultColumns {
    Label(String),
    /// The fields of a JSON object.
    Fields(Vec<String>),
}

impl ExampleColumns {
    /// The table, and the indices of the columns of its results.
    pub(super) fn open(&self, path: &Path, options: &Options) -> Result<(Table, Vec<usize>), Problem> {
        let advise = |problem: Problem| match problem.kind {
            ProblemKind::UnknownColumn { .. } => {
                Problem::new(problem.message, "name the columns with `Task` and `Result`, beside `Examples`")
            }
            ProblemKind::WrongChoice { .. } => Problem::new(problem.message, "check `Sheet`, beside `Examples`"),
            _ => problem,
        };
        let dialect = Dialect {
            sheet: self.sheet.as_deref(),
            encoding: options.encoding,
            largest: options.largest,
            ..Dialect::default()
        };
        let table = Table::open_as(path, Some(&self.task), dialect).map_err(advise)?;
        let names = match &self.result {
            ResultColumns::Label(name) => std::slice::from_ref(name),
            ResultColumns::Fields(names) => names,
        };
        let columns = names.iter().map(|name| table.column(name)).collect::<Result<_, _>>().map_err(advise)?;
        Ok((table, columns))
    }

    /// The examples, and what was left out.
    pub(super) fn read(&self, path: &Path, options: &Options) -> Result<(Vec<Piece>, Option<String>), Problem> {
        let (table, columns) = self.open(path, options)?;
        let mut examples = Vec::new();
        let mut unlabelled = Vec::new();
        table.read(|row| {
            match (table.task_of(&row).trim(), self.result_of(&row, &columns)) {
                ("", _) | (_, None) => unlabelled.push(row.number),
                (task, result) => examples.push(Piece { result, row: Some(row.number), ..Piece::new("", task) }),
            }
            true
        })?;
        let count = unlabelled.len();
        let trouble = |first: &u32| format!("rows with no task or no result: {count}, the first being row {first}");
        Ok((examples, unlabelled.first().map(trouble)))
    }

    /// An empty cell gives no field.
    fn result_of(&self, row: &TableRow, columns: &[usize]) -> Option<String> {
        let mut cells = columns.iter().map(|column| Some(row.cells[*column].trim()).filter(|cell| !cell.is_empty()));
        match &self.result {
            ResultColumns::Label(_) => cells.next()?.map(Into::into),
            ResultColumns::Fields(names) => {
                let fields = names.iter().zip(cells).filter_map(|(name, cell)| Some((name.clone(), cell?.into())));
                let object: Map<String, Value> = fields.collect();
                (!object.is_empty()).then(|| Value::from(object).to_string())
            }
        }
    }
}
