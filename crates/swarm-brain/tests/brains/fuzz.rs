//! Seeded noise for the parsers that are our own. `SWARM_FUZZ=100` runs a hundred times as many cases.

use fastrand::Rng;
use serde_json::{Value, json};
use swarm_brain::{Status, Table, Thought};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_template_is_refused_or_filled_and_never_expands_what_it_is_filled_with() {
    let mut lab = Lab::new("", Sim::echo());
    for mut rng in cases(150) {
        let template = noise(&mut rng, "%%¦%%¦%¦TASK¦task¦%%TASK%%¦%%v%%¦v¦ ¦\n¦_¦é¦İ¦🐝¦5¦.", 10);
        let yaml = json!({"Vars": {"v": "%%INPUT%%"}, "Layers": [{"Task": format!("[{template}]")}]});
        lab = lab.file("brain.yaml", yaml.to_string());
        match lab.loader.load(lab.path("")) {
            Err(error) => assert_has(error.to_string(), &["unknown placeholder"]),
            Ok(brain) => {
                let [plain, marked] = [done(brain.think("§").await), done(brain.think("%%v%%").await)];
                assert_eq!(plain[0].replace('§', "%%v%%"), marked[0], "{template:?}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn chunks_keep_to_their_size_and_lose_only_white_space() {
    let mut lab = Lab::new("", Sim::echo());
    for mut rng in cases(40) {
        let size = rng.usize(4..20);
        let text = format!("a {}", noise(&mut rng, "one ¦two ¦𐐀𐐁 ¦é ¦\n¦\n\n¦                    ", 400));
        lab = lab.file("brain.yaml", format!("Layers: [{{ResultToTasksFns: [{{chunks: {{Size: {size}}}}}]}}]"));
        let chunks = done(lab.loader.load(lab.path("")).unwrap().think(&text).await);
        assert!(chunks.iter().all(|chunk| chunk.chars().count() <= size), "{size}: {chunks:?}");
        assert!(chunks.join(" ").split_whitespace().eq(text.split_whitespace()), "{size}: {text:?} {chunks:?}");
    }
}

#[test]
fn a_mangled_brain_loads_or_has_mistakes_with_a_place_and_a_next_step() {
    const BRAIN: &str = "Vars: {tone: dry}\nLimits: {Calls: 50, Time: 2m, TextSize: 1MB}\nAllow: {Net: ['a.test:80']}
Layers:
  - {Name: a, Prompt: '%%tone%% %%TASK%%', Temperature: 0.5, ResultToTasksFns: [{chunks: {Size: 9}}]}
  - Name: b
    Prompt: x
    Choices: [yes, no]
    Decide: {Samples: 3, Lead: 2}
    QA: {Fns: [fine]}
    Publish: {File: 'out/%%PATH%%.md'}
  - {Reduce: true, Schema: {type: object}, Prompt: '%%INPUT%%'}
Lua: function fine() return true end";
    let words = "_¦-¦ ¦\n¦\t¦:¦: ¦{¦}¦[¦]¦,¦'¦&x ¦*x¦<<: ¦~¦!!int ¦|¦#¦---\n¦İ¦ß¦0¦-1¦1e999¦.nan¦99999999999999999999¦%%¦Parallel";
    let mut lab = Lab::new(BRAIN, Sim::echo());
    lab.brain();
    for mut rng in cases(400) {
        let mut text = BRAIN.to_owned();
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..6));
            text.replace_range(start..end, &noise(&mut rng, words, 2));
        }
        lab = lab.file("brain.yaml", &text);
        for mistake in lab.loader.load(lab.path("")).err().iter().flat_map(|error| error.mistakes()) {
            assert!(mistake.to_string().contains("brain.yaml") && !mistake.hint().is_empty(), "{mistake}\n{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_means_the_same_in_any_case_and_with_any_joints() {
    let mut lab = Lab::new("", Sim::echo());
    for mut rng in cases(40) {
        let mut spell = |key: &str| {
            let letter =
                |letter: char| if rng.bool() { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() };
            let mut key: String = key.chars().map(letter).collect();
            key.insert_str(rng.usize(1..key.len()), &noise(&mut rng, "_¦-¦ ", 1));
            key
        };
        let yaml = json!({spell("Layers"): [{spell("Prompt"): "a\n%%TASK%%", spell("ResultToTasksFns"): "lines"}]});
        lab = lab.file("brain.yaml", yaml.to_string());
        assert_eq!(lab.results("b").await, ["<a", "b>"], "{yaml}");
    }
}

async fn tasks(lab: &Lab, table: &Table) -> Vec<String> {
    let mut tasks = Vec::new();
    let sink = |row: &swarm_brain::TableRow, thought: &Thought| {
        assert_eq!(row.cells.len(), table.columns().len());
        tasks.push(thought.text());
        Ok(())
    };
    lab.run().batch(table, sink).await;
    tasks
}

#[tokio::test]
async fn a_well_formed_table_gives_its_tasks_whatever_its_cells_hold() {
    let mut lab = Lab::new("Layers: [{Task: '%%TASK%%'}]", Sim::echo());
    for mut rng in cases(150) {
        let separator = rng.choice(*b",;\t|").unwrap();
        let width = rng.usize(2..5);
        let column = rng.usize(..width);
        let title = rng.choice(["", "\u{feff}", "Export\n\n"]).unwrap();
        let header: Vec<_> = (0..width).map(|at| if at == column { "Task".into() } else { format!("c{at}") }).collect();
        let mut cell = || format!("a{}z", noise(&mut rng, ",¦;¦\t¦|¦\"¦\n¦ ¦task¦1¦é", 4));
        let rows: Vec<Vec<_>> = (0..4).map(|_| (0..width).map(|_| cell()).collect()).collect();
        let mut file = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::from(title));
        [&header].into_iter().chain(&rows).for_each(|row| file.write_record(row).unwrap());
        let text = String::from_utf8(file.into_inner().unwrap()).unwrap();
        lab = lab.file("in.csv", &text);
        let table = Table::open(lab.path("in.csv"), None).unwrap_or_else(|problem| panic!("{problem}: {text:?}"));
        let expected: Vec<_> = rows.iter().map(|row| row[column].as_str()).collect();
        assert_eq!(tasks(&lab, &table).await, expected, "{text:?}");
    }
}

#[tokio::test]
async fn noise_is_refused_as_a_table_or_read_to_its_end() {
    let mut lab = Lab::new("Layers: [{Task: '%%TASK%%'}]", Sim::echo());
    let words = "task¦task¦a¦,¦,¦;¦\t¦\"¦\n¦\n¦\r¦\0¦\u{feff}¦sep=¦ ¦{¦}¦[¦]¦{\"task\":¦\"x\"¦1¦é";
    for mut rng in cases(300) {
        let name = rng.choice(["in.csv", "in.tsv", "in.json", "in.txt"]).unwrap();
        let text = noise(&mut rng, words, 14);
        lab = lab.file(name, &text);
        match Table::open(lab.path(name), None) {
            Ok(table) => assert_eq!(tasks(&lab, &table).await.len(), table.len(), "{name}: {text:?}"),
            Err(problem) => {
                assert!(problem.to_string().contains(name) && problem.hint().is_some(), "{problem}: {text:?}")
            }
        }
    }
}

const REPLY: &str =
    "<think>¦</think>¦<¦```¦```json¦`¦\n¦\n¦\r\n¦ ¦{¦}¦[¦]¦\"¦\"yes\"¦yes¦No.¦1.¦1¦000¦,¦.¦-¦−¦$¦**¦•¦#¦é¦🐝";

#[tokio::test(start_paused = true)]
async fn any_reply_is_cleaned_up_or_refused_and_a_form_holds_for_what_passes() {
    type Holds = fn(&str) -> bool;
    let layers: [(&str, Holds); 7] = [
        ("Choices: ['yes', 'no']", |result| ["yes", "no"].contains(&result)),
        ("Schema: {type: array}", |result| serde_json::from_str::<Vec<Value>>(result).is_ok()),
        ("ChangeResultFns: last_number", |result| result.is_empty() || result.parse::<f64>().is_ok()),
        ("ChangeResultFns: first_code_block", |result| result.len() < 200),
        ("ResultToTasksFns: list_items", |result| !result.trim().is_empty()),
        ("ResultToTasksFns: paragraphs", |result| !result.contains("\n\n")),
        ("ResultToTasksFns: json_items", |result| result != "null"),
    ];
    for (keys, holds) in layers {
        let said = |seed: &str| noise(&mut Rng::with_seed(seed.lines().next().unwrap().parse().unwrap()), REPLY, 9);
        let brain = Lab::new(&format!("Layers: [{{Prompt: '%%TASK%%', Attempts: 1, {keys}}}]"), Sim::new(said)).brain();
        for seed in cases(300).map(|rng| rng.get_seed().to_string()) {
            let thought = brain.think(&seed).await;
            assert_eq!(thought.status == Status::Failed, thought.error.is_some());
            assert!(
                thought.results.iter().all(|result| holds(result)),
                "{keys}: {:?} of {:?}",
                thought.results,
                said(&seed)
            );
        }
    }
}
