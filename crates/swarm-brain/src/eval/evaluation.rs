//! What an evaluation measures, and on which rows.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::labels::Labels;
use super::metric::Metric;
use super::scorer::Scorer;
use crate::brain::{BrainSource, Slot, Template};
use crate::report::Place;
use crate::stable::mix;
use crate::table::template_over;
use crate::{Brain, LoadError, Problem, ProblemKind, Table, TableRow};

/// Labelled rows, the contenders, and how their results are scored.
#[derive(Clone)]
pub struct Evaluation {
    /// Its task column is the first of the expected ones.
    pub(super) table: Table,
    pub(super) expected_columns: Vec<usize>,
    pub(super) task: Template,
    pub(super) scorer: Scorer,
    /// As it was named. It is looked up once the rows and the scorer are settled.
    metric: Option<String>,
    pub(super) entrants: Vec<Entrant>,
    /// The numbers of the rows, in order. None takes all.
    sample: Option<Vec<u32>>,
}

#[derive(Clone)]
pub(super) struct Entrant {
    pub name: String,
    pub brain: Brain,
    pub prompt: Option<String>,
}

fn advise(problem: Problem) -> Problem {
    match problem.kind {
        ProblemKind::UnknownColumn { .. } => {
            Problem::wrong_choice("expect", problem.message, "name the column of right answers")
        }
        _ => problem,
    }
}

impl Evaluation {
    /// `task` is a column, or a template over columns such as `%%title%%: %%body%%`. Without it, the tasks are in
    /// the column `task`, or in the only one beside `expect`.
    ///
    /// # Errors
    /// If the file cannot be read as a table, has no rows, or lacks a column.
    pub fn new(brain: &Brain, file: impl AsRef<Path>, task: Option<&str>, expect: &str) -> Result<Self, Problem> {
        Self::of_sheet(brain, file.as_ref(), None, task, expect, &[])
    }

    pub(crate) fn of_sheet(
        brain: &Brain,
        file: &Path,
        sheet: Option<&str>,
        task: Option<&str>,
        expect: &str,
        also_expect: &[String],
    ) -> Result<Self, Problem> {
        let table = Table::open_as(file, Some(expect), brain.dialect(sheet)).map_err(advise)?;
        Self::of_table(brain, table, task, also_expect)
    }

    /// The table's task column is the first that is expected.
    pub(crate) fn of_table(
        brain: &Brain,
        table: Table,
        task: Option<&str>,
        also_expect: &[String],
    ) -> Result<Self, Problem> {
        let mut expected_columns = vec![table.task_index()];
        for name in also_expect {
            let column = table.column(name).map_err(advise)?;
            if expected_columns.contains(&column) {
                return Err(Problem::wrong_choice("expect", format!("`{name}` is expected twice"), "name it once"));
            }
            expected_columns.push(column);
        }
        let expected: Vec<&String> = expected_columns.iter().map(|column| &table.columns()[*column]).collect();
        let others: Vec<_> =
            table.columns().iter().filter(|name| !name.is_empty() && !expected.contains(name)).collect();
        let task = match (task, &others[..]) {
            (Some(template), _) if template.contains("%%") => {
                template_over(template, table.columns()).map_err(|problem| problem.about("the task's template"))?
            }
            (None, [only]) => Template::of(Slot::Var((*only).clone())),
            (column, _) => Template::of(Slot::Var(table.columns()[table.column(column.unwrap_or("task"))?].clone())),
        };
        if let Some(given_away) = expected.iter().find(|name| task.uses(&Slot::Var((**name).clone()))) {
            return Err(Problem::wrong_choice(
                "task",
                format!("the task holds `{given_away}`, which is the expected result"),
                "make the task of other columns",
            ));
        }
        let entrants = vec![Entrant { name: brain.name().into(), brain: brain.clone(), prompt: None }];
        let scorer = if also_expect.is_empty() { Scorer::Exact } else { Scorer::fields(&table, &expected_columns) };
        Ok(Self { table, expected_columns, task, scorer, metric: None, entrants, sample: None })
    }

    /// Keeps `rows` of the rows, after leaving out `skip`. The seed alone orders them for this, so samples with the
    /// same seed and other skips have no row in common.
    ///
    /// # Errors
    /// If none is left.
    pub fn sample(&mut self, rows: usize, skip: usize, seed: u64) -> Result<(), Problem> {
        let mut numbers: Vec<u32> = (1..=self.table.len() as u32).collect();
        numbers.sort_by_cached_key(|number| mix(&(seed, number)));
        let mut numbers: Vec<_> = numbers.into_iter().skip(skip).take(rows).collect();
        numbers.sort_unstable();
        let none = || {
            let message = format!("the sample has none of the {} rows", self.table.len());
            match rows {
                0 => Problem::wrong_choice("rows", message, "take at least one row"),
                _ => Problem::wrong_choice("skip", message, "leave out fewer rows"),
            }
        };
        self.sample = Some(Some(numbers).filter(|numbers| !numbers.is_empty()).ok_or_else(none)?);
        Ok(())
    }

