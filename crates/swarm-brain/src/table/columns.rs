//! Finds a column by its name.

use crate::Problem;
use crate::text::{listing, nearest, same_name};

pub(super) const DEFAULT_COLUMN: &str = "task";

pub(super) fn task_index(columns: &[String], asked: Option<&str>) -> Result<usize, Problem> {
    let wanted = asked.unwrap_or(DEFAULT_COLUMN);
    let those =
        |fits: &dyn Fn(&str) -> bool| (0..columns.len()).filter(|index| fits(&columns[*index])).collect::<Vec<_>>();
    let (exact, alike, named) =
        (those(&|name| name == wanted), those(&|name| same_name(name, wanted)), those(&|name| !name.is_empty()));
    match (&exact[..], &alike[..], &named[..], asked) {
        ([only], ..) | (_, [only], ..) | (_, [], [only], None) => Ok(*only),
        (_, [], ..) => {
            let names = named.iter().map(|index| columns[*index].as_str());
            let guess = nearest(wanted, names.clone()).unwrap_or("COLUMN");
            let message = format!("there is no column `{wanted}`; the columns are {}", listing(names));
            Err(Problem::new(message, format!("name the one that holds the tasks, as in `--task \"{guess}\"`")))
        }
        _ => Err(Problem::new(format!("{} columns are named `{wanted}`", alike.len()), "rename all but one")),
    }
}
