//! The history's file: shared, full, damaged, and from other versions.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use swarm_standin::{Act, Standin};

use crate::served::{ASK, Served};
use crate::support::*;

#[test]
fn eight_processes_share_one_new_store() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    let all: Vec<_> = (0..8).map(|_| desk.start(&["run", "b"], &numbers(200))).collect();
    all.into_iter().for_each(|running| assert_eq!(running.wait().ok(), echoed(200)));
    assert_eq!(desk.swarm(&["runs"]).ok().matches(" done ").count(), 8);
    for private in ["home", "home/history.db"] {
        assert_eq!(desk.path(private).metadata().unwrap().permissions().mode() & 0o077, 0, "{private}");
    }
}

#[test]
fn a_run_has_one_owner() {
    let host = Standin::start(|_| Act::Stall(String::new()));
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "");
    let running = desk.start(&["run", "b", "x"], "");
    host.wait_for(1);
    desk.swarm(&["resume", "last"]).ends(1, &["another process"]);
    desk.swarm(&["runs", "--delete", "last"]).ends(1, &["another process"]);
    assert_eq!(desk.swarm(&["runs", "--json"]).json()[0]["status"], "running");
    running.kill();
    assert_eq!(desk.swarm(&["runs", "--json"]).json()[0]["status"], "interrupted");
}

/// A limit on the size of files stands in for the disk.
#[test]
fn a_run_that_a_full_disk_stopped_resumes_with_nothing_lost() {
    let host = Standin::echo();
    let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "Concurrency: 2");
    let mut cramped = desk.program("sh");
    cramped.args(["-c", "trap '' XFSZ; ulimit -f 1000; exec \"$0\" run b", env!("CARGO_BIN_EXE_swarm")]);
    Running::start(&mut cramped, &numbers(500)).wait().ends(1, &["history.db", "swarm resume"]);
    assert!((3..500).contains(&host.count()));
    assert_eq!(desk.swarm(&["resume", "last"]).ok(), echoed(500));
    assert!(host.count() <= 504, "{} calls", host.count());
}

#[test]
fn a_newer_or_damaged_store_is_refused_untouched() {
    let host = Standin::echo();
    let mut newer = std::fs::read(fixture("history-v1.db")).unwrap();
    // SQLite keeps `user_version` in bytes 60 to 63.
    newer[63] = 99;
    for (contents, why) in [(newer, "newer version"), (b"not a database, whatever its name".repeat(200), "damaged")] {
        let desk = Desk::with_brain(SPLIT_THEN_ASK, &host, "").file("home/history.db", &contents);
        desk.swarm(&["run", "b", "x"]).ends(1, &["history.db", why]);
        assert_eq!(std::fs::read(desk.path("home/history.db")).unwrap(), contents);
    }
    assert_eq!(host.count(), 0);
}

#[test]
fn a_home_that_is_a_file_brings_advice_to_run_without_history() {
    let host = Standin::echo();
    Desk::with_brain(SPLIT_THEN_ASK, &host, "")
        .file("home", "a file")
        .swarm(&["run", "b", "x"])
        .ends(1, &["home", "--no-history"]);
    assert_eq!(host.count(), 0);
}

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/store/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The fixture's run has every kind of effect, and waits at its checkpoint. Its folder is stored as `.`.
#[test]
fn a_run_in_a_store_of_each_format_resumes_without_a_call() {
    for store in ["history-v1.db", "history-v2.db"] {
        let host = Standin::echo();
        let copy = |desk: Desk, (from, to): (&str, &str)| desk.file(to, std::fs::read(fixture(from)).unwrap());
        let files = [(store, "home/history.db"), ("brain.yaml", "b/brain.yaml")];
        let desk = files.into_iter().fold(Desk::with_brain("", &host, ""), copy);
        let stored = desk.swarm(&["show", "last", "--json"]).json();
        assert_eq!(stored["status"], "waiting");
        assert_eq!(stored["usage"]["calls"], 11);
        let waiting = &stored["signals"].as_array().unwrap().last().unwrap()["result"];
        assert_eq!(
            desk.swarm(&["resume", "last", "--approve", "--json"]).ends(0, &[]).json()["results"],
            json!([waiting])
        );
        assert_eq!(host.count(), 0);
    }
}

#[test]
fn a_run_with_long_texts_in_a_store_of_format_3_resumes_without_a_call() {
    let host = Standin::echo();
    let desk = Desk::with_brain("Layers: [{Prompt: Count, Checkpoint: true}]", &host, "")
        .file("home/history.db", std::fs::read(fixture("history-v3.db")).unwrap());
    assert_eq!(desk.swarm(&["resume", "last", "--approve"]).ok(), format!("<Count {}>\n", numbers(2000)));
    assert_eq!(host.count(), 0);
}

