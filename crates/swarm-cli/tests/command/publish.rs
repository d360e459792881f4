//! Files, mail and webhooks, and what kills do to them.

use std::collections::HashSet;

use serde_json::{Value, json};
use swarm_standin::{Act, Standin};

use crate::servers::*;
use crate::support::*;

fn hooked(hook: &Standin, path: &str) -> Desk {
    Desk::new().file("b.yaml", "Layers: [{Publish: {Webhook: '${HOOK}'}}]").env("HOOK", &(hook.url() + path))
}

#[test]
fn appends_land_in_the_order_of_tasks_and_of_rows_while_calls_overlap() {
    let host = Standin::start(|asked| match asked.prompt().parse::<u64>().unwrap() {
        3 => Act::status(400, "no"),
        number => Act::say(number.to_string()).after(40 * (6 - number)),
    });
    let yaml = r#"
Layers:
  - ResultToTasksFns: lines
  - Prompt: '%%TASK%%'
    OnError: skip
    Publish: {File: log.txt, Append: yes}
"#;
    let desk = Desk::with_brain(yaml, &host, "").file("rows.txt", numbers(5));
    desk.pipe(&["run", "b"], &numbers(5)).ok();
    desk.swarm(&["batch", "b", "rows.txt"]).ok();
    desk.swarm(&["resume", "last"]).ok();
    assert_eq!(desk.read("log.txt"), "1\n2\n4\n5\n".repeat(2));
}

#[test]
fn a_webhook_follows_a_move_with_its_body() {
    let hook = Standin::start(|asked| match asked.path.as_str() {
        "/old" => Act::redirect(308, "/new"),
        _ => Act::status(204, ""),
    });
    hooked(&hook, "/old").swarm(&["run", "b.yaml", "a \"b\"\n"]).ends(0, &["published the webhook"]);
    assert_eq!(hook.count(), 2);
    assert_eq!(hook.asked()[1].body["result"], "a \"b\"\n");
}

#[test]
fn a_webhook_is_sent_again_only_if_it_surely_failed() {
    let hook = Standin::start(|asked| Act::status(if asked.number == 0 { 404 } else { 204 }, ""));
    let desk = hooked(&hook, "/");
    desk.swarm(&["run", "b.yaml", "x"]).ends(1, &["webhook", "404"]);
    desk.swarm(&["resume", "last"]).ends(0, &["published the webhook"]);
    desk.swarm(&["resume", "last"]).ok();
    assert_eq!(hook.count(), 2);
}

#[test]
fn a_webhooks_path_stays_secret() {
    let hook = Standin::start(|asked| match (asked.number, asked.path.as_str()) {
        (0, _) => Act::status(404, ""),
        (_, "/secret-path") => Act::redirect(308, "/new"),
        _ => Act::status(204, ""),
    });
    let desk = hooked(&hook, "/secret-path");
    let failed = desk.swarm(&["run", "b.yaml", "x"]).ends(1, &["webhook", "404"]);
    assert!(!failed.err.contains("secret-path"), "{}", failed.err);
    desk.swarm(&["resume", "last"]).ok();
    assert!(!desk.swarm(&["show", "last", "--json"]).ok().contains("secret-path"));
}

#[test]
fn a_kill_during_a_webhook_leaves_it_to_a_person() {
    for (ruling, sent) in [("--reject", 1), ("--approve", 2)] {
        let hook = Standin::start(|asked| Act::status(200, "").after(if asked.number == 0 { 600_000 } else { 0 }));
        let desk = hooked(&hook, "/");
        let running = desk.start(&["run", "b.yaml", "x"], "");
        hook.wait_for(1);
        running.kill();
        desk.swarm(&["resume", "last"]).ends(3, &["not known whether the webhook", "--approve"]);
        desk.swarm(&["resume", "last", "--edit", "y"]).ends(2, &["approve or reject"]);
        assert_eq!(hook.count(), 1);
        assert_eq!([desk.swarm(&["resume", "last", ruling]).ok(), desk.swarm(&["resume", "last"]).ok()], ["x\n"; 2]);
        assert_eq!(hook.count(), sent);
    }
}

