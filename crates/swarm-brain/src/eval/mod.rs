//! Scores a brain on labelled rows, beside other brains or bare models.
//!
//! An [`Evaluation`] is a batch in which each row is run once for each contender, so it streams, resumes and obeys
//! limits as a batch does.

mod board;
mod mark;
mod numbers;
mod samples;
mod scorer;
mod stats;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use self::board::Board;
pub use self::board::{Comparison, Contender, Effort, Scores};
pub use self::mark::Mark;
use self::samples::Decision;
pub use self::samples::{Band, Decisions};
use self::scorer::Scorer;
use crate::batch::{rows, task_of, vars_in};
use crate::brain::{BrainSource, By, Layer, Slot, Template};
use crate::engine::run::{Start, think_row};
use crate::engine::state::Session;
use crate::report::Place;
use crate::stable::mix;
use crate::table::template_over;
use crate::{Brain, LoadError, Problem, ProblemKind, Run, Signal, Status, Table, TableRow, Thought};

/// Labelled rows, the contenders, and how their results are scored.
#[derive(Clone)]
pub struct Evaluation {
    /// Its task column is that of the expected results.
    table: Table,
    task: Template,
    scorer: Scorer,
    entrants: Vec<Entrant>,
    /// The numbers of the rows, in order. None takes all.
    sample: Option<Vec<u32>>,
}

#[derive(Clone)]
struct Entrant {
    name: String,
    brain: Brain,
    prompt: Option<String>,
}

impl Evaluation {
    /// `task` is a column, or a template over columns such as `%%title%%: %%body%%`. Without it, the tasks are in
    /// the column `task`, or in the only one beside `expect`.
    ///
    /// # Errors
    /// If the file cannot be read as a table, has no rows, or lacks a column.
    pub fn new(brain: &Brain, file: impl AsRef<Path>, task: Option<&str>, expect: &str) -> Result<Self, Problem> {
        Self::of_sheet(brain, file.as_ref(), None, task, expect)
    }

