//! The log that `SWARM_LOG` turns on.

use std::io;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::print::{aside, warning};

/// Each is logged under the target `swarm::NAME`. No library's log is let through, since one may hold a request's key.
const PARTS: [&str; 3] = ["scheduler", "batcher", "effects"];

pub fn start_if_asked() {
    let asked = std::env::var("SWARM_LOG").unwrap_or_default().to_lowercase();
    match targets(&asked) {
        Ok(targets) if targets.iter().all(|(_, level)| level == LevelFilter::OFF) => {}
        Ok(targets) => {
            let lines = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(LevelFilter::TRACE);
            // Standard error may be closed, and a report of that would go there too.
            lines.log_internal_errors(false).finish().with(targets).init();
        }
        Err(word) => aside(warning(&format!(
            "there is no log, since SWARM_LOG holds `{word}`; give `debug`, `trace`, or some of {}, as in `scheduler,batcher=trace`",
            PARTS.join(", ")
        ))),
    }
}

/// Fails with the first word that means nothing.
fn targets(asked: &str) -> Result<Targets, &str> {
    let mut targets = Targets::new();
    for word in asked.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        let (parts, level) = match word.split_once('=') {
            Some((part, level)) if PARTS.contains(&part) => (vec![part], level),
            None if PARTS.contains(&word) => (vec![word], "debug"),
            _ => (PARTS.to_vec(), word),
        };
        let level = match level {
            "0" | "off" | "false" => LevelFilter::OFF,
            "1" | "on" | "true" | "info" | "debug" => LevelFilter::DEBUG,
            "trace" => LevelFilter::TRACE,
            _ => return Err(word),
        };
        targets = targets.with_targets(parts.iter().map(|part| (format!("swarm::{part}"), level)));
    }
    Ok(targets)
}
