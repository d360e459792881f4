//! `swarm runs`.

use std::io::{self, Write};

use console::style;
use swarm_brain::workbench::RunFilter;

use crate::print::{aside, counted, json_line, one_line, seconds};
use crate::refusal::Exit;
use crate::setup::history;

const LISTED: usize = 20;

pub fn list(filter: &RunFilter, json: bool, last: Option<usize>) -> Exit {
    let most = last.unwrap_or(if json { usize::MAX } else { LISTED });
    let mut out = io::stdout().lock();
    let history = history()?;
    let mut runs: Vec<_> =
        history.search(filter, None, most.saturating_add(1))?.into_iter().map(|(run, _)| run).collect();
    let more = runs.len() > most;
    runs.truncate(most);
    if json {
        json_line(&mut out, &runs)?;
        return Ok(0);
    }
    if runs.is_empty() && !more {
        aside(if history.runs(1)?.is_empty() { "There are no runs yet." } else { "No run fits." });
        return Ok(0);
    }
    let line = |[run, started, status, calls, time, brain, task]: [&str; 7]| {
        format!("{run:<12}  {started:<16}  {status:<11} {calls:>6} {time:>9}  {brain:<16}  {task}")
    };
    writeln!(out, "{}", style(line(["RUN", "STARTED (UTC)", "STATUS", "CALLS", "TIME", "BRAIN", "TASK"])).bold())?;
    let width = console::Term::stdout()
        .size_checked()
        .map_or(60, |(_, columns)| usize::from(columns).saturating_sub(81).max(20));
    for run in runs {
        let started = format!("{:.16}", humantime::format_rfc3339_seconds(run.started).to_string()).replace('T', " ");
        let calls = run.usage.calls.to_string();
        let time = seconds(run.seconds.wall);
        writeln!(
            out,
            "{}",
            line([
                &run.id,
                &started,
                &run.status,
                &calls,
                &time,
                &one_line(&run.brain, 16),
                &one_line(&run.task, width)
            ])
        )?;
    }
    if more && last.is_none() {
        aside("There are more: `--last N` lists N.");
    }
    Ok(0)
}

pub fn delete(names: &[String]) -> Exit {
    let history = history()?;
    let mut runs = match names {
        [all] if all == "all" => history.runs(usize::MAX)?,
        _ => names.iter().map(|name| history.find(name)).collect::<Result<_, _>>()?,
    };
    runs.sort_by(|one, other| one.id.cmp(&other.id));
    runs.dedup_by(|one, other| one.id == other.id);
    runs.iter().try_for_each(|run| history.delete(run))?;
    aside(format_args!("Deleted {}.", counted(runs.len(), "run")));
    Ok(0)
}
