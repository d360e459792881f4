//! An output stays right through any series of edits to its input, kills and faults.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use swarm_standin::{Act, Standin};

use crate::sheets::{Sheet, put};
use crate::support::*;

/// With two layers, a kill can find a row half done.
const BRAIN: &str = "Layers: [{Prompt: '%%TASK%%'}, {Prompt: '%%TASK%%'}]";
const UPDATES: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Input {
    Keyed,
    Unkeyed,
    Folder,
}

#[derive(Default)]
struct HostState {
    answered: Vec<String>,
    repeated: Vec<String>,
    /// After so many more answers it stays silent.
    answers_left: Option<usize>,
    is_stalling: bool,
    refuses_every: Option<usize>,
}

struct World {
    desk: Desk,
    input: Input,
    random: fastrand::Rng,
    state: Arc<Mutex<HostState>>,
    _host: Standin,
    /// Each row's id and task, in the order of the input.
    rows: Vec<(usize, String)>,
    next_number: usize,
    /// By what a row is known by, the tasks that it has had when the table was last whole.
    finished: BTreeMap<String, String>,
}

impl World {
    fn new(input: Input, seed: u64) -> Self {
        let state = Arc::new(Mutex::new(HostState::default()));
        let shared = state.clone();
        let host = Standin::start(move |asked| {
            let mut state = shared.lock();
            let prompt = asked.prompt().to_owned();
            if state.answers_left == Some(0) {
                state.is_stalling = true;
                return Act::Stall(String::new());
            }
            if state.refuses_every.is_some_and(|every| asked.number % every == 0) {
                return Act::status(400, "out of order");
            }
            state.answers_left.iter_mut().for_each(|left| *left -= 1);
            if state.answered.contains(&prompt) {
                state.repeated.push(prompt.clone());
            }
            state.answered.push(prompt.clone());
            Act::say(format!("<{prompt}>"))
        });
        // With one slot, a request shows that the reply before it has been stored.
        let desk = Desk::with_brain(BRAIN, &host, "Concurrency: 1");
        let random = fastrand::Rng::with_seed(seed);
        Self { desk, input, random, state, _host: host, rows: Vec::new(), next_number: 0, finished: BTreeMap::new() }
    }

    fn new_task(&mut self) -> String {
        self.next_number += 1;
        format!("task {}, \"quoted\"", self.next_number)
    }

    fn edit_the_input(&mut self) {
        for _ in 0..self.random.usize(1..6) {
            let task = self.new_task();
            let some_row = self.random.usize(..self.rows.len().max(1));
            match self.random.usize(..5) {
                0 if !self.rows.is_empty() => self.rows[some_row].1 = task,
                1 if !self.rows.is_empty() => drop(self.rows.remove(some_row)),
                2 => self.random.shuffle(&mut self.rows),
                _ => self.rows.insert(some_row, (self.next_number, task)),
            }
        }
        if self.input == Input::Folder {
            _ = std::fs::remove_dir_all(self.desk.path("in"));
            std::fs::create_dir(self.desk.path("in")).unwrap();
            return self.rows.iter().for_each(|(id, task)| put(&self.desk, &format!("in/{id}.txt"), task));
        }
        let lines = self.rows.iter().map(|(id, task)| format!("{id},\"{}\"\n", task.replace('"', "\"\"")));
        put(&self.desk, "in.csv", &lines.fold("id,task\n".to_owned(), |all, line| all + &line));
    }

    fn begin_with_a_plain_batch(&mut self) {
        while self.rows.len() < 5 {
            self.edit_the_input();
        }
        let input = if self.input == Input::Folder { "in" } else { "in.csv" };
        self.desk.swarm(&["batch", "b", input, "-o", "out.csv"]).ok();
        self.check(true, "the plain batch");
    }

    fn start(&self) -> Running {
        let input: &[&str] = match self.input {
            Input::Keyed => &["in.csv", "--key", "id"],
            Input::Unkeyed => &["in.csv"],
            Input::Folder => &["in"],
        };
        self.desk.start(&[&["batch", "b", "-o", "out.csv", "--update"], input].concat(), "")
    }

