//! Tables as people save them.

use swarm_brain::{Problem, Table};

use crate::support::*;

async fn read(name: &str, contents: impl AsRef<[u8]>, column: Option<&str>) -> Result<Vec<String>, Problem> {
    let lab = Lab::new("Layers: [{Task: '%%TASK%%'}]", Sim::echo()).file(name, contents);
    let table = Table::open(lab.path(name), column)?;
    let mut tasks = Vec::new();
    let sink = |_: &_, thought: &swarm_brain::Thought| {
        tasks.push(thought.text());
        Ok(())
    };
    lab.run().batch(&table, sink).await;
    assert_eq!(tasks.len(), table.len());
    Ok(tasks)
}

#[tokio::test]
async fn every_way_to_save_a_table_gives_the_same_tasks() {
    let mut rng = fastrand::Rng::with_seed(1);
    let tasks = ["plain", "a, b; c", "two\nlines", "say \"hi\"", "tab\there | é", "task"];
    for _ in 0..300 {
        let separator = rng.choice([",", ";", "\t", "|"]).unwrap();
        let newline = rng.choice(["\n", "\r\n"]).unwrap();
        let columns = rng.usize(1..4);
        let quote_all = rng.bool();
        let cell = |text: &str| {
            if quote_all || text.contains([separator.chars().next().unwrap(), '"', '\n']) {
                format!("\"{}\"", text.replace('"', "\"\""))
            } else {
                text.into()
            }
        };
        let at = rng.usize(..columns);
        let padding = separator.repeat(columns - 1);
        let line = |task: &str, other: &str| {
            (0..columns)
                .map(|index| if index == at { cell(task) } else { cell(&format!("{other}{index}")) })
                .collect::<Vec<_>>()
                .join(separator)
        };
        let mut lines = match rng.u8(..4) {
            0 => vec!["Tickets, March; all".to_owned(), String::new()],
            1 => vec![format!("Export{padding}"), padding.clone()],
            _ => Vec::new(),
        };
        lines.push(line(rng.choice(["task", "Task", " TASK "]).unwrap(), "name"));
        for task in tasks {
            lines.push(line(task, "1,5"));
            lines.extend(rng.choice([None, None, Some(String::new()), Some(padding.clone())]).unwrap());
        }
        let text = (lines.join("\n") + rng.choice(["", "\n"]).unwrap()).replace('\n', newline);
        let bytes = match rng.u8(..4) {
            0 => format!("\u{feff}{text}").into_bytes(),
            1 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.clone().into_bytes(),
        };
        assert_eq!(
            read("rows.CSV", bytes, None).await.unwrap_or_else(|problem| panic!("{problem}: {text:?}")),
            tasks,
            "{text:?}"
        );
    }
}

#[tokio::test]
async fn text_and_json_files_give_the_same_tasks() {
    let files = [
        ("a.txt", "\u{feff}a, \"x\"\r\n\r\nb\r\n"),
        ("a.jsonl", "{\"Task\": \"a, \\\"x\\\"\"}\n\n{\"id\": 2, \"Task\": \"b\"}"),
        ("a.json", "\u{feff}[\"a, \\\"x\\\"\", null, \"b\"]"),
    ];
    for (name, contents) in files {
        assert_eq!(read(name, contents, None).await.unwrap(), ["a, \"x\"", "b"], "{contents:?}");
    }
}

#[tokio::test]
async fn the_only_column_holds_the_tasks_whatever_its_name() {
    for contents in ["question\na, \"x\"\nb", "question,\n\"a, \"\"x\"\"\",\nb,"] {
        assert_eq!(read("a.csv", contents, None).await.unwrap(), ["a, \"x\"", "b"], "{contents:?}");
    }
}

#[tokio::test]
async fn a_named_column_is_found_below_a_title_of_the_same_name() {
    assert_eq!(read("a.tsv", "Ticket Text\n\nid\tTicket Text\n1\ta", Some("ticket_text")).await.unwrap(), ["a"]);
}

#[tokio::test]
async fn a_table_that_cannot_be_read_says_why_and_where() {
    let cases: [(&str, &[u8], &str); 11] = [
        ("a.csv", b"Export\n\nid;text\n1;a\n2;b", "no column `task`; the columns are `id`, `text`"),
        ("a.csv", b"Export\n\ntext\na\nb", "line 1 may be a title"),
        ("a.csv", b"task,Task,task\n1,2,3", "columns are named `task`"),
        ("a.csv", b"id,task\n1,a\n\n2,b,c\n", "line 4 has 3 cells"),
        ("a.csv", b"id,task\n1,\"a\n2,b\n", "line 2 is never closed"),
        ("a.csv", b"id,task\r\n1,a\r\n2,caf\xe9\r\n", "line 3 is not UTF-8"),
        ("a.csv", b"id,task\n", "no rows"),
        ("a.csv", b"", "no rows"),
        ("a.jsonl", b"{\"task\": \"a\"}\n{\"task\": }\n", "line 2"),
        ("a.json", b"{\"rows\": [], \"total\": 0}", "`rows`, `total`"),
        ("a.xlsx", b"PK", "damaged or of another format"),
    ];
    for (name, contents, why) in cases {
        assert_has(read(name, contents, None).await.unwrap_err().to_string(), &[name, why]);
    }
}
