//! `swarm show`. Signals are written as they are read, so a run of any size can be shown.

use std::io::{self, BufWriter, IsTerminal, Write};

use console::style;
use serde_json::Value;
use swarm_brain::{Fate, PastRun, StoredEffect, StoredSignal};

use crate::print::{self, aside, one_line, tame};
use crate::refusal::{Exit, Refusal};
use crate::setup::history;

/// A long chain must not run off the screen.
const DEEPEST_INDENT: usize = 12;

pub fn show(name: &str, json: bool, full: bool, at: Option<&str>) -> Exit {
    let history = history()?;
    let run = history.find(name)?;
    let width = console::Term::stdout().size_checked().map_or(160, |(_, columns)| columns.into());
    let mut page = Page {
        out: BufWriter::new(io::stdout().lock()),
        width: (!full).then_some(width),
        ancestors: Vec::new(),
        shown: 0,
        cut: false,
    };
    let wanted = |path: &str| {
        at.is_none_or(|at| path.strip_prefix(at).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };

    let mut written = match json {
        true => page.open_json(&run),
        false => page.heading(&run, history.report(&run)?["verdict"].as_str()),
    };
    history.signals(&run, |stored| {
        if written.is_ok() && wanted(&stored.signal.path) {
            written = if json { page.json(&stored) } else { page.signal(&stored) };
            page.shown += 1;
        }
        written.is_ok()
    })?;
    written?;
    page.out.write_all(if json { b"]}\n" } else { b"" })?;
    page.out.flush()?;
    if page.cut {
        aside("\n`--full` prints long texts whole, and `--at PATH` only one branch.");
    }
    match at.filter(|_| page.shown == 0) {
        Some(at) => Err(Refusal::usage(format!("this run has no signal at {at}"), "leave out `--at` to see its paths")),
        None => Ok(0),
    }
}

pub fn html(name: &str) -> Exit {
    let history = history()?;
    let mut out = BufWriter::new(io::stdout().lock());
    let run = history.find(name)?;
    if io::stdout().is_terminal() {
        return Err(Refusal::usage("a page is not for the terminal", format!("add `> {}.html`", run.id)));
    }
    swarm_server::share::<Refusal>(&history, &run, &mut out)?;
    out.flush()?;
    Ok(0)
}

struct Page<W> {
    out: W,
    /// None to cut nothing.
    width: Option<usize>,
    /// The paths from the root to the last signal.
    ancestors: Vec<String>,
    shown: usize,
    cut: bool,
}

impl<W: Write> Page<W> {
    fn open_json(&mut self, run: &PastRun) -> io::Result<()> {
        let record = serde_json::to_string(run)?;
        write!(self.out, "{},\"signals\":[", record.strip_suffix('}').unwrap_or(&record))
    }

    fn json(&mut self, stored: &StoredSignal) -> io::Result<()> {
        self.out.write_all(if self.shown == 0 { b"" } else { b"," })?;
        Ok(serde_json::to_writer(&mut self.out, stored)?)
    }

    /// Evaluations and tunings end with a `verdict`.
    fn heading(&mut self, run: &PastRun, verdict: Option<&str>) -> io::Result<()> {
        let started = humantime::format_rfc3339_seconds(run.started);
        writeln!(
            self.out,
            "{} of {}, started {started}",
            style(format_args!("Run {}", run.id)).bold(),
            tame(&run.brain)
        )?;
        writeln!(self.out, "{}: {}, {}", run.status, print::usage(&run.usage), print::seconds(run.seconds.wall))?;
        run.error.as_deref().or(verdict).map_or(Ok(()), |ending| writeln!(self.out, "{}", tame(ending)))
    }

    fn signal(&mut self, StoredSignal { signal, effects, .. }: &StoredSignal) -> io::Result<()> {
        self.ancestors.truncate(
            self.ancestors.iter().rposition(|path| Some(path) == signal.parent.as_ref()).map_or(0, |parent| parent + 1),
        );
        self.ancestors.push(signal.path.clone());
        let layer = signal.brain.as_ref().map_or(signal.layer.clone(), |brain| format!("{brain}: {}", signal.layer));
        let fate =
            if signal.fate == Fate::Done { String::new() } else { format!(" ({:?})", signal.fate).to_lowercase() };
        let mut agreement = signal.agreement.map(|share| format!(", {:.0}% agreed", 100.0 * share)).unwrap_or_default();
        agreement.extend(signal.certainty.map(|certainty| format!(", {}", print::certainty(certainty))));
        let indent = self.indent();
        writeln!(
            self.out,
            "\n{indent}{} {}{}{agreement}",
            style(&signal.path).cyan(),
            style(tame(&layer)).bold(),
            style(fate).yellow()
        )?;
        self.field("task", &signal.task)?;
        effects.iter().try_for_each(|effect| self.effect(effect))?;
        let keys: Vec<_> = signal
            .ballots
            .iter()
            .map(|ballot| ballot.key.clone().or(ballot.score.map(|score| format!("{score:.2}"))))
            .collect();
        if keys.iter().any(Option::is_some) {
            self.field(
                "ballots",
                &keys
                    .iter()
                    .map(|key| key.as_ref().map_or("(spoiled)".into(), |key| one_line(key, 30)))
                    .collect::<Vec<_>>()
                    .join(" | "),
            )?;
        }
        signal.notes.iter().try_for_each(|note| self.field("note", note))?;
        signal.error.iter().try_for_each(|error| self.field("error", error))?;
        signal.result.iter().try_for_each(|result| self.field("result", result))
    }

    fn effect(&mut self, StoredEffect { kind, request, outcome, .. }: &StoredEffect) -> io::Result<()> {
        match kind.as_str() {
            "call" => {
                let reply = &outcome["reply"];
                let count = |name: &str| request[name].as_u64().filter(|count| *count > 0);
                let mut facts = vec![text(outcome.get("model").unwrap_or(&request["model"]))];
                facts.extend((request["purpose"] != "work").then(|| format!("as {}", text(&request["purpose"]))));
                facts.extend(
                    ["sample", "attempt"].into_iter().filter_map(|name| Some(format!("{name} {}", count(name)? + 1))),
                );
                if let Some(seconds) = outcome["seconds"].as_f64() {
                    let tokens = format!("{} tokens in, {} out", reply["prompt_tokens"], reply["completion_tokens"]);
                    facts.extend([format!("on {}", text(&outcome["host"])), tokens, print::seconds(seconds)]);
                }
                self.field("call", &facts.join(", "))?;
                for message in request["messages"].as_array().into_iter().flatten() {
                    self.field(&format!("  {}", text(&message["role"])), &text(&message["content"]))?;
                    if let Some(pictures) = message["pictures"].as_array() {
                        self.field(" with", &print::counted(pictures.len(), "picture"))?;
                    }
                }
                let parts =
                    [("  thinking", &reply["reasoning"]), ("  reply", &reply["text"]), ("  fault", &outcome["error"])];
                parts
                    .into_iter()
                    .filter_map(|(label, part)| Some((label, part.as_str().filter(|part| !part.is_empty())?)))
                    .try_for_each(|(label, part)| self.field(label, part))
            }
            "question" => {
                let ruling = if outcome.is_null() { "waiting".into() } else { text(outcome) };
                self.field("checkpoint", &format!("{} → {ruling}", text(&request["message"])))
            }
            "research" | "tool" | "publication" => {
                let mut asked = request.clone();
                asked.as_object_mut().into_iter().for_each(|fields| {
                    fields.retain(|name, _| !["content", "body", "address", "sample"].contains(&&**name))
                });
                self.field(kind, &asked.to_string())?;
                let done = &outcome["done"];
                let pieces = done["pieces"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|piece| ("  found", format!("{}: {}", citation(piece), text(&piece["text"]))));
                let others = [("  answer", done), ("  fault", &outcome["fault"]["error"])]
                    .into_iter()
                    .filter_map(|(label, part)| Some((label, part.as_str()?.into())));
                pieces.chain(others).try_for_each(|(label, part)| self.field(label, &part))
            }
            "learned" => {
                let answer = &outcome["done"]["answer"];
                let said = match answer["confidence"].as_f64() {
                    Some(confidence) => format!("{} with a confidence of {confidence:.4}", text(&answer["result"])),
                    None => outcome["fault"]["error"].as_str().unwrap_or("nothing").into(),
                };
                self.field("learned", &format!("{} → {said}", text(&request["model"])))
            }
            "command" => self.field("command", &format!("{} → {outcome}", request["command"])),
            _ => Ok(()),
        }
    }

    fn indent(&self) -> String {
        "  ".repeat((self.ancestors.len() - 1).min(DEEPEST_INDENT))
    }

    fn field(&mut self, label: &str, text: &str) -> io::Result<()> {
        let indent = self.indent();
        let margin = indent.len() + 14;
        let text = match self.width {
            Some(width) => one_line(text, width.saturating_sub(margin).max(30)),
            None => tame(text.trim_end()).replace('\n', &format!("\n{:margin$}", "")),
        };
        self.cut |= self.width.is_some() && text.ends_with('…');
        writeln!(self.out, "{indent}  {} {text}", style(format!("{label:<11}")).dim())
    }
}

/// A string without its quotes, and any other value as JSON.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn citation(piece: &Value) -> String {
    let places = ["page", "sheet"].into_iter().filter_map(|name| Some(format!(", {name} {}", text(piece.get(name)?))));
    places.fold(text(&piece["source"]), |source, place| source + &place)
}