    /// `exact` (the default), `number`, `contains`, `fields`, `f1`, `FILE.lua` or `judge:MODEL`.
    ///
    /// # Errors
    /// If there is no such scorer, file or model, or if `number` could read an expected cell's digits in two ways or
    /// in none.
    pub fn score_by(&mut self, scorer: &str) -> Result<(), LoadError> {
        self.scorer = Scorer::named(scorer, self.brain(), &self.table, &self.expected_columns, |row| self.takes(row))?;
        Ok(())
    }

    /// What decides the verdict: `accuracy`, `macro-f1` or `f1:LABEL`. Choose the rows and the scorer first.
    ///
    /// # Errors
    /// If there is no such metric or label, or the expected cells are no labels.
    pub fn judge_by(&mut self, metric: &str) -> Result<(), Problem> {
        Metric::named(metric, self.all_labels().as_ref())?;
        self.metric = Some(metric.into());
        Ok(())
    }

    /// The labels if the expected cells are such, and the metric unless the rows' scores decide that. It blocks.
    pub(super) fn labels_and_metric(&self) -> (Option<Labels>, Option<Metric>) {
        let labels = self.all_labels();
        let named = self.metric.as_ref().and_then(|name| Metric::named(name, labels.as_ref()).ok());
        let needs_labels = matches!(named, Some(Metric::MacroF1 | Metric::LabelF1(_)));
        (labels.filter(|labels| needs_labels || labels.repeat()), named.or(self.scorer.metric()))
    }

    fn all_labels(&self) -> Option<Labels> {
        let mut labels = Labels::default();
        let mut are_few = self.expected_columns.len() == 1 && self.scorer.takes_labels();
        let count = |row: TableRow| {
            let cell = row.cells[self.table.task_index()].trim();
            are_few = are_few && (cell.is_empty() || !self.takes(row.number) || labels.count(cell));
            are_few
        };
        self.table.read(count).ok()?;
        (are_few && labels.len() > 0).then_some(labels)
    }

    pub(super) fn task_in(&self, row: &TableRow) -> String {
        self.task.fill(|slot, out| {
            let column =
                self.table.columns().iter().rposition(|column| matches!(slot, Slot::Var(name) if name == column));
            out.push_str(column.map_or("", |column| row.cells[column].trim()));
        })
    }

    /// The cell, or for several columns a JSON object of those that are not empty.
    pub(super) fn expected_in(&self, row: &TableRow) -> String {
        if let [only] = self.expected_columns[..] {
            return row.cells[only].trim().into();
        }
        let field = |column: &usize| (self.table.columns()[*column].clone(), Value::from(row.cells[*column].trim()));
        Value::Object(self.expected_columns.iter().map(field).filter(|(_, cell)| cell != "").collect::<Map<_, _>>())
            .to_string()
    }

    pub(super) fn takes(&self, row: u32) -> bool {
        self.sample.as_ref().is_none_or(|numbers| numbers.binary_search(&row).is_ok())
    }

    /// Adds the brain in a folder or a YAML file. It takes those of the first one's `--var`s that it has.
    ///
    /// # Errors
    /// With its mistakes.
    pub fn against_brain(&mut self, path: impl AsRef<Path>) -> Result<(), LoadError> {
        self.against_source(&BrainSource::at(path.as_ref()))
    }

    pub(crate) fn against_source(&mut self, source: &BrainSource) -> Result<(), LoadError> {
        let first = self.brain();
        let brain = first.0.models.load_beside(first, source, &Place::whole(source.path.display()))?;
        self.enter(brain, None);
        Ok(())
    }

    /// Adds one call to a model that the first brain could name. `prompt` is a template, as in a layer.
    ///
    /// # Errors
    /// If there is no such model.
    pub fn against_model(&mut self, model: &str, prompt: Option<&str>) -> Result<(), LoadError> {
        let prompt = match prompt.unwrap_or_default() {
            "" => "%%TASK%%".into(),
            prompt if prompt.to_uppercase().contains("%%TASK%%") => prompt.into(),
            prompt => format!("{prompt} %%TASK%%"),
        };
        let layer = json!({"Name": "call", "NeuronModels": [model], "Prompt": prompt});
        self.brain().one_layer(model, layer, "--against").map(|brain| self.enter(brain, Some(prompt)))
    }

    fn enter(&mut self, brain: Brain, prompt: Option<String>) {
        let mut names =
            [brain.name().to_owned()].into_iter().chain((2..).map(|number| format!("{} ({number})", brain.name())));
        let name = names.find(|name| self.entrants.iter().all(|other| other.name != *name)).unwrap_or_default();
        self.entrants.push(Entrant { name, brain, prompt });
    }

    fn brain(&self) -> &Brain {
        &self.entrants[0].brain
    }

    /// Its file.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The contenders' brains.
    pub fn brains(&self) -> impl Iterator<Item = &Brain> {
        self.entrants.iter().map(|entrant| &entrant.brain)
    }

    /// Its rows times its contenders.
    pub fn runs(&self) -> usize {
        self.sample.as_ref().map_or(self.table.len(), Vec::len) * self.entrants.len()
    }
}
