//! What the command prints, word for word. `INSTA_UPDATE=always` rewrites the snapshots, for review in the diff.

use swarm_standin::{Act, Standin};

use crate::support::*;

const PLAN: &str = "\
Description: Plans and checks.
Vars: {tone: plain}
Layers:
  - {Name: split, ResultToTasksFns: lines}
  - {Name: ask, Prompt: 'Be %%tone%%:'}
";

const REVIEWED: &str = "Layers: [{Name: ask, Prompt: Draft, Checkpoint: Send it?}]";

/// What changes from run to run.
const MASKS: [(&str, &str); 6] = [
    (r"\b[0-9a-f]{12}\b", "[RUN]"),
    (r"127\.0\.0\.1:\d+", "[HOST]"),
    (r" +\d+\.\d+ s\b", " [TIME]"),
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\dZ)?", "[DATE]"),
    (r#""(wall|model)":[0-9.e-]+"#, r#""$1":[TIME]"#),
    (r"\[TIME\] +", "[TIME] "),
];

/// Runs the commands in turn. The snapshot has each one's exit code and all that it printed.
#[track_caller]
fn check(name: &str, desk: &Desk, commands: &[&[&str]]) {
    let describe = |arguments: &&[&str]| {
        let Ran { code, out, err } = desk.swarm(arguments);
        format!(
            "$ swarm {}\nexit code: {}\n--- stdout\n{out}--- stderr\n{err}",
            arguments.join(" ").replace('\n', "\\n"),
            code.unwrap()
        )
    };
    let folder = desk.path("").canonicalize().unwrap().display().to_string();
    let transcript = commands.iter().map(describe).collect::<Vec<_>>().join("\n").replace(&folder, "[FOLDER]");
    insta::with_settings!({filters => MASKS.to_vec(), omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, transcript);
    });
}

#[test]
fn a_run_prints_its_results() {
    let host = Standin::echo();
    let commands: &[&[&str]] =
        &[&["run", "b", "one\ntwo"], &["run", "b", "one", "--all"], &["run", "b", "one", "--json"]];
    check("run", &Desk::with_brain(PLAN, &host, ""), commands);
}

#[test]
fn past_runs_are_listed_shown_and_deleted() {
    let host = Standin::echo();
    let commands: &[&[&str]] = &[
        &["runs"],
        &["show", "last"],
        &["run", "b", "one"],
        &["runs"],
        &["show", "last"],
        &["show", "zz"],
        &["runs", "--delete", "last"],
    ];
    check("history", &Desk::with_brain(PLAN, &host, ""), commands);
}

#[test]
fn check_draws_a_brain() {
    let host = Standin::echo();
    check("check", &Desk::with_brain(PLAN, &host, ""), &[&["check", "b"]]);
}

#[test]
fn mistakes_show_their_lines() {
    let brain = "\
Layers:
  - Promt: Plan
  - Prompt: |
      Check this:
      %%TSAK%%
    Temperature: hot
    ChangeResultFns: tidy
";
    let desk = Desk::with_brain(brain, &Standin::echo(), "")
        .file("b/lua/tidy.lua", "function tidy(text)\n  return text +\nend\n")
        .file("broken.yaml", "Layers:\n  - Prompt: Say: this\n");
    check("mistakes", &desk, &[&["check", "b"], &["check", "broken.yaml"]]);
}

#[test]
fn warnings_show_their_lines() {
    let desk = Desk::with_brain("Layers:\n  - Prompt: Sum up {task} in a line\n", &Standin::echo(), "");
    check("warnings", &desk, &[&["check", "b"]]);
}

#[test]
fn wrong_flags_are_refused() {
    let commands: &[&[&str]] = &[
        &["run", "nowhere", "x"],
        &["run", "b", " "],
        &["run", "b", "x", "--var", "tune=x"],
        &["run", "b", "x", "--limit", "calls=many"],
    ];
    check("wrong_flags", &Desk::with_brain(PLAN, &Standin::echo(), ""), commands);
}

#[test]
fn a_limit_says_how_to_go_on() {
    let host = Standin::echo();
    let commands: &[&[&str]] = &[&["run", "b", "one", "--limit", "calls=1"], &["resume", "last", "--limit", "calls=2"]];
    check("limit", &Desk::with_brain("Layers: [{Prompt: Draft}, {Prompt: Polish}]", &host, ""), commands);
}

#[test]
fn a_checkpoint_says_how_to_rule() {
    let host = Standin::echo();
    let commands: &[&[&str]] = &[
        &["run", "b", "x", "--no-history"],
        &["run", "b", "x"],
        &["resume", "last", "--approve", "--at", "7"],
        &["resume", "last", "--approve"],
    ];
    check("checkpoint", &Desk::with_brain(REVIEWED, &host, ""), commands);
}

#[test]
fn a_refusing_host_is_named() {
    let host = Standin::start(|_| Act::status(401, r#"{"error": {"message": "wrong key"}}"#));
    check("refusing_host", &Desk::with_brain(PLAN, &host, ""), &[&["run", "b", "x"]]);
}

#[test]
fn a_path_outside_allow_says_how_to_allow_it() {
    let desk = Desk::with_brain("Layers: [{Task: notes.txt}, {Research: {File: '%%TASK%%'}}]", &Standin::echo(), "");
    check("not_allowed", &desk.file("notes.txt", "x"), &[&["run", "b", "x"]]);
}

#[test]
fn a_batch_names_its_column() {
    let host = Standin::echo();
    let desk = Desk::with_brain(PLAN, &host, "").file("rows.csv", "id,tasks\n1,one\n2,\n");
    check(
        "batch",
        &desk,
        &[&["batch", "b", "rows.csv"], &["batch", "b", "rows.csv", "--task", "tasks", "-o", "out.csv"]],
    );
}

#[test]
fn an_evaluation_refuses_wrong_choices() {
    let desk = Desk::with_brain(PLAN, &Standin::echo(), "").file("rows.csv", "task,answer\none,1\n");
    let commands: &[&[&str]] = &[
        &["eval", "b", "rows.csv", "--expect", "label"],
        &["eval", "b", "rows.csv", "--expect", "answer", "--skip", "1"],
        &["eval", "b", "rows.csv", "--expect", "answer", "--task", "answer"],
        &["eval", "b", "rows.csv", "--expect", "answer", "--against", "b", "--against-prompt", "Say"],
    ];
    check("evaluation", &desk, commands);
}