#[test]
fn kills_at_any_moment_publish_nothing_twice_and_leave_no_half_file() {
    const TASKS: usize = 150;
    let host = Standin::echo();
    let hook = Standin::start(|_| Act::status(200, "").after(2));
    let filler = "x".repeat(50_000);
    let yaml = format!(
        "Vars: {{filler: {filler}}}
Layers:
  - ResultToTasksFns: lines
  - Prompt: '%%TASK%%'
    Publish: [{{File: 'out/%%TASK%%', Content: '%%filler%%'}}, {{File: log, Append: true}}, {{Webhook: '{}'}}]",
        hook.url()
    );
    let desk = Desk::with_brain(&yaml, &host, "Concurrency: 2");
    let mut rng = fastrand::Rng::with_seed(6);
    let files = || desk.path("out").read_dir().unwrap().map(|file| file.unwrap());
    let mut running = desk.start(&["run", "b"], &numbers(TASKS));
    let mut kills = 0;
    while hook.count() < TASKS / 2 {
        hook.wait_for(hook.count() + 1);
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..5000)));
        running.kill();
        kills += 1;
        assert!(files().all(
            |file| file.file_name().to_string_lossy().starts_with('.') || file.metadata().unwrap().len() == 50_000
        ));
        running = desk.start(&["resume", "last"], "");
    }
    let waiting = running.wait();
    desk.swarm(&["resume", "last", "--reject", "--all-waiting"]).ends(0, &[]);
    assert_eq!(waiting.code, Some(3));
    assert_eq!(files().count(), TASKS);
    assert_eq!(desk.read("log"), echoed(TASKS).replace("\n\n", "\n"));
    let posted: HashSet<_> = hook.asked().iter().map(|asked| asked.body["result"].to_string()).collect();
    assert!(
        kills > 3 && posted.len() == hook.count() && posted.len() + 8 * kills >= TASKS,
        "{kills} kills, {} posts",
        hook.count()
    );
}

#[test]
#[ignore = "needs a real aiosmtpd"]
fn mail_arrives_over_starttls_with_a_login() {
    let desk = Desk::new().file("mail/.keep", "");
    let address = free_address();
    let _server = Server::start(
        desk.program(&peer("SWARM_TEST_PYTHON")).args([&peer_script("mail_server"), port(&address), "mail"]),
        &address,
    );
    let yaml = format!(
        "Mail: {{Host: localhost, Port: {}, User: brain, Password: '${{SMTP_PASSWORD}}', From: 'Bräin <brain@example.com>'}}
Layers: [{{Publish: {{Email: {{To: [a@example.com, b@example.com], Subject: 'Grüße: %%INPUT%%'}}}}}}]",
        port(&address)
    );
    let task = "日本語 🐝\n.\nBcc: x@example.org";
    let trusted = desk.path("mail/ca.pem");
    let desk = desk.file("b.yaml", yaml).env("SMTP_PASSWORD", "wrong-password");
    desk.swarm(&["run", "b.yaml", task]).ends(1, &["mail server", "certificate"]);
    let desk = desk.env("SSL_CERT_FILE", trusted.to_str().unwrap());
    desk.swarm(&["resume", "last"]).ends(1, &["mail server", "`Password`"]);
    let desk = desk.env("SMTP_PASSWORD", "correct-horse-battery");
    desk.swarm(&["resume", "last"]).ends(0, &["published the mail to a@example.com, b@example.com"]);
    desk.swarm(&["resume", "last"]).ok();

    let mail: Value = serde_json::from_str(&desk.read("mail/inbox.jsonl")).expect("exactly one mail");
    assert_eq!(mail["recipients"], json!(["a@example.com", "b@example.com"]));
    assert_eq!(
        (&mail["subject"], &mail["from"]),
        (&json!("Grüße: 日本語 🐝 . Bcc: x@example.org"), &json!("Bräin <brain@example.com>"))
    );
    assert_eq!(mail["body"].as_str().unwrap().replace("\r\n", "\n").trim_end(), task);
}

#[test]
fn two_equal_results_are_both_published_across_an_edit() {
    let hook = Standin::start(|_| Act::status(200, ""));
    let url = hook.url();
    let yaml = format!(
        r#"
Layers:
  - ResultToTasksFns: lines
  - Checkpoint: ok?
    Publish: {{Webhook: '{url}'}}
"#
    );
    let desk = Desk::new().file("b.yaml", &yaml);
    desk.swarm(&["run", "b.yaml", "same\nsame"]).ends(3, &[]);
    desk.swarm(&["resume", "last", "--approve", "--at", "1.2"]).ends(3, &[]);
    let desk = desk.file("b.yaml", yaml + "# edited");
    desk.swarm(&["resume", "last", "--approve"]).ok();
    assert_eq!(hook.count(), 2);
}

#[test]
fn an_edit_that_is_undone_leaves_no_stale_file() {
    let mut desk = Desk::new();
    for (text, command) in [("A", &["run", "b.yaml", "x"][..]), ("B", &["resume", "last"]), ("A", &["resume", "last"])]
    {
        desk = desk.file("b.yaml", format!("Layers: [{{Task: {text}, Publish: {{File: f}}}}]"));
        assert_eq!(desk.swarm(command).ok().trim(), text);
        assert_eq!(desk.read("f"), text);
    }
}

#[test]
fn a_row_that_waits_keeps_its_place_in_an_appended_file() {
    let yaml = r#"
Lua: function first(text) return text == '1' end
Layers:
  - Checkpoint: {WhenFn: first}
    Publish: {File: log, Append: true}
"#;
    let desk = Desk::new().file("b.yaml", yaml).file("rows.txt", numbers(3));
    assert!(
        desk.swarm(&["batch", "b.yaml", "rows.txt"])
            .ends(3, &[])
            .json_lines()
            .iter()
            .all(|row| row["status"] == "waiting")
    );
    desk.swarm(&["resume", "last", "--approve"]).ok();
    assert_eq!(desk.read("log"), numbers(3));
}
