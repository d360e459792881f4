//! The tables of one contender: its labels, its fields, its confidences and its wrong rows.

use swarm_brain::eval::{Breakdown, Contender, Mark, Scores};

use super::tables::{Grid, percent};
use crate::print::{counted, one_line};

/// A table, with a sentence on what it shows.
pub struct Section {
    pub sentence: String,
    pub grid: Grid,
}

/// Each table has at most `most` rows, and each text in it at most `width` characters.
pub fn sections(contender: &Contender, scores: &Scores, most: usize, width: usize) -> Vec<Section> {
    let name = &contender.name;
    let confusions = contender.confusions.iter().take(most).map(|confusion| {
        vec![one_line(&confusion.expected, width), one_line(&confusion.given, width), confusion.rows.to_string()]
    });
    let confusions = Section {
        sentence: format!("The commonest confusions of `{name}`:"),
        grid: Grid::new(&["Expected", "Given", "Rows"], 2, confusions),
    };
    let all = [
        Some(breakdowns(&contender.labels, "Label", name, most)),
        Some(confusions),
        Some(breakdowns(&contender.fields, "Field", name, most.max(30))),
        coverage(contender, scores),
        Some(wrong_rows(contender, scores, most, width)),
    ];
    all.into_iter().flatten().filter(|section| section.grid.lines.len() > 1).collect()
}

/// If there is no room for all, the worst are shown.
fn breakdowns(all: &[Breakdown], kind: &str, contender: &str, most: usize) -> Section {
    let mut shown: Vec<&Breakdown> = all.iter().collect();
    let kinds = format!("{}s", kind.to_lowercase());
    let mut sentence = format!("The {kinds} of `{contender}`:");
    if all.len() > most {
        shown.sort_by(|one, other| one.f1.total_cmp(&other.f1));
        shown.truncate(most);
        sentence = format!("The {most} weakest of the {} {kinds} of `{contender}`:", all.len());
    }
    let line = |one: &Breakdown| {
        let counts = [one_line(&one.name, 60), one.expected.to_string(), one.given.to_string()];
        counts.into_iter().chain([one.precision, one.recall, one.f1].map(percent)).collect()
    };
    Section {
        sentence,
        grid: Grid::new(&[kind, "Expected", "Given", "Precision", "Recall", "F1"], 1, shown.into_iter().map(line)),
    }
}

fn coverage(contender: &Contender, scores: &Scores) -> Option<Section> {
    let reliability = contender.reliability.as_ref()?;
    let mut sentence = format!(
        "`{}` was sure of {} ({})",
        contender.name,
        counted(reliability.sure, "row"),
        percent(reliability.sure as f64 / scores.rows as f64)
    );
    if reliability.sure > 0 {
        sentence += &format!(
            ", and {} of those are right",
            percent(reliability.sure_and_right as f64 / reliability.sure as f64)
        );
    }
    if let Some(error) = reliability.calibration_error {
        sentence += &format!(". Its expected calibration error is {error:.3}");
    }
    sentence += ". On these rows, it could take unseen:";
    let lines = contender.coverage.iter().map(|one| {
        vec![
            format!("{:.0}%", 100.0 * one.accuracy),
            percent(one.share),
            one.min.map_or("none".into(), |min| min.to_string()),
        ]
    });
    Some(Section { sentence, grid: Grid::new(&["Right, at least", "Share of rows", "Min"], 0, lines) })
}

fn wrong_rows(contender: &Contender, scores: &Scores, most: usize, width: usize) -> Section {
    let count = scores.rows - contender.right - contender.failed;
    let shown = contender.wrong.len().min(most);
    let which = if count > shown as u64 { format!(", of which these are the first {shown}") } else { String::new() };
    let has_confidence = contender.reliability.is_some();
    let line = |mark: &Mark| {
        let confidence = mark.certainty.and_then(|certainty| certainty.confidence);
        let confidence = has_confidence.then(|| confidence.map(|share| format!("{share:.2}")).unwrap_or_default());
        let texts = [&mark.task, &mark.expected, &mark.result].map(|text| one_line(text, width));
        [mark.row.to_string()].into_iter().chain(texts).chain(confidence).collect()
    };
    let header = &["Row", "Task", "Expected", "Result", "Confidence"][..4 + usize::from(has_confidence)];
    Section {
        sentence: format!("`{}` got {} wrong{which}:", contender.name, counted(count, "row")),
        grid: Grid::new(header, 4, contender.wrong.iter().take(most).map(line)),
    }
}
