//! Words the next step after a problem for someone at the command line.

use swarm_brain::{Problem, ProblemKind};

use crate::examples;

pub fn after(problem: &Problem) -> String {
    let hint = problem.hint().unwrap_or_default();
    match problem.kind() {
        ProblemKind::Limit { key } => {
            format!("{hint}, or with `--limit {}={}`", key.to_lowercase(), value_of_limit(key))
        }
        ProblemKind::NotAllowed { key, target } if key == "Net" => format!("{hint}, or give `--allow-net {target}`"),
        ProblemKind::NotAllowed { key, .. } => format!("{hint}, or give `--allow-{}`", key.to_lowercase()),
        ProblemKind::NoReply if hint.is_empty() => "`swarm check --probe` tries each host".into(),
        ProblemKind::UnknownColumn { nearest } => {
            format!("{hint}, as in `--task \"{}\"`", nearest.as_deref().unwrap_or("COLUMN"))
        }
        ProblemKind::WrongChoice { field } if field != "folder" => format!("{hint} (`--{}`)", field.replace('_', "-")),
        ProblemKind::Misfit => format!("{hint}; `--force` takes an edit that does not fit"),
        ProblemKind::WrongEncoding => format!("{hint}, as in `--encoding windows-1252`"),
        ProblemKind::NeedsOcr => format!("{hint}, or give `--ocr tesseract`"),
        ProblemKind::MustStartAnew => format!("{hint}; `--cache` reuses the replies so far"),
        ProblemKind::NoSuchBrain => format!("give a folder, a YAML file, or {}", examples::names()),
        ProblemKind::NoSuchRun => format!("{hint}; `swarm runs` lists the runs"),
        ProblemKind::RunDeleted => format!("{hint}, with `swarm runs --delete`"),
        ProblemKind::HistoryUnusable => format!("{hint}; `--no-history` runs without the history"),
        _ => hint.into(),
    }
}

fn value_of_limit(key: &str) -> &'static str {
    match key {
        "Cost" => "AMOUNT",
        "Time" => "DURATION",
        "TextSize" | "FileSize" => "SIZE",
        _ => "N",
    }
}
