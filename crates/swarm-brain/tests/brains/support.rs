//! A brain in a temporary folder, and the simulated models that it calls.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use swarm_brain::{
    BoxFuture, Brain, Event, Fault, FaultKind, History, Home, Listener, Loader, Model, Reply, Request, Run, Status,
    Thought,
};
use tempfile::TempDir;

type Script = dyn Fn(&Request) -> Result<Reply, Fault> + Send + Sync;

pub struct Sim {
    script: Box<Script>,
    /// In milliseconds.
    delay: Box<dyn Fn(&Request) -> u64 + Send + Sync>,
    slots: usize,
    asked: Mutex<Vec<Request>>,
    /// Calls in flight, now and at most.
    busy: Mutex<(usize, usize)>,
}

impl Sim {
    pub fn with(script: impl Fn(&Request) -> Result<Reply, Fault> + Send + Sync + 'static) -> Self {
        Self {
            script: Box::new(script),
            delay: Box::new(|_| 1),
            slots: 8,
            asked: Mutex::default(),
            busy: Mutex::default(),
        }
    }

    /// Answers the last message, with 10 prompt tokens and 5 completion tokens.
    pub fn new(answer: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self::with(move |request| Ok(reply(&answer(prompt(request)))))
    }

    pub fn echo() -> Self {
        Self::new(|prompt| format!("<{prompt}>"))
    }

    /// Gives these replies in turn, and then the last again. `!` is a fault.
    pub fn replies(replies: &'static [&'static str]) -> Self {
        let turns = Mutex::new(0..);
        Self::with(move |_| match replies[turns.lock().next().unwrap().min(replies.len() - 1)] {
            "!" => Err(refusal()),
            text => Ok(reply(text)),
        })
    }

    pub fn delay(self, delay: impl Fn(&Request) -> u64 + Send + Sync + 'static) -> Self {
        Self { delay: Box::new(delay), ..self }
    }

    pub fn with_slots(self, slots: usize) -> Self {
        Self { slots, ..self }
    }

    pub fn asked(&self) -> Vec<Request> {
        self.asked.lock().clone()
    }

    pub fn count(&self) -> usize {
        self.asked.lock().len()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.asked.lock().iter().map(|request| prompt(request).into()).collect()
    }

    /// The messages of one request, joined with `|`.
    pub fn conversation(&self, index: usize) -> String {
        self.asked.lock()[index].messages.iter().map(|message| &*message.content).collect::<Vec<_>>().join("|")
    }

    pub fn peak(&self) -> usize {
        self.busy.lock().1
    }
}

impl Model for Sim {
    fn call<'a>(&'a self, request: &'a Request, _: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(async move {
            self.asked.lock().push(request.clone());
            let answer = (self.script)(request);
            {
                let mut busy = self.busy.lock();
                *busy = (busy.0 + 1, busy.1.max(busy.0 + 1));
            }
            tokio::time::sleep(Duration::from_millis((self.delay)(request))).await;
            self.busy.lock().0 -= 1;
            answer
        })
    }

    fn slots(&self) -> usize {
        self.slots
    }
}

pub fn prompt(request: &Request) -> &str {
    &request.messages.last().unwrap().content
}

pub fn reply(text: &str) -> Reply {
    let mut reply = Reply::new(text);
    reply.prompt_tokens = 10;
    reply.completion_tokens = 5;
    reply
}