    /// Gives whether the update has come to its end unharmed.
    fn update(&mut self, may_go_wrong: bool) -> bool {
        let mishap = if may_go_wrong { self.random.usize(..5) } else { 4 };
        {
            let mut state = self.state.lock();
            state.answers_left = (mishap == 0).then(|| self.random.usize(..4));
            state.refuses_every = (mishap == 1).then(|| self.random.usize(1..4));
            state.is_stalling = false;
        }
        let mut running = self.start();
        match mishap {
            0 => {
                while !self.state.lock().is_stalling && !running.has_ended() {
                    std::thread::sleep(Duration::from_millis(1));
                }
                running.stop();
            }
            1 => assert!(matches!(running.wait().code, Some(0 | 1))),
            2 => {
                let answered_before = self.state.lock().answered.len();
                std::thread::sleep(Duration::from_millis(self.random.u64(..120)));
                running.stop();
                // The host may yet answer a request that was on its way, and the last reply may not have been stored.
                std::thread::sleep(Duration::from_millis(200));
                let mut state = self.state.lock();
                let stored = state.answered.len().saturating_sub(1).max(answered_before);
                state.answered.truncate(stored);
            }
            _ => drop(running.wait().ok()),
        }
        mishap > 2
    }

    fn identity(&self, id: usize, task: &str) -> String {
        match self.input {
            Input::Keyed => id.to_string(),
            Input::Unkeyed => task.into(),
            Input::Folder => format!("in/{id}.txt"),
        }
    }

    fn check(&mut self, is_whole: bool, context: &str) {
        assert_eq!(self.state.lock().repeated, [""; 0], "{context}");
        let mut results = BTreeMap::new();
        if self.desk.path("out.csv").exists() {
            let sheet = Sheet::read(&self.desk, "out.csv");
            let column = match self.input {
                Input::Keyed => "id",
                Input::Unkeyed => "task",
                Input::Folder => "file",
            };
            results.extend(
                sheet
                    .column(column)
                    .into_iter()
                    .map(String::from)
                    .zip(sheet.column("result").into_iter().map(String::from)),
            );
            assert_eq!(results.len(), sheet.rows.len(), "{context}: a row is there twice in {sheet:?}");
        }
        let present: HashSet<String> = self.rows.iter().map(|(id, task)| self.identity(*id, task)).collect();
        for (id, task) in self.rows.iter().filter(|_| is_whole) {
            assert_eq!(results.get(&self.identity(*id, task)), Some(&format!("<<{task}>>")), "{context}");
        }
        for (row, earlier) in &self.finished {
            let now = results.get(row).unwrap_or_else(|| panic!("{context}: {row} is lost"));
            let number = |result: &str| result.split([' ', ',']).nth(1).and_then(|word| word.parse::<usize>().ok());
            assert!(number(now) >= number(earlier), "{context}: {now:?} has replaced {earlier:?}");
            assert!(self.input != Input::Unkeyed || present.contains(row) || now == earlier, "{context}");
        }
        results.retain(|_, result| !result.is_empty());
        self.finished = results;
    }
}

fn holds_each_row_once_with_its_latest_result(input: Input) {
    let seeds = std::env::var("SWARM_FUZZ").map_or(4, |times| 4 * times.parse::<u64>().unwrap());
    for seed in 0..seeds {
        let mut world = World::new(input, seed * 3 + input as u64);
        if seed % 2 == 1 {
            world.begin_with_a_plain_batch();
        }
        for number in 1..=UPDATES {
            world.edit_the_input();
            let is_whole = world.update(number < UPDATES);
            world.check(is_whole, &format!("{input:?}, seed {seed}, update {number}"));
        }
    }
}

#[test]
fn a_table_with_a_key() {
    holds_each_row_once_with_its_latest_result(Input::Keyed);
}

#[test]
fn a_table_without_a_key() {
    holds_each_row_once_with_its_latest_result(Input::Unkeyed);
}

#[test]
fn a_folder() {
    holds_each_row_once_with_its_latest_result(Input::Folder);
}
