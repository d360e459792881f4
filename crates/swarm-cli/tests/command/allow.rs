//! What a task, a reply or a script may choose to touch.

use std::os::unix::fs::symlink;

use swarm_standin::{Act, Standin};

use crate::support::*;

fn desk(yaml: &str) -> Desk {
    let desk = Desk::new()
        .file("b/brain.yaml", yaml)
        .file("b/models.yaml", "")
        .file("open/a.txt", "open")
        .file("open2/secret.txt", "secret");
    symlink("../open2", desk.path("open/link")).unwrap();
    symlink("../open2/new.txt", desk.path("open/dangling")).unwrap();
    desk
}

/// A desk for each way to read the file that the task names. Each brain may read the folder `open`.
fn readers() -> [Desk; 4] {
    let head = r#"
Allow: {Read: ../open}
Lua: function own(path) return swarm.read(path) end
Layers:
"#;
    let layers = [
        "  - Research: {File: '%%TASK%%'}",
        "  - ChangeTaskFns: read",
        "  - ChangeTaskFns: own",
        r#"
  - ResultToTasksFns: files
  - ChangeTaskFns: read
"#,
    ];
    layers.map(|layers| desk(&format!("{head}{layers}")))
}

#[test]
fn reading_stays_within_allow() {
    for desk in readers() {
        assert_eq!(desk.pipe(&["run", "b"], "open/a.txt").ok(), "open\n");
        for path in [
            "open2/secret.txt",
            "open/../open2/secret.txt",
            "open/link/secret.txt",
            "open/no/../link/secret.txt",
            "open/**",
            "open*/*",
        ] {
            let ran = desk.pipe(&["run", "b"], path).ends(1, &["outside `Allow.Read`", "--allow-read"]);
            assert_eq!(ran.out, "", "{path}");
        }
    }
}

#[test]
fn a_refused_read_can_be_allowed_on_resuming() {
    for desk in readers() {
        desk.pipe(&["run", "b"], "open/link/secret.txt").ends(1, &[]);
        assert_eq!(desk.swarm(&["resume", "last", "--allow-read", "open2"]).ok(), "secret\n");
    }
}

#[test]
fn no_rule_lets_a_task_read_swarms_own_files() {
    for desk in readers() {
        for own in ["b/models.yaml", "b/brain.yaml", "home/history.db"] {
            desk.swarm(&["run", "b", own, "--allow-read", "."]).ends(1, &["no task or script may read"]);
        }
    }
}

#[test]
fn a_path_needs_no_rule_on_the_command_line_but_does_from_a_pipe() {
    let yaml = r#"
Layers:
  - ResultToTasksFns: files
  - ChangeTaskFns: read
"#;
    let desk = desk(yaml);
    for task in ["open2", "open2/*.txt", "open2/secret.txt"] {
        assert_eq!(desk.swarm(&["run", "b", task]).ok(), "secret\n");
        desk.pipe(&["run", "b"], task).ends(1, &["Allow.Read"]);
    }
}

#[test]
fn a_folder_that_the_brain_spells_out_needs_no_rule() {
    let desk = desk("").file("spelled.yaml", "Layers: [{Research: {File: 'open/%%TASK%%'}}]");
    assert_eq!(desk.pipe(&["run", "spelled.yaml"], "a.txt").ok(), "open\n");
    desk.pipe(&["run", "spelled.yaml"], "../open2/secret.txt").ends(1, &["Allow.Read"]);
}

#[test]
fn a_path_in_a_var_needs_no_rule_from_a_flag_but_does_from_a_column() {
    let yaml = r#"
Vars: {file: open/a.txt}
Layers:
  - Research: {File: '%%file%%'}
"#;
    let desk = desk("").file("column.yaml", yaml).file("rows.csv", "task,file\nx,open2/secret.txt\ny,\n");
    assert_eq!(desk.swarm(&["run", "column.yaml", "x", "--var", "file=open2/secret.txt"]).ok(), "secret\n");
    let rows = desk.swarm(&["batch", "column.yaml", "rows.csv"]).ends(1, &["Allow.Read"]).json_lines();
    assert_eq!(rows[0]["status"], "failed", "{rows:?}");
    assert_eq!(rows[1]["results"][0], "open", "{rows:?}");
}

