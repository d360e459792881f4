//! A slow or dear model that labels rows, and that proposes instructions for the others.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::arena::{Arena, Seat, Stop};
use super::design::{Change, Design};
use super::split::{FEWEST_ROWS, Labelled};
use crate::engine::run::{Start, think_row};
use crate::stable::mix;
use crate::text::excerpt;
use crate::{Problem, Status};

const MOST_LABELLED: usize = 5000;
const SHARE_FOR_LABELS: f64 = 0.6;
const PILOT_ROWS: usize = 8;
const PROPOSALS: u32 = 2;
const EXAMPLES_SHOWN: usize = 12;
const LONGEST_EXAMPLE: usize = 600;
const WRITING_INSTRUCTIONS: &str = "Below are tasks with their right answers. Write instructions of at most six sentences \
    with which a small language model would answer new tasks of this kind rightly, and in the same form. Reply with only \
    the instructions.";

impl Arena<'_> {
    /// The teacher's answers to a sample of the rows, by their numbers. The rows of a given test come first.
    pub async fn label(
        &mut self,
        teacher: &str,
        mut rows: Vec<u32>,
        is_held_out: impl Fn(u32) -> bool,
        seed: u64,
    ) -> Result<HashMap<u32, String>, Stop> {
        rows.sort_by_cached_key(|row| mix(&("teacher", seed, row)));
        let (test, others): (Vec<u32>, Vec<u32>) = rows.into_iter().partition(|row| is_held_out(*row));
        let index = self.enter(Design(vec![Change::Model(teacher.into())]));
        self.entrants[index].error.clone().map_or(Ok(()), |why| Err(Problem::from(why)))?;
        let seats = |rows: &[u32], count: usize| {
            rows.iter().take(count).map(|row| Seat { row: *row, fold: None }).collect::<Vec<_>>()
        };
        let mut answers = HashMap::new();
        self.ask_teacher(index, &seats(&others, PILOT_ROWS), &mut answers).await?;
        if answers.is_empty() {
            let why = self.entrants[index].trials.values().find_map(|trial| trial.error.clone()).unwrap_or_default();
            return Err(Problem::new(
                format!("the teacher failed on each of {PILOT_ROWS} rows: {why}"),
                "check that model",
            )
            .into());
        }
        let affordable = self.means("labels").await?.rows(SHARE_FOR_LABELS, self.entrants[index].price());
        let count = affordable.saturating_add(PILOT_ROWS).clamp(FEWEST_ROWS, MOST_LABELLED);
        let of_the_test = test.len().min(count / 4);
        let sample = [seats(&others, (count - of_the_test).max(FEWEST_ROWS)), seats(&test, of_the_test)].concat();
        (self.tell)(&format!("`{teacher}` labels {} rows. Each score is the agreement with it.", sample.len()));
        self.ask_teacher(index, &sample, &mut answers).await?;
        self.entrants.clear();
        Ok(answers)
    }

    async fn ask_teacher(
        &mut self,
        index: usize,
        seats: &[Seat],
        answers: &mut HashMap<u32, String>,
    ) -> Result<(), Stop> {
        let keep = |trial: &crate::eval::Trial, thought: &crate::Thought| {
            if thought.status == Status::Done && !thought.text().trim().is_empty() {
                answers.insert(trial.row, thought.text().trim().to_owned());
            }
        };
        self.run(index, seats, keep).await
    }

    /// A proposal that fails is left out.
    pub async fn propose_instructions(&self, teacher: &str, examples: &[Labelled]) -> Result<Vec<String>, Stop> {
        let layer =
            json!({"Name": "propose", "NeuronModels": [teacher], "Persona": WRITING_INSTRUCTIONS, "MaxTokens": 400});
        let brain = self
            .session
            .brain()
            .one_layer("the teacher", layer, "--teacher")
            .map_err(|error| Problem::from(error.to_string()))?;
        let shown = |row: &Labelled| {
            format!("Task: {}\nAnswer: {}", excerpt(&row.task, LONGEST_EXAMPLE), excerpt(&row.answer, LONGEST_EXAMPLE))
        };
        let mut proposals = Vec::new();
        for (number, some) in (1..=PROPOSALS).zip(examples.chunks(EXAMPLES_SHOWN)) {
            let task: Arc<str> = some.iter().map(shown).collect::<Vec<_>>().join("\n\n").into();
            // The numbers before these are those of the rows, and of their judge.
            let row = 2 * self.rows.len() as u32 + number;
            let thought = think_row(Start { brain: brain.clone(), ..Start::new(&self.session, row, task) }).await;
            match thought.status {
                Status::Done => proposals.push(thought.text().trim().to_owned()),
                Status::Failed => (self.tell)(&format!(
                    "The teacher proposed no instructions: {}",
                    thought.error.map(String::from).unwrap_or_default()
                )),
                _ => return Err(Stop::Suspended),
            }
        }
        proposals.dedup();
        Ok(proposals)
    }
}
