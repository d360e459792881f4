//! All that is shown of one run.

use serde::Serialize;
use swarm_brain::workbench::{self, RunFacts};
use swarm_brain::{History, HistoryError, PastRun, ProblemKind};
use utoipa::ToSchema;

use super::checkpoints::{Asker, Checkpoint};
use super::shapes::{Shape, Summary};
use crate::markdown;
use crate::uploads::without_folders;

/// Later results are shown as they are.
const MOST_ANSWERS: usize = 1000;

#[derive(Serialize, ToSchema)]
#[schema(as = Run)]
pub(crate) struct RunInFull {
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    plan: Shape,
    /// What left the last layer. A batch has its rows instead.
    results: Vec<String>,
    /// For each of the first 1,000 results.
    answers: Vec<Answer>,
    /// The first 100 passages that its research found.
    sources: Vec<Source>,
    waiting: Vec<Checkpoint>,
    /// Whether this server can go on with it. If not, `swarm resume` can.
    can_resume: bool,
    pub(super) can_ask_again: bool,
    /// The next step after its error.
    hint: Option<String>,
    /// The key of the limit that it has reached.
    limit: Option<String>,
    /// What someone who relies on its results should know.
    warnings: Vec<String>,
    /// Why this server could not go on with it after a ruling.
    pub(super) setback: Option<String>,
    /// The latest of what it has said while it runs in this server.
    pub(super) notes: Vec<String>,
    pub(super) waiting_for_hosts: bool,
    /// How many a batch or an evaluation has in all.
    rows: Option<u32>,
    rulings: Rulings,
    /// As `swarm eval --json` and `swarm tune --json` print it, without the wrong rows, or a sample's estimate.
    #[schema(value_type = Option<Object>)]
    report: serde_json::Value,
}

#[derive(Serialize, ToSchema)]
struct Answer {
    /// Its Markdown, with no script and no picture. Null for JSON and for a bare number.
    html: Option<String>,
    confidence: Option<f64>,
    unsure: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Source {
    /// Its file or address, with its page or sheet.
    citation: String,
    text: String,
}

impl Source {
    pub fn all_of(history: &History, run: &str, row: u32) -> Result<Vec<Self>, HistoryError> {
        let found = workbench::sources(history, run, row)?;
        Ok(found.into_iter().map(|workbench::Source { citation, text }| Self { citation, text }).collect())
    }
}

/// How many questions there are of each sort.
#[derive(Serialize, ToSchema)]
struct Rulings {
    waiting: u32,
    ruled: u32,
    /// Those whose rulings have become examples.
    taught: u32,
}

fn warnings_of(facts: &RunFacts) -> Vec<String> {
    let counted = |count: usize, one: &str, many: &str| match count {
        0 => None,
        1 => Some(format!("1 {one}")),
        _ => Some(format!("{count} {many}")),
    };
    let skipped =
        counted(facts.ending.skipped, "task failed, and the run went on", "tasks failed, and the run went on");
    let rejected = counted(facts.rejected as usize, "result was rejected", "results were rejected");
    skipped.into_iter().chain(rejected).chain(facts.ending.warnings.clone()).collect()
}

impl RunInFull {
    /// What the history has of it, with so many of its questions. It blocks.
    pub fn read(history: &History, run: PastRun, questions: usize, can_resume: bool) -> Result<Self, HistoryError> {
        let mut facts = history.facts(&run)?;
        if run.status == "running" {
            facts.ending = Default::default();
        }
        let (plan, results) = history.outcome(&run)?;
        let answer = |(index, result): (usize, &String)| {
            let certainty = facts.ending.certainties.get(index).copied().flatten();
            Answer {
                html: markdown::html_of(result),
                confidence: certainty.and_then(|certainty| certainty.confidence),
                unsure: certainty.is_some_and(|certainty| certainty.unsure),
            }
        };
        let sources = if results.is_empty() { Vec::new() } else { Source::all_of(history, &run.id, 1)? };
        let asker = Asker { run: &run.id, brain: &run.brain, task: &run.task, kind: &facts.kind, can_resume };
        let waiting = history.open_questions(&run.id, None, questions)?.into_iter();
        let waiting = waiting.map(|asked| Checkpoint::new(&asker, asked)).collect();
        let report = if facts.has_report { history.report(&run)? } else { serde_json::Value::Null };

        let as_sent = |text: String| match &facts.upload {
            Some(upload) => without_folders(&text, &history.folder_of_upload(upload)),
            None => text,
        };
        let mut summary = Summary::new(run, facts.kind.clone());
        summary.error = summary.error.map(as_sent);
        Ok(Self {
            plan: plan.into(),
            answers: results.iter().enumerate().take(MOST_ANSWERS).map(answer).collect(),
            results,
            sources,
            waiting,
            can_resume,
            can_ask_again: false,
            hint: facts.ending.hint.clone().filter(|_| summary.error.is_some()),
            limit: match &facts.ending.problem {
                ProblemKind::Limit { key } if summary.error.is_some() => Some(key.clone()),
                _ => None,
            },
            warnings: warnings_of(&facts).into_iter().map(as_sent).collect(),
            setback: None,
            notes: Vec::new(),
            waiting_for_hosts: false,
            rows: facts.rows,
            rulings: Rulings { waiting: facts.waiting, ruled: facts.ruled, taught: facts.taught },
            report,
            summary,
        })
    }
}
