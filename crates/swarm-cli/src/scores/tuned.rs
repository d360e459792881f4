//! Shows what a tuning found, on the terminal and as a page.

use std::io::{self, Write};

use console::style;
use html_escape::encode_text;
use swarm_brain::tune::{Candidate, Tuned};

use super::page::{prose, table, whole_page};
use super::plot::{Point, Unpriced, plot_points};
use super::tables::{Grid, figure, percent};
use crate::print::{one_line, tame};

/// The report has all.
const LINES_PRINTED: usize = 12;
const RACE_IS_KIND: &str = "Candidates that dropped out early had fewer rows. The best of many looks somewhat better in \
    the race than it is, so go by the held-out score.";

/// Those that came furthest are first.
fn ranked(tuned: &Tuned) -> Vec<&Candidate> {
    let mut ranked: Vec<_> = tuned.candidates.iter().filter(|candidate| candidate.error.is_none()).collect();
    ranked.sort_by(|one, other| other.rows.cmp(&one.rows).then(other.score.total_cmp(&one.score)));
    ranked
}

fn standings(candidates: &[&Candidate]) -> Grid {
    let line = |(number, one): (usize, &&Candidate)| {
        let [low, high] = one.interval.map(percent);
        let scored = [
            number.to_string(),
            one_line(&one.name, 90),
            one.rows.to_string(),
            percent(one.score),
            format!("{low} to {high}"),
        ];
        scored.into_iter().chain([one.per_row.calls, one.per_row.cost, one.per_row.seconds].map(figure)).collect()
    };
    let header = ["", "Candidate", "Rows", "Score", "95% interval", "Calls a row", "Cost", "Seconds"];
    Grid::new(&header, 2, (1..).zip(candidates).map(line))
}

fn failures(tuned: &Tuned) -> impl Iterator<Item = String> {
    let sentence =
        |one: &Candidate| Some(format!("`{}` could not take part: {}", one.name, one_line(one.error.as_ref()?, 300)));
    tuned.candidates.iter().filter_map(sentence)
}

pub fn print(tuned: &Tuned) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let ranked = ranked(tuned);
    standings(&ranked[..ranked.len().min(LINES_PRINTED)]).print(&mut out)?;
    failures(tuned).take(LINES_PRINTED).try_for_each(|sentence| writeln!(out, "{}\n", tame(&sentence)))?;
    writeln!(out, "{}", style(tame(&tuned.verdict)).bold())
}

pub fn page(tuned: &Tuned) -> String {
    let title = encode_text(&format!("The tuning of {}", tuned.brain.display())).into_owned();
    let method =
        format!("Results are scored by `{}`, and each score is the `{}`. {RACE_IS_KIND}", tuned.scorer, tuned.metric);
    let ranked = ranked(tuned);
    let point = |(number, one): (usize, &&Candidate)| Point {
        name: number.to_string(),
        score: one.score,
        interval: one.interval,
        per_row: one.per_row,
    };
    let plot = plot_points(&(1..).zip(&ranked).map(point).collect::<Vec<_>>(), Unpriced::Seconds);
    let mut body =
        format!("<h1>{title}</h1>\n<p class=verdict>{}</p>\n<p>{}</p>\n", prose(&tuned.verdict), prose(&method));
    body += &(plot + &table(&standings(&ranked)));
    body.extend(failures(tuned).map(|sentence| format!("<p>{}</p>\n", prose(&sentence))));
    whole_page(&title, &body)
}