const WRITE_BELOW_OPEN: &str = "Layers: [{Publish: {File: 'open/%%TASK%%'}}]";

#[test]
fn writing_stays_below_the_spelled_folder() {
    let desk = desk(WRITE_BELOW_OPEN);
    desk.swarm(&["run", "b", "deep/er.md"]).ends(0, &["published open/deep/er.md"]);
    assert_eq!(desk.read("open/deep/er.md"), "deep/er.md");
    for task in ["../open2/new.txt", "link/new.txt", "dangling", "no/../link/new.txt"] {
        desk.swarm(&["run", "b", task]).ends(1, &["outside `Allow.Write`", "Allow: {Write: [", "--allow-write"]);
    }
    assert!(!desk.path("open2/new.txt").exists());
}

#[test]
fn writing_to_the_current_folder_needs_a_rule() {
    let desk = desk("").file("bare.yaml", "Layers: [{Publish: {File: './%%TASK%%'}}]");
    desk.swarm(&["run", "bare.yaml", "new.txt"]).ends(1, &["Allow.Write"]);
    desk.swarm(&["resume", "last", "--allow-write", "."]).ok();
}

#[test]
fn no_rule_lets_a_task_write_swarms_own_files() {
    let desk = desk(WRITE_BELOW_OPEN);
    for own in ["../b/lua/trim.lua", "../b/models.yml", "../home/models.yaml"] {
        desk.swarm(&["run", "b", own, "--allow-write", "."]).ends(1, &["no task or script may write"]);
    }
}

#[test]
fn a_private_address_must_be_named_however_it_is_reached() {
    let inner = Standin::start(|_| Act::page("text/plain", "inner"));
    let target = inner.url();
    let outer = Standin::start(move |_| Act::redirect(307, &target));
    let desk = desk("Lua: 'function get(url) return swarm.fetch(url) end'\nLayers: [{ChangeTaskFns: get}]");
    let fetch = |url: &str, rule: &str| desk.pipe(&["run", "b", "--allow-net", rule], url);
    let spelled = |host| inner.url().replace("127.0.0.1", host);
    for url in ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"].map(spelled) {
        fetch(&url, "*").ends(1, &["not a public address", "--allow-net"]);
    }
    fetch(&inner.url(), "example.com").ends(1, &["outside `Allow.Net`"]);
    fetch(&outer.url(), &outer.url()).ends(1, &["redirects", "outside `Allow.Net`"]);
    desk.swarm(&["run", "b", &outer.url()]).ends(1, &["redirects", "outside `Allow.Net`"]);
    assert_eq!(inner.count(), 0);
    assert_eq!(fetch(&outer.url(), "127.0.0.1").ok(), "inner\n");
    fetch("x", "a/b").ends(2, &["--allow-net", "no rule"]);
}

const MAIL_TO_THE_TASK: &str = r#"
Allow: {Mail: '@Example.com'}
Layers:
  - Publish:
      Email: {To: '%%TASK%%', Subject: "a\r\nBcc: x@y.org"}
"#;