    pub(crate) fn of_sheet(
        brain: &Brain,
        file: &Path,
        sheet: Option<&str>,
        task: Option<&str>,
        expect: &str,
    ) -> Result<Self, Problem> {
        let table = Table::open_as(file, Some(expect), brain.dialect(sheet)).map_err(|problem| match problem.kind {
            ProblemKind::UnknownColumn { .. } => {
                Problem::wrong_choice("expect", problem.message, "name the column of right answers")
            }
            _ => problem,
        })?;
        let others: Vec<_> =
            table.columns().iter().filter(|name| !name.is_empty() && *name != table.task_column()).collect();
        let task = match (task, &others[..]) {
            (Some(template), _) if template.contains("%%") => {
                template_over(template, table.columns()).map_err(|problem| problem.about("the task's template"))?
            }
            (None, [only]) => Template::of(Slot::Var((*only).clone())),
            (column, _) => Template::of(Slot::Var(table.columns()[table.column(column.unwrap_or("task"))?].clone())),
        };
        if task.uses(&Slot::Var(table.task_column().into())) {
            return Err(Problem::wrong_choice(
                "task",
                format!("the task holds `{}`, which is the expected result", table.task_column()),
                "make the task of other columns",
            ));
        }
        let entrants = vec![Entrant { name: brain.name().into(), brain: brain.clone(), prompt: None }];
        Ok(Self { table, task, scorer: Scorer::Exact, entrants, sample: None })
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

    /// `exact` (the default), `number`, `contains`, `FILE.lua` or `judge:MODEL`.
    ///
    /// # Errors
    /// If there is no such scorer, file or model, or if `number` could read an expected cell's digits in two ways or
    /// in none.
    pub fn score_by(&mut self, scorer: &str) -> Result<(), LoadError> {
        self.scorer = Scorer::named(scorer, self.brain(), &self.table, |row| self.takes(row))?;
        Ok(())
    }

    fn takes(&self, row: u32) -> bool {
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

    async fn mark(
        &self,
        session: &Arc<Session>,
        number: u32,
        row: &TableRow,
        entrant: &Entrant,
    ) -> (Mark, Vec<Decision>, Thought) {
        let cells: Value = self.table.columns().iter().cloned().zip(row.cells.iter().cloned()).collect();
        let task = self.task.fill(|slot, out| {
            if let Slot::Var(column) = slot {
                out.push_str(cells[column].as_str().unwrap_or_default().trim());
            }
        });
        let expected = row.cells[self.table.task_index()].trim();
        // The label must not reach the brain as a variable.
        let columns = vars_in(row, &self.table, &entrant.brain)
            .filter(|(column, _)| *column != self.table.task_index())
            .map(|(_, var)| var)
            .collect();
        let unfit = self.scorer.refuses(expected).map(|why| Problem::new(why, "correct the cell"));
        let mut thought = match unfit.map_or_else(|| task_of(row, &task), Err) {
            Ok(input) => {
                think_row(Start {
                    brain: entrant.brain.clone(),
                    turn: row.number as usize,
                    columns,
                    ..Start::new(session, number, input)
                })
                .await
            }
            Err(problem) => session.failed(problem),
        };

        let result = thought.text();
        let verdict = match (&self.scorer, thought.status) {
            (Scorer::Judge(judge), Status::Done) => {
                let question = scorer::question(&task, expected, &result).into();
                let judged = think_row(Start {
                    brain: judge.clone(),
                    ..Start::new(session, number + self.runs() as u32, question)
                })
                .await;
                let verdict = judged.text() == "yes";
                thought.status = judged.status;
                thought.error = judged.error.map(|problem| problem.about("the judge"));
                Ok(verdict)
            }
            (scorer, Status::Done) => scorer.score(&result, expected, &cells).await.unwrap_or(Ok(false)),
            _ => Ok(false),
        };
        if let Err(why) = &verdict {
            thought.error = Some(Problem::wrong_choice("scorer", why, "check the scorer"));
        }
        let skipped =
            thought.skipped.first().filter(|_| thought.results.is_empty()).map(|skipped| skipped.error.clone());
        let error = thought.error.clone().map(String::from).or(skipped);
        let decisions = self.decisions(&entrant.brain, &thought.signals, expected, &cells).await.unwrap_or_default();
        let right = error.is_none() && verdict == Ok(true);
        let expected = expected.into();
        let contender = entrant.name.clone();
        (
            Mark { row: row.number, contender, path: number.to_string(), task, expected, result, right, error },
            decisions,
            thought,
        )
    }

    async fn decisions(
        &self,
        brain: &Brain,
        signals: &[Signal],
        expected: &str,
        cells: &Value,
    ) -> Option<Vec<Decision>> {
        // Only a result that is the brain's own can be scored, and not one that a later layer makes something of.
        let is_last = |signal: &Signal| {
            let later = &brain.0.layers[(signal.layer_index + 1).min(brain.0.layers.len())..];
            later.iter().all(Layer::keeps_its_task)
        };
        let mut by_layer = HashMap::<_, Vec<_>>::new();
        // The signals of the brains inside it have other names.
        for signal in signals
            .iter()
            .filter(|signal| signal.brain == signals[0].brain && !signal.ballots.is_empty() && is_last(signal))
        {
            by_layer.entry(signal.layer_index).or_default().push(signal);
        }
        let mut decisions = Vec::new();
        let single: Vec<&Signal> = by_layer.into_values().filter(|signals| signals.len() == 1).flatten().collect();
        for signal in single {
            let mut right = Vec::new();
            let results: Vec<_> = signal.ballots.iter().map(|ballot| &ballot.result).chain([&signal.result]).collect();
            for result in results {
                let verdict = self.scorer.score(result.as_deref().unwrap_or_default(), expected, cells).await?;
                right.push(result.is_some() && verdict == Ok(true));
            }
            let way =
                brain.0.layers.get(signal.layer_index).and_then(|layer| layer.decide.as_ref()).map(|decide| &decide.by);
            let chosen = right.pop()?;
            decisions.push(Decision::new(signal, &right, chosen, matches!(way, Some(By::Vote { .. } | By::Score(_)))));
        }
        Some(decisions)
    }
}

impl Run {
    /// Runs an evaluation of this run's brain, whose limits hold for all the contenders together. `sink` gets each
    /// contender's run of each row, in order.
    ///
    /// There are scores once every row has ended. Failed rows count as wrong, and do not fail the evaluation.
    pub async fn evaluate(
        mut self,
        evaluation: &Evaluation,
        mut sink: impl FnMut(&TableRow, &Mark, &Thought) -> io::Result<()>,
    ) -> (Thought, Option<Scores>) {
        self.options.others = evaluation.brains().skip(1).cloned().collect();
        if let Scorer::Judge(judge) = &evaluation.scorer {
            self.options.others.push(judge.clone());
        }
        let session = Session::begin(self.keep_signals().options, true).await;
        let evaluation = Arc::new(evaluation.clone());
        let mut board =
            Board::new(evaluation.entrants.iter().map(|entrant| (entrant.name.clone(), entrant.prompt.clone())));
        let sampled = evaluation.clone();
        let jobs = move |row: TableRow| {
            let wanted = sampled.takes(row.number);
            (0..sampled.entrants.len()).filter(|_| wanted).map(|entrant| (row.clone(), entrant)).collect()
        };
        let start = |number, (row, entrant): (TableRow, usize)| {
            let session = session.clone();
            let evaluation = evaluation.clone();
            async move {
                let (mark, decisions, thought) =
                    evaluation.mark(&session, number, &row, &evaluation.entrants[entrant]).await;
                ((row, mark, decisions), thought)
            }
        };
        let mut ended = 0;
        let mut unfinished = (Status::Done, None);
        let record = |(row, mark, decisions): (TableRow, Mark, _), thought: &Thought| {
            sink(&row, &mark, thought)?;
            match thought.status {
                Status::Done | Status::Failed => ended += 1,
                status if status > unfinished.0 => unfinished = (status, thought.error.clone()),
                _ => {}
            }
            board.add(mark, decisions, thought);
            Ok(())
        };
        let not_started = |number: u32, (row, entrant): (TableRow, usize)| {
            let mark = Mark {
                row: row.number,
                contender: evaluation.entrants[entrant].name.clone(),
                path: number.to_string(),
                task: String::new(),
                expected: row.cells[evaluation.table.task_index()].trim().into(),
                result: String::new(),
                right: false,
                error: None,
            };
            (row, mark, Vec::new())
        };
        rows::run(&session, (&evaluation.table, evaluation.runs()), jobs, start, not_started, record).await;
        let thought = session.end(Thought { status: unfinished.0, error: unfinished.1, ..Thought::default() }).await;
        let whole = ended == evaluation.runs() && thought.status == Status::Done;
        (thought, whole.then(|| board.finish()))
    }
}
