//! Runs one contender on one row, and marks the result.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::board::Marked;
use super::evaluation::{Entrant, Evaluation};
use super::mark::Mark;
use super::samples::Decision;
use super::scorer::{self, Scorer};
use crate::batch::{refuse_fixed_vars, task_of, vars_in};
use crate::brain::{By, Layer};
use crate::engine::run::{Start, think_row};
use crate::engine::state::Session;
use crate::{Brain, Problem, Signal, Status, TableRow, Thought};

impl Evaluation {
    pub(super) async fn mark(
        &self,
        session: &Arc<Session>,
        number: u32,
        row: &TableRow,
        entrant: &Entrant,
    ) -> (Marked, Thought) {
        let cells: Value = self.table.columns().iter().cloned().zip(row.cells.iter().cloned()).collect();
        let task = self.task_in(row);
        let expected = &self.expected_in(row);
        // The label must not reach the brain as a variable.
        let columns: Vec<_> = vars_in(row, &self.table, &entrant.brain)
            .filter(|(column, _)| !self.expected_columns.contains(column))
            .map(|(_, var)| var)
            .collect();
        let unfit = self.scorer.refuses(expected).map(|why| Problem::new(why, "correct the cell"));
        let unfit = unfit.or_else(|| refuse_fixed_vars(row, &columns, &entrant.brain).err());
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
                Ok(f64::from(verdict))
            }
            (scorer, Status::Done) => scorer.score(&result, expected, &cells).await.unwrap_or(Ok(0.0)),
            _ => Ok(0.0),
        };
        if let Err(why) = &verdict {
            thought.error = Some(Problem::wrong_choice("scorer", why, "check the scorer"));
        }
        let skipped =
            thought.skipped.first().filter(|_| thought.results.is_empty()).map(|skipped| skipped.error.clone());
        let error = thought.error.clone().map(String::from).or(skipped);
        let decisions = self.decisions(&entrant.brain, &thought.signals, expected, &cells).await.unwrap_or_default();
        let is_scored = error.is_none() && thought.status == Status::Done;
        let score = verdict.ok().filter(|_| is_scored).unwrap_or(0.0);
        let fields = self.scorer.counts_by_field(if is_scored { &result } else { "" }, expected);
        let certainty = thought.certainty().filter(|_| is_scored);
        let mark = Mark {
            task,
            result,
            right: score >= 1.0,
            score,
            certainty,
            error,
            ..self.blank_mark(number, row, entrant)
        };
        (Marked { mark, fields, decisions }, thought)
    }

    /// That of a row which has not been run.
    pub(super) fn blank_mark(&self, number: u32, row: &TableRow, entrant: &Entrant) -> Mark {
        Mark {
            row: row.number,
            contender: entrant.name.clone(),
            path: number.to_string(),
            task: String::new(),
            expected: self.expected_in(row),
            result: String::new(),
            right: false,
            score: 0.0,
            certainty: None,
            error: None,
        }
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
                right.push(result.is_some() && verdict == Ok(1.0));
            }
            let way =
                brain.0.layers.get(signal.layer_index).and_then(|layer| layer.decide.as_ref()).map(|decide| &decide.by);
            let chosen = right.pop()?;
            decisions.push(Decision::new(signal, &right, chosen, matches!(way, Some(By::Vote { .. } | By::Score(_)))));
        }
        Some(decisions)
    }
}
