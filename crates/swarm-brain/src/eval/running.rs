//! Runs an evaluation as a batch.

use std::io;
use std::sync::Arc;

use serde_json::json;

use super::board::{Board, Marked};
use super::evaluation::Evaluation;
use super::mark::Mark;
use super::scorer::Scorer;
use super::scores::Scores;
use crate::batch::rows;
use crate::engine::state::Session;
use crate::journal::ListedRow;
use crate::text::excerpt;
use crate::threads::off_thread;
use crate::{BoxFuture, Run, Status, TableRow, Thought};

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
        session.count_rows(evaluation.runs()).await;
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
        let start = |number, (row, entrant)| start_row(session.clone(), evaluation.clone(), number, row, entrant);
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
        let scores = off_thread(move || whole.then(|| board.finish(metric))).await;
        if let Some(scores) = &scores {
            session.write_report(&report_of(scores)).await;
        }
        (thought, scores)
    }
}

fn start_row(
    session: Arc<Session>,
    evaluation: Arc<Evaluation>,
    number: u32,
    row: TableRow,
    entrant: usize,
) -> BoxFuture<'static, ((TableRow, Marked), Thought)> {
    Box::pin(async move {
        let (marked, thought) = evaluation.mark(&session, number, &row, &evaluation.entrants[entrant]).await;
        session.list_row(&thought, || line_of(number, &marked.mark, &thought)).await;
        ((row, marked), thought)
    })
}

fn line_of(number: u32, mark: &Mark, thought: &Thought) -> ListedRow {
    let mut line = ListedRow::new(number, &mark.task, &mark.contender, thought);
    if thought.status == Status::Done {
        line.state = if mark.right { "right" } else { "wrong" }.into();
    }
    if line.note.is_empty() {
        line.note = excerpt(&mark.expected, 500);
    }
    line
}

/// The listed rows stand for the wrong ones, and the curves are there to be drawn.
fn report_of(scores: &Scores) -> serde_json::Value {
    let mut report = json!(scores);
    let stored = report["contenders"].as_array_mut().into_iter().flatten();
    for (stored, contender) in stored.zip(&scores.contenders) {
        stored["wrong"] = json!([]);
        stored["failures"] = json!([]);
        stored["curve"] = json!(contender.reliability.as_ref().map(|reliability| &reliability.curve));
    }
    report
}
