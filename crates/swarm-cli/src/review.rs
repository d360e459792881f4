//! Asks a checkpoint's question at the terminal.

use std::sync::Arc;

use console::style;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
use swarm_brain::{Question, Ruling};
use tokio::sync::Mutex;

use crate::interrupt;
use crate::live::Live;
use crate::print::{self, aside, tame};

/// Questions are asked one at a time, in the order in which they came.
static TURN: Mutex<()> = Mutex::const_new(());

pub fn describe(question: &Question) -> String {
    // Several samples may each have an action in doubt at one path.
    let kind = if question.can_edit { "checkpoint".into() } else { format!("question {}", question.id) };
    let place = style(format!("{kind} in `{}` at {}:", question.layer, question.path)).for_stderr().yellow().bold();
    let result: String = tame(&question.result).lines().map(|line| format!("\n  │ {line}")).collect();
    format!("{place} {}{result}", tame(&question.message))
}

/// None leaves the question waiting.
pub async fn ask(live: Arc<Live>, question: Question) -> Option<Ruling> {
    let _turn = TURN.lock().await;
    match tokio::task::spawn_blocking(move || live.cleared(|| converse(&question))).await.ok()? {
        Ok(ruling) => ruling,
        Err(ReadlineError::Interrupted) => {
            interrupt::now();
            None
        }
        Err(_) => None,
    }
}

/// A line editor that keeps off standard output, which may be a pipe.
pub fn editor() -> rustyline::Result<DefaultEditor> {
    DefaultEditor::with_config(Config::builder().behavior(Behavior::PreferTerm).auto_add_history(true).build())
}

fn converse(question: &Question) -> rustyline::Result<Option<Ruling>> {
    let mut editor = editor()?;
    aside(describe(question));
    let prompt = format!(
        "[a]pprove, {}{}re[j]ect or [l]ater? ",
        if question.can_edit { "[e]dit, " } else { "" },
        if question.can_retry { "[r]etry, " } else { "" }
    );
    loop {
        let ruling = match editor.readline(&prompt)?.trim().to_lowercase().as_str() {
            "a" | "approve" | "y" | "yes" => Ruling::Approve,
            "j" | "reject" => Ruling::Reject,
            "l" | "later" => return Ok(None),
            "e" | "edit" if question.can_edit => {
                Ruling::Edit(editor.readline_with_initial("result: ", (&tame(&question.result), ""))?)
            }
            "r" | "retry" if question.can_retry => Ruling::Retry(editor.readline("feedback: ")?),
            _ => continue,
        };
        if matches!(&ruling, Ruling::Edit(text) | Ruling::Retry(text) if text.trim().is_empty()) {
            continue;
        }
        match question.check(&ruling) {
            Ok(()) => return Ok(Some(ruling)),
            Err(problem) => print::error(&problem.to_string(), problem.hint().unwrap_or_default()),
        }
    }
}
