//! Runs an evaluation as a batch.

use std::io;
use std::sync::Arc;

use super::board::{Board, Marked};
use super::evaluation::Evaluation;
use super::mark::Mark;
use super::scorer::Scorer;
use super::scores::Scores;
use crate::batch::rows;
use crate::engine::state::Session;
use crate::threads::off_thread;
use crate::{Run, Status, TableRow, Thought};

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
        self.options.is_measured = true;
        let session = Session::begin(self.keep_signals().options, true).await;
        let evaluation = Arc::new(evaluation.clone());
        let surveyed = evaluation.clone();
        let (labels, metric) = off_thread(move || surveyed.labels_and_metric()).await;
        let entrants = evaluation.entrants.iter().map(|entrant| (entrant.name.clone(), entrant.prompt.clone()));
        let mut board = Board::new(entrants, labels);
        let sampled = evaluation.clone();
        let jobs = move |row: TableRow| {
            let wanted = sampled.takes(row.number);
            (0..sampled.entrants.len()).filter(|_| wanted).map(|entrant| (row.clone(), entrant)).collect()
        };
        let start = |number, (row, entrant): (TableRow, usize)| {
            let session = session.clone();
            let evaluation = evaluation.clone();
            async move {
                let (marked, thought) = evaluation.mark(&session, number, &row, &evaluation.entrants[entrant]).await;
                ((row, marked), thought)
            }
        };
        let mut ended = 0;
        let mut unfinished = (Status::Done, None);
        let record = |(row, marked): (TableRow, Marked), thought: &Thought| {
            sink(&row, &marked.mark, thought)?;
            match thought.status {
                Status::Done | Status::Failed => ended += 1,
                status if status > unfinished.0 => unfinished = (status, thought.error.clone()),
                _ => {}
            }
            board.add(marked, thought);
            Ok(())
        };
        let not_started = |number: u32, (row, entrant): (TableRow, usize)| {
            let mark = evaluation.blank_mark(number, &row, &evaluation.entrants[entrant]);
            (row, Marked { mark, fields: Default::default(), decisions: Vec::new() })
        };
        let all = rows::Jobs { table: &evaluation.table, count: evaluation.runs(), number_after: &|before| before + 1 };
        rows::run(&session, all, jobs, start, not_started, record).await;
        let thought = session.end(Thought { status: unfinished.0, error: unfinished.1, ..Thought::default() }).await;
        let whole = ended == evaluation.runs() && thought.status == Status::Done;
        (thought, off_thread(move || whole.then(|| board.finish(metric))).await)
    }
}
