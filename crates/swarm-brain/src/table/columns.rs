//! Finds a column by its name.

use crate::template::{Slot, Template};
use crate::text::{listing, nearest, same_name};
use crate::{Problem, ProblemKind};

pub(super) const DEFAULT_COLUMN: &str = "task";

pub(super) fn task_index(columns: &[String], asked: Option<&str>) -> Result<usize, Problem> {
    let wanted = asked.unwrap_or(DEFAULT_COLUMN);
    let those =
        |fits: &dyn Fn(&str) -> bool| (0..columns.len()).filter(|index| fits(&columns[*index])).collect::<Vec<_>>();
    let exact = those(&|name| name == wanted);
    let alike = those(&|name| same_name(name, wanted));
    let named = those(&|name| !name.is_empty());
    match (&exact[..], &alike[..], &named[..], asked) {
        ([only], ..) | (_, [only], ..) | (_, [], [only], None) => Ok(*only),
        (_, [], ..) => {
            let names = named.iter().map(|index| columns[*index].as_str());
            let kind = ProblemKind::UnknownColumn { nearest: nearest(wanted, names.clone()).map(String::from) };
            let message = format!("there is no column `{wanted}`; the columns are {}", listing(names));
            Err(Problem::of_kind(kind, message, "name the one that holds the tasks"))
        }
        _ => Err(Problem::new(format!("{} columns are named `{wanted}`", alike.len()), "rename all but one")),
    }
}

/// A template over a table's columns, each of which is a [`Slot::Var`].
pub(crate) fn template_over(source: &str, columns: &[String]) -> Result<Template, Problem> {
    let names: Vec<_> = columns.iter().map(|name| (name.clone(), Ok(Slot::Var(name.clone())))).collect();
    let (template, unknown) = Template::parse(source, &names);
    let columns = listing(columns.iter().map(String::as_str));
    // A column's name may have spaces, with which it would not be taken for a placeholder that is misspelt.
    let is_known = |name: &&str| names.iter().any(|(known, _)| same_name(known, name));
    let misspelt = Template::names_in(source).find(|name| !is_known(name) && name.trim() == *name);
    let misspelt = misspelt.filter(|_| !source.contains("%%%")).map(|name| format!("unknown placeholder `%%{name}%%`"));
    match unknown.into_iter().next().map(|unknown| unknown.message).or(misspelt) {
        Some(message) => Err(Problem::new(message, format!("the columns are {columns}"))),
        None => Ok(template),
    }
}
