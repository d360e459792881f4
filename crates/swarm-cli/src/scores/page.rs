//! The report: one page that needs no other file, and runs no script.

use html_escape::encode_text;
use swarm_brain::eval::{Mark, Scores};

use super::plot;
use super::tables::{Grid, advice, comparisons, how_asked, standings};
use crate::print::counted;
use swarm_brain::EvaluationSpec;

/// Escapes a sentence, and sets its `names` in bold.
pub(super) fn prose(text: &str) -> String {
    encode_text(text)
        .split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { format!("<b>{part}</b>") } else { part.into() })
        .collect()
}

pub(super) fn table(grid: &Grid) -> String {
    let line = |(index, line): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        let cell = |(column, text): (usize, &String)| {
            format!("<{tag}{}>{}</{tag}>", if column < grid.words { "" } else { " class=number" }, encode_text(text))
        };
        format!("<tr>{}</tr>\n", line.iter().enumerate().map(cell).collect::<String>())
    };
    format!(
        "<div class=scroll><table>\n{}</table></div>\n",
        grid.lines.iter().enumerate().map(line).collect::<String>()
    )
}

fn disputes(scores: &Scores) -> String {
    let result = |mark: &Mark| {
        let (class, sign) = if mark.right { ("right", '✓') } else { ("wrong", '✗') };
        format!("<td class={class}><div>{sign} {}</div></td>", encode_text(mark.error.as_ref().unwrap_or(&mark.result)))
    };
    let line = |marks: &Vec<Mark>| {
        let first = &marks[0];
        let results = marks.iter().map(result).collect::<String>();
        let task = encode_text(&first.task);
        let expected = encode_text(&first.expected);
        format!(
            "<tr><td class=number>{}</td><td><div>{task}</div></td><td><div>{expected}</div></td>{results}</tr>\n",
            first.row
        )
    };
    let names: String = scores.contenders.iter().map(|one| format!("<th>{}</th>", encode_text(&one.name))).collect();
    let shown = if scores.disputed > scores.disputes.len() as u64 {
        format!(" The first {} are shown.", scores.disputes.len())
    } else {
        String::new()
    };
    format!(
        "<h2>Where they differ</h2>\n<p>On {}, some were right and others wrong.{shown}</p>\n<div class=scroll><table class=rows>\n\
        <tr><th class=number>Row</th><th>Task</th><th>Expected</th>{names}</tr>\n{}</table></div>\n",
        counted(scores.disputed, "row"),
        scores.disputes.iter().map(line).collect::<String>(),
    )
}

pub fn page(scores: &Scores, args: &EvaluationSpec) -> String {
    let file = args.file.file_name().unwrap_or_default().to_string_lossy();
    let title = encode_text(&format!("{} on {file}", scores.contenders[0].name)).into_owned();
    let columns: Vec<_> = [&args.expect].into_iter().chain(&args.also_expect).map(|name| format!("`{name}`")).collect();
    let plural = if columns.len() > 1 { "s" } else { "" };
    let mut method = format!(
        "{}, scored by `{}` against the column{plural} {}.",
        counted(scores.rows, "row"),
        args.scorer,
        columns.join(", ")
    );
    method.extend(super::tables::commonest(scores).map(|sentence| format!(" {sentence}")));
    let mut body =
        format!("<h1>{title}</h1>\n<p class=verdict>{}</p>\n<p>{}</p>\n", prose(&scores.verdict), prose(&method));
    body += &(table(&standings(scores)) + &plot::plot(scores));
    if let Some(grid) = comparisons(scores) {
        body += "<h2>Pair by pair</h2>\n<p>p is the chance of so wide a gap if the two were equally good.</p>\n";
        body += &table(&grid);
    }
    for contender in &scores.contenders {
        let mut part = contender
            .prompt
            .iter()
            .map(|prompt| format!("<p>{}</p>\n<pre>{}</pre>\n", prose(&how_asked(contender)), encode_text(prompt)))
            .collect::<String>();
        for (sentence, grids) in contender.decisions.iter().map(|layer| advice(contender, layer)) {
            part += &format!(
                "<p>{}</p>\n<div class=side>{}</div>\n",
                prose(&sentence),
                grids.iter().map(table).collect::<String>()
            );
        }
        part.extend(super::coverage_plot::plot(contender));
        for section in super::details::sections(contender, scores, usize::MAX, 2000) {
            part += &format!("<p>{}</p>\n{}", prose(&section.sentence), table(&section.grid));
        }
        if contender.failed > 0 {
            let lines = contender
                .failures
                .iter()
                .map(|mark| vec![mark.row.to_string(), mark.error.clone().unwrap_or_default()]);
            part +=
                &format!("<details><summary>{} failed, counted as wrong</summary>\n", counted(contender.failed, "row"));
            part += &(table(&Grid::new(&["Row", "Error"], 2, lines)) + "</details>\n");
        }
        if !part.is_empty() {
            body += &format!("<h2>{}</h2>\n{part}", encode_text(&contender.name));
        }
    }
    if scores.disputed > 0 {
        body += &disputes(scores);
    }
    whole_page(&title, &body)
}

/// Both are HTML.
pub(super) fn whole_page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
        <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
        <title>{title}</title>\n<style>\n{}</style>\n<main>\n{body}</main>\n</html>\n",
        include_str!("page.css"),
    )
}