/// The mails in the folder `out`, which need not exist.
fn drafts(desk: &Desk) -> Vec<String> {
    let Ok(files) = desk.path("out").read_dir() else { return Vec::new() };
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_recipient_from_a_task_must_be_allowed() {
    let desk = desk(MAIL_TO_THE_TASK);
    for to in ["a@other.com", "a@notexample.com", "a@example.com.other.com", "a%other.com@example.com"] {
        desk.swarm(&["run", "b", to]).ends(1, &["outside `Allow.Mail`", "Allow: {Mail:"]);
    }
    assert!(drafts(&desk).is_empty());
}

#[test]
fn a_recipient_from_a_task_must_be_one_address() {
    let desk = desk(MAIL_TO_THE_TASK);
    for to in ["a@example.com\nBcc: x@y.org", "a@example.com, x@y.org"] {
        desk.swarm(&["run", "b", to]).ends(1, &["not one mail address"]);
    }
    assert!(drafts(&desk).is_empty());
}

#[test]
fn an_allowed_recipient_gets_a_draft_to_which_the_subject_adds_no_header() {
    let desk = desk(MAIL_TO_THE_TASK);
    desk.swarm(&["run", "b", "Team <a@example.COM>"]).ends(0, &[".eml"]);
    let drafts = drafts(&desk);
    assert_eq!(drafts.len(), 1, "{drafts:?}");
    assert_has(&drafts[0], &["\r\nTo: Team <a@example.COM>"]);
    assert!(!drafts[0].contains("\nBcc"), "{drafts:?}");
}

#[test]
fn check_lists_what_a_brain_may_touch_without_its_credentials() {
    let yaml = "
Allow: {Net: '*.example.org'}
Tools: {files: {Command: [server, '${TOKEN}']}}
Mail: {Host: mail.example.com, From: a@example.com, User: a, Password: '${TOKEN}'}
Layers:
  - Research: [{File: 'docs/*.md'}]
    NeuronModels: ollama/m
    Tools: files.read
    Publish: [{File: out/a.md}, {Webhook: 'https://example.com/${TOKEN}'}, {Email: {To: b@example.com}}]";
    let desk = desk(yaml).env("TOKEN", "hush-hush-hush");
    let out = desk.swarm(&["check", "b"]).ok();
    assert_has(
        &out,
        &[
            "read     docs/*.md",
            "write    out/a.md",
            "https://example.com (a webhook)",
            "*.example.org",
            "mail     b@example.com",
            "server ${TOKEN} (read)",
        ],
    );
    assert!(!out.contains("hush"));
    let desk = desk.file("inner/brain.yaml", "Layers: [{ChangeTaskFns: trim}]");
    let desk = desk.file("home/models.yaml", "- {API: Brain, Model: ../inner, Aliases: [nested]}");
    desk.swarm(&["check", "b", "--model", "nested"]).ends(2, &["brain.yaml:8", "calls no tools"]);
}

#[test]
fn a_linked_folder_does_not_lead_to_the_brains_own_files() {
    let desk = desk("Layers: [{Research: {File: ../docs}}]").file("docs/a.md", "plain").file("b/notes.md", "noted");
    symlink("../b", desk.path("docs/project")).unwrap();
    assert_eq!(
        desk.swarm(&["run", "b", "x"]).ok(),
        "Source: ../docs/a.md\nplain\n\nSource: ../docs/project/notes.md\nnoted\n"
    );
    desk.swarm(&["batch", "b", "docs"]).ends(1, &["docs/project/brain.yaml belongs to the brain"]);
}

#[test]
fn a_path_is_relative_to_the_brain_only_if_the_script_spells_it() {
    let yaml = r#"
Allow: {Read: ..}
Lua: |
  function both(path) return swarm.read(path) .. swarm.read('open/b.txt') end
Layers:
  - ChangeTaskFns: both
"#;
    let desk = desk(yaml).file("b/open/a.txt", "wrong").file("b/open/b.txt", " own");
    assert_eq!(desk.pipe(&["run", "b"], "open/a.txt").ok(), "open own\n");
}

#[test]
fn a_webhooks_variable_is_kept_from_a_checker() {
    let hook = Standin::start(|_| Act::status(200, ""));
    let desk = desk("Layers: [{QA: {Command: [sh, -c, 'test -z \"$HOOK\"']}, Publish: {Webhook: '${HOOK}'}}]");
    assert_eq!(desk.env("HOOK", &hook.url()).swarm(&["run", "b", "x"]).ok(), "x\n");
}
