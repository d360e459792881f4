//! `swarm test`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use console::style;
use similar::{ChangeTag, TextDiff};
use swarm_brain::{Output, Tested, Tester};

use crate::print::{aside, counted, tame};
use crate::refusal::{Exit, FAILED, Refusal, USAGE};
use crate::runtime::runtime;
use crate::{examples, setup};

/// The lines that are shown on either side of a difference.
const LINES_AROUND: usize = 3;
const WORDS_IN_A_NAME: usize = 5;

enum Test {
    File(PathBuf),
    BuiltIn(&'static Path, &'static str),
}

pub fn test(brain: &Path) -> Exit {
    let runtime = runtime()?;
    let tester = Tester::new(brain, &setup::loader());
    let tests = tests_of(brain)?;
    let mut out = io::stdout().lock();
    let mut failed = 0;
    let mut mistakes = Vec::new();
    for test in &tests {
        let (path, tested) = match test {
            Test::File(path) => (path.as_path(), runtime.block_on(tester.run_file(path))),
            Test::BuiltIn(path, yaml) => (*path, runtime.block_on(tester.run_text(yaml, path))),
        };
        let tested = match tested {
            Ok(tested) => tested,
            Err(error) => {
                failed += 1;
                // A mistake in the brain is one in each of its tests.
                if !mistakes.contains(&error.to_string()) {
                    mistakes.push(error.to_string());
                    Refusal::from(error).report();
                }
                continue;
            }
        };
        let verdict = if tested.has_passed() { style("ok    ").green() } else { style("FAILED").red().bold() };
        writeln!(out, "{verdict} {}", tame(&path.display().to_string()))?;
        if !tested.has_passed() {
            failed += 1;
            explain(&mut out, &tested)?;
        }
    }
    aside(format_args!("{} of {} passed", tests.len() - failed, counted(tests.len(), "test")));
    Ok(match failed {
        0 => 0,
        _ if mistakes.is_empty() => FAILED,
        _ => USAGE,
    })
}

pub fn record(brain: &Path, run: &str) -> Exit {
    let folder = folder_of_tests(brain).ok_or_else(|| {
        Refusal::usage(format!("there is no brain at {}", brain.display()), "`swarm new` copies a built-in one")
    })?;
    let history = setup::history()?;
    let run = history.find(run)?;
    let yaml = runtime()?.block_on(Tester::new(brain, &setup::loader()).record(&history, &run))?;
    let path = free_name(&folder, &run.task);
    std::fs::create_dir_all(&folder).and_then(|()| Output::replace_file(&path, yaml.as_bytes())).map_err(|error| {
        Refusal::failure(format!("{} cannot be written: {error}", path.display()), "make its folder writable")
    })?;
    aside(format_args!(
        "Wrote {}. It holds the run's task and replies, so read it before you share it.",
        path.display()
    ));
    Ok(0)
}

/// None unless the brain is on disk.
fn folder_of_tests(brain: &Path) -> Option<PathBuf> {
    let holds_a_brain = ["brain.yaml", "brain.yml"].iter().any(|file| brain.join(file).exists());
    let folder = if brain.is_file() { brain.parent() } else { holds_a_brain.then_some(brain) };
    folder.map(|folder| folder.join("tests"))
}

fn tests_of(brain: &Path) -> Result<Vec<Test>, Refusal> {
    let tests: Vec<Test> = match (folder_of_tests(brain), brain.to_str().and_then(examples::find)) {
        (Some(folder), _) => {
            let is_a_test = |path: &PathBuf| {
                let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                let ending = path.extension().unwrap_or_default();
                !is_hidden && (ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"))
            };
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(is_a_test).collect();
            paths.sort();
            paths.into_iter().map(Test::File).collect()
        }
        (None, Some(example)) => example.tests().into_iter().map(|(path, yaml)| Test::BuiltIn(path, yaml)).collect(),
        (None, None) => {
            let hint = format!("give a folder, a YAML file, or {}", examples::names());
            return Err(Refusal::usage(format!("there is no brain `{}`", brain.display()), hint));
        }
    };
    if tests.is_empty() {
        let hint =
            format!("write one as tests/NAME.yaml, or record one with `swarm test {} --record last`", brain.display());
        return Err(Refusal::usage(format!("{} has no tests", brain.display()), hint));
    }
    Ok(tests)
}

fn explain(out: &mut impl Write, tested: &Tested) -> io::Result<()> {
    let thought = &tested.thought;
    for skipped in &thought.skipped {
        writeln!(out, "  layer `{}` failed on task {}: {}", skipped.layer, skipped.path, tame(&skipped.error))?;
    }
    if let Some(problem) = &thought.error {
        writeln!(out, "  {}", tame(&problem.to_string()))?;
        return problem.hint().map_or(Ok(()), |hint| writeln!(out, "  next: {}", tame(hint)));
    }
    if tested.expected.len() != thought.results.len() {
        writeln!(out, "  expected {}, and got {}", counted(tested.expected.len(), "result"), thought.results.len())?;
    }
    let [expected, got] = [&tested.expected, &thought.results].map(|results| as_lines(results));
    writeln!(out, "  {}  {}", style("- expected").red(), style("+ got").green())?;
    let difference = TextDiff::from_lines(&expected, &got);
    for stretch in difference.unified_diff().context_radius(LINES_AROUND).iter_hunks() {
        for change in stretch.iter_changes() {
            let line = format!("{} {}", change.tag(), tame(change.value().trim_end_matches('\n')));
            match change.tag() {
                ChangeTag::Equal => writeln!(out, "  {line}")?,
                ChangeTag::Delete => writeln!(out, "  {}", style(line).red())?,
                ChangeTag::Insert => writeln!(out, "  {}", style(line).green())?,
            }
        }
    }
    Ok(())
}

/// An object gets a line for each field, so that the one which differs stands out.
fn as_lines(results: &[String]) -> String {
    let spread = |result: &String| match serde_json::from_str::<serde_json::Value>(result) {
        Ok(mut json) if json.is_object() => {
            json.sort_all_objects();
            format!("{json:#}\n")
        }
        _ => format!("{}\n", result.trim()),
    };
    results.iter().map(spread).collect::<Vec<_>>().join("\n")
}

/// Named after the start of the task.
fn free_name(folder: &Path, task: &str) -> PathBuf {
    let words = task.split(|letter: char| !letter.is_alphanumeric()).filter(|word| (1..=30).contains(&word.len()));
    let name = words.take(WORDS_IN_A_NAME).collect::<Vec<_>>().join("-").to_lowercase();
    let name = if name.is_empty() { "recorded".into() } else { name };
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    let mut paths = [name.clone()].into_iter().chain(numbered).map(|name| folder.join(name + ".yaml"));
    paths.find(|path| !path.exists()).unwrap_or_default()
}
