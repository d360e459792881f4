//! Reads a person's rulings from a batch's output, or from a copy of it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::output::{ID, LineId, PROPOSED, RESULT, RULING, edited_text, is_cut, may_be_respelt};
use crate::paths::ending_of;
use crate::table::{Dialect, LARGEST_OUTPUT};
use crate::text::{excerpt, same_name};
use crate::{Journal, Problem, ProblemKind, Question, Ruling, Table, TableRow};

const MOST_MISTAKES_LISTED: usize = 10;

/// The questions of one run.
struct Asked<'a> {
    run: &'a str,
    /// By their ids, each with whether it still waits.
    questions: HashMap<String, (Question, bool)>,
    /// Whether the file is one in which a spreadsheet leaves a text as it is.
    keeps_texts: bool,
    /// Whether an edit need not fit its form.
    is_forced: bool,
}

struct Line<'a> {
    id: &'a str,
    proposed: &'a str,
    ruling: &'a str,
    result: &'a str,
}

/// All the rulings in the file, or else all that is wrong with them.
pub(crate) fn read(file: &Path, journal: &Journal, is_forced: bool) -> Result<Vec<(Question, Ruling)>, Problem> {
    let asked = Asked {
        run: journal.id(),
        questions: journal.questions()?.into_iter().map(|asked| (asked.0.id.clone(), asked)).collect(),
        keeps_texts: !matches!(&*ending_of(file), "csv" | "tsv" | "tab"),
        is_forced,
    };
    let advise = |problem: Problem| match problem.kind {
        ProblemKind::UnknownColumn { .. } => {
            refusal(problem.message, "give the output of a batch that has waiting rows")
        }
        ProblemKind::WrongEncoding => refusal(problem.message, "save it again, as \"CSV UTF-8\" or as a workbook"),
        _ if file.is_file() => problem.with_hint("give the output of a batch that has waiting rows"),
        _ => problem,
    };
    let dialect = Dialect { largest: LARGEST_OUTPUT, ..Dialect::default() };
    let table = Table::open_as(file, Some(ID), dialect).map_err(advise)?;
    let id = own_column(&table, ID).map_err(advise)?;
    let proposed = own_column(&table, PROPOSED).map_err(advise)?;
    let ruling = own_column(&table, RULING).map_err(advise)?;
    let result = own_column(&table, RESULT).ok();

    let mut rulings = BTreeMap::<&str, (&Question, Ruling)>::new();
    let mut mistakes = Vec::new();
    table.read(|TableRow { number, cells }| {
        let line = Line {
            id: cells[id].trim(),
            proposed: &cells[proposed],
            ruling: cells[ruling].trim(),
            result: result.map_or("", |column| cells[column].trim()),
        };
        let ruled = line.ruling_among(&asked).and_then(|ruled| {
            let Some((question, ruling)) = ruled else { return Ok(()) };
            match rulings.insert(&question.id, (question, ruling.clone())) {
                Some((_, earlier)) if earlier != ruling => wrong("a row above rules otherwise on the same result"),
                _ => Ok(()),
            }
        });
        let id = if line.id.is_empty() { String::new() } else { format!(" ({})", excerpt(line.id, 40)) };
        mistakes.extend(ruled.err().map(|why| why.about(format_args!("row {number}{id}"))));
        true
    })?;
    if !mistakes.is_empty() {
        return Err(all_of(mistakes, file));
    }
    if rulings.is_empty() {
        let hint = "change `proposed`, or write approve or reject under `ruling`, and save the file";
        return Err(refusal(format!("{} holds no ruling", file.display()), hint));
    }
    Ok(rulings.into_values().map(|(question, ruling)| (question.clone(), ruling)).collect())
}

fn all_of(mistakes: Vec<Problem>, file: &Path) -> Problem {
    let has_a_misfit = mistakes.iter().any(|mistake| mistake.kind == ProblemKind::Misfit);
    let more = mistakes.len().saturating_sub(MOST_MISTAKES_LISTED);
    let mut lines: Vec<String> = mistakes.into_iter().take(MOST_MISTAKES_LISTED).map(String::from).collect();
    lines.extend((more > 0).then(|| format!("and {more} more")));
    Problem::of_kind(
        if has_a_misfit { ProblemKind::Misfit } else { ProblemKind::WrongRuling },
        format!("no ruling of {} was applied:\n  {}", file.display(), lines.join("\n  ")),
        "correct or delete those rows, of which row 1 is the first below the header",
    )
}