pub fn refusal() -> Fault {
    Fault::new(FaultKind::Rejected, "the host refused")
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Lab {
    folder: TempDir,
    pub loader: Loader,
    models: Vec<(&'static str, Arc<Sim>)>,
    pub warnings: Arc<Mutex<Vec<String>>>,
}

impl Lab {
    /// A brain whose default model is `m`.
    pub fn new(yaml: &str, model: Sim) -> Self {
        let folder = TempDir::new().unwrap();
        let loader = Loader::new(Home::at(folder.path().join("home")));
        Self { folder, loader, models: Vec::new(), warnings: Arc::default() }.file("brain.yaml", yaml).model("m", model)
    }

    pub fn model(mut self, name: &'static str, model: Sim) -> Self {
        let model = Arc::new(model);
        self.loader = self.loader.model(name, model.clone());
        self.models.push((name, model));
        self
    }

    pub fn limit(mut self, name: &str, value: &str) -> Self {
        self.loader = self.loader.limit(name, value);
        self
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("brain").join(name)
    }

    pub fn sim(&self, name: &str) -> &Sim {
        &self.models.iter().find(|(other, _)| *other == name).unwrap().1
    }

    pub fn m(&self) -> &Sim {
        self.sim("m")
    }

    pub fn brain(&self) -> Brain {
        self.loader.load(self.path("")).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Each mistake with its hint, and its place within the brain.
    pub fn mistakes(&self) -> Vec<String> {
        let folder = self.path("").display().to_string();
        let error = self.loader.load(self.path("")).expect_err("the brain has a mistake");
        error.mistakes().iter().map(|mistake| format!("{mistake} ({})", mistake.hint()).replace(&folder, "")).collect()
    }

    pub fn history(&self) -> History {
        History::open(&Home::at(self.folder.path().join("home"))).unwrap()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join("home/history.db")).unwrap()
    }

    /// A run that stores nothing.
    pub fn run(&self) -> Run {
        let warnings = self.warnings.clone();
        Run::new(&self.brain()).keep_signals().on_event(move |event| {
            if let Event::Warning(warning) = event {
                warnings.lock().push(warning.into());
            }
        })
    }

    /// A run with a new journal.
    pub fn stored(&self) -> Run {
        self.run().journal(self.history().start("test", "", &()).unwrap())
    }

    pub fn last_journal(&self) -> swarm_brain::Journal {
        let history = self.history();
        history.resume(&history.find("last").unwrap()).unwrap()
    }

    pub fn resumed(&self) -> Run {
        self.run().journal(self.last_journal())
    }

    pub async fn think(&self, task: &str) -> Thought {
        self.run().think(task).await
    }

    /// The results of a run that must succeed.
    pub async fn results(&self, task: &str) -> Vec<String> {
        done(self.think(task).await)
    }

    /// The error of a run that must fail.
    pub async fn error(&self, task: &str) -> String {
        let thought = self.think(task).await;
        assert_eq!(thought.status, Status::Failed, "{:?}", thought.results);
        thought.error.unwrap().to_string()
    }
}

#[track_caller]
pub fn done(thought: Thought) -> Vec<String> {
    assert_eq!((thought.status, thought.error), (Status::Done, None));
    thought.results
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    let text = text.as_ref();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} should have all of {parts:?}");
}

/// The numbers from 1, a line each.
pub fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

/// A seeded generator for each case. `SWARM_FUZZ=100` makes a hundred times as many.
pub fn cases(usual: u64) -> impl Iterator<Item = fastrand::Rng> {
    (0..usual * std::env::var("SWARM_FUZZ").map_or(1, |times| times.parse().unwrap())).map(fastrand::Rng::with_seed)
}

/// Up to `most` of the words, which are parted by `¦`.
pub fn noise(rng: &mut fastrand::Rng, words: &str, most: usize) -> String {
    let words: Vec<_> = words.split('¦').collect();
    (0..rng.usize(..=most)).map(|_| words[rng.usize(..words.len())]).collect()
}

/// Words that never repeat for long, with the characters that JSON escapes.
pub fn prose(seed: u64, bytes: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut text = String::new();
    while text.len() < bytes {
        text.extend((0..rng.usize(2..9)).map(|_| rng.lowercase()));
        text.push_str([" ", " ", " ", " é ", "\n", "\\", "\" "][rng.usize(..7)]);
    }
    text + "."
}