/// The output has a note, and a ruling that has not been applied. The row that is done has left the input since.
#[test]
fn an_output_that_was_updated_with_format_4_goes_on() {
    let copy = |desk: Desk, name: &str, to: &str| desk.file(to, std::fs::read(fixture(name)).unwrap());
    let desk = copy(Desk::new(), "history-v4.db", "home/history.db");
    let desk = copy(desk, "updated-v4.csv", "out.csv")
        .file("b.yaml", "Layers: [{ChangeTaskFns: trim, Checkpoint: true}]")
        .file("in.csv", "id,task\n2,second\n");
    let place = desk.path("out.csv").canonicalize().unwrap().display().to_string();
    let history = rusqlite::Connection::open(desk.path("home/history.db")).unwrap();
    history.execute("UPDATE outputs SET path = ?", [place]).unwrap();

    let before = desk.read("out.csv");
    desk.swarm(&["batch", "b.yaml", "in.csv", "-o", "out.csv", "--update"]).ends(0, &["Nothing is new"]);
    assert_eq!(desk.read("out.csv"), before);
    desk.swarm(&["resume", "last", "--rulings", "out.csv"]).ok();
    let sheet = crate::sheets::Sheet::read(&desk, "out.csv");
    assert_eq!([sheet.column("result"), sheet.column("note")], [["first", "edited"], ["seen", ""]]);
}

/// A limit on the size of files stops the migration at each page of its log in turn, as a kill or as a full disk.
#[test]
fn a_migration_that_is_cut_short_leaves_the_history_whole() {
    for store in ["history-v1.db", "history-v2.db", "history-v3.db"] {
        let new_desk = || Desk::new().file("home/history.db", std::fs::read(fixture(store)).unwrap());
        let whole = new_desk().swarm(&["show", "last", "--json"]).ok();
        for at_the_limit in ["", "trap '' XFSZ;"] {
            let mut cut_short = 0;
            for blocks in (0..160).step_by(8) {
                let desk = new_desk();
                let script = format!("ulimit -c 0; {at_the_limit} ulimit -f {blocks}; exec \"$0\" runs");
                let mut cramped = desk.program("sh");
                let ran = Running::start(cramped.args(["-c", &script, env!("CARGO_BIN_EXE_swarm")]), "").wait();
                cut_short += usize::from(ran.code != Some(0));
                assert_eq!(desk.swarm(&["show", "last", "--json"]).ok(), whole, "{store}: {script}");
            }
            assert!(cut_short > 0, "{store}: no migration was cut short");
        }
    }
}

/// Opens the history as any other program would, counts its runs, and closes it.
fn runs_seen_by_another_program(desk: &Desk) -> i64 {
    let db = rusqlite::Connection::open(desk.path("home/history.db")).unwrap();
    db.query_row("SELECT count(*) FROM runs", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_look_from_another_program_costs_a_server_no_run() {
    // The second brain would open the history's own files, as documents.
    for yaml in [ASK, "Layers: [{Research: {File: ../home}, OnError: skip}]"] {
        let host = Standin::echo();
        let desk = Desk::with_brain(yaml, &host, "");
        let served = Served::start(&desk, &[]);
        (0..3).for_each(|_| drop(served.answer("x")));
        assert_eq!(runs_seen_by_another_program(&desk), 3);
        (0..5).for_each(|_| drop(served.answer("x")));
        served.process.signal("TERM");
        assert_eq!(runs_seen_by_another_program(&desk), 8, "{yaml}");
    }
}

#[test]
fn a_look_from_another_program_costs_an_mcp_server_no_run() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let host = Standin::echo();
    let desk = Desk::with_brain(ASK, &host, "");
    let mut command = desk.program(env!("CARGO_BIN_EXE_swarm"));
    let mut server = command.args(["mcp", "b"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut answers = BufReader::new(server.stdout.take().unwrap()).lines();
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client})).unwrap();
    answers.next().unwrap().unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    for id in 1..=8 {
        let call = json!({"name": "b", "arguments": {"task": "x"}});
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call})).unwrap();
        assert_has(&answers.next().unwrap().unwrap(), &["<x>"]);
        if id == 3 {
            assert_eq!(runs_seen_by_another_program(&desk), 3);
        }
    }
    drop(input);
    server.wait().unwrap();
    assert_eq!(runs_seen_by_another_program(&desk), 8);
}