/// What is wrong with one row.
fn wrong<T>(why: impl Into<String>) -> Result<T, Problem> {
    Err(refusal(why.into(), ""))
}

fn refusal(message: String, hint: &str) -> Problem {
    Problem::of_kind(ProblemKind::WrongRuling, message, hint)
}

/// Ours gets `swarm_` before its name for each column of the input or of the results that has that name.
fn own_column(table: &Table, name: &str) -> Result<usize, Problem> {
    let with_prefixes = |(index, column): (usize, &String)| {
        let lower = column.trim().to_lowercase().replace([' ', '-'], "_");
        let bare = lower.trim_start_matches("swarm_");
        same_name(bare, name.trim_start_matches("swarm_")).then_some((lower.len() - bare.len(), index))
    };
    let candidates = table.columns().iter().enumerate().filter_map(with_prefixes);
    candidates.max().map_or_else(|| table.column(name), |(_, index)| Ok(index))
}

impl Line<'_> {
    /// None if the person has left it alone.
    fn ruling_among<'q>(&self, asked: &'q Asked<'_>) -> Result<Option<(&'q Question, Ruling)>, Problem> {
        let id = LineId::parse(self.id);
        if let Some(foreign) = id.filter(|id| id.run != asked.run) {
            return wrong(format!("it belongs to run {}, and this is run {}", excerpt(foreign.run, 20), asked.run));
        }
        let Some(question_id) = id.and_then(|id| id.question()) else {
            let is_untouched = self.ruling.is_empty() && self.proposed.trim().is_empty();
            return if is_untouched { Ok(None) } else { wrong("it is no row that waits") };
        };
        let Some((question, is_waiting)) = asked.questions.get(question_id) else {
            return wrong("it no longer waits, since its task or the brain has changed");
        };
        if !self.result.is_empty() && edited_text(self.result, self.proposed).is_some() {
            return wrong(format!(
                "`{}` stands under `result`; a correction goes under `proposed`",
                excerpt(self.result, 40)
            ));
        }
        let edit = edited_text(&question.result, self.proposed);
        let ruling = match (self.ruling.to_lowercase().as_str(), edit) {
            ("", None) => return Ok(None),
            _ if !is_waiting => return wrong("it no longer waits, since it has been ruled on"),
            ("reject" | "rejected", _) => Ruling::Reject,
            (ruling @ ("" | "approve" | "approved"), Some(text)) => {
                refuse_a_respelling(&text, question, !ruling.is_empty(), asked)?;
                edit_to(text, question, asked.is_forced)?
            }
            ("approve" | "approved", None) => Ruling::Approve,
            _ => {
                return wrong(format!("`{}` is no ruling; write approve, reject or nothing", excerpt(self.ruling, 40)));
            }
        };
        question.admits(&ruling)?;
        Ok(Some((question, ruling)))
    }
}

/// Nobody may have looked at a row whose date or number a spreadsheet has saved in its own way.
fn refuse_a_respelling(text: &str, question: &Question, is_approved: bool, asked: &Asked<'_>) -> Result<(), Problem> {
    if asked.keeps_texts || is_approved || !may_be_respelt(&question.result) || !may_be_respelt(text) {
        return Ok(());
    }
    wrong(format!(
        "`{}` has become `{}`, as a spreadsheet may do by itself; write approve beside the value that is right",
        excerpt(&question.result, 40),
        excerpt(text, 40)
    ))
}

fn edit_to(text: String, question: &Question, is_forced: bool) -> Result<Ruling, Problem> {
    if text.is_empty() {
        return wrong("`proposed` is empty; to drop the result, write reject under `ruling`");
    }
    if is_cut(&text) && question.result.len() > text.len() {
        return wrong("its result is too long for a workbook's cell, and can be edited only in a .csv output");
    }
    match question.fitted(&text) {
        Ok(fitted) => Ok(Ruling::Edit(fitted)),
        Err(_) if is_forced => Ok(Ruling::Force(text)),
        Err(why) => Err(Problem::of_kind(ProblemKind::Misfit, why, "")),
    }
}
