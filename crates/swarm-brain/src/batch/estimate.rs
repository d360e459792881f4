//! What all the rows of a table would take, from a sample of them.

use std::collections::BTreeMap;

use tokio::time::Instant;

use crate::{Brain, Host, Status, Table, Thought, Usage};

/// Adds up the rows of a [sample](crate::BatchSpec::rows), as they end.
pub struct Estimator {
    hosts: Vec<Host>,
    rows_in_all: usize,
    /// Whether work that no signal accounts for may be what takes the time.
    reads_scans: bool,
    rows: usize,
    usage: Usage,
    seconds_by_model: BTreeMap<String, f64>,
    /// When the first row ended, and the latest.
    ends: Option<(Instant, Instant)>,
}

/// What all the rows of a table would take.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// How many there are.
    pub rows: usize,
    /// How many of them it rests on.
    pub sampled: usize,
    /// Their calls, tokens and cost.
    pub usage: Usage,
    /// From the start to the end, with the hosts as busy as they can be.
    pub seconds: f64,
}

impl Estimator {
    /// For this brain, on the whole table that this one is a sample of.
    pub fn new(brain: &Brain, sample: &Table) -> Self {
        Self {
            hosts: brain.hosts().into_iter().filter(|host| !host.embeds && !host.reranks).collect(),
            rows_in_all: sample.rows_in_file(),
            reads_scans: sample.is_folder() && brain.0.world.ocr.is_some(),
            rows: 0,
            usage: Usage::default(),
            seconds_by_model: BTreeMap::new(),
            ends: None,
        }
    }

    /// The row must have [kept its signals](crate::Run::keep_signals). Those count the calls that were replayed too.
    pub fn add(&mut self, row: &Thought) {
        // A row that was stopped, or that no host answered, has not shown what a row takes.
        if !super::running::is_settled(row) && row.status != Status::Waiting {
            return;
        }
        self.rows += 1;
        let now = Instant::now();
        self.ends.get_or_insert((now, now)).1 = now;
        for signal in &row.signals {
            self.usage += signal.usage;
            let model = signal.model.as_deref().unwrap_or_default();
            *self.seconds_by_model.entry(model.into()).or_default() += signal.seconds.model;
        }
    }

    /// `seconds` is how long the sample took. None if no row has come to its end.
    pub fn finish(&self, seconds: f64) -> Option<Estimate> {
        let (first_end, last_end) = self.ends?;
        let scale = self.rows_in_all as f64 / self.rows as f64;
        let scaled = |count: u64| (count as f64 * scale).round() as u64;
        let Usage { calls, prompt_tokens, completion_tokens, cost } = self.usage;
        let usage = Usage {
            calls: scaled(calls),
            prompt_tokens: scaled(prompt_tokens),
            completion_tokens: scaled(completion_tokens),
            cost: cost * scale,
        };
        // A sample begins with loading and training, and ends with idle slots. Those happen once, so its own time is
        // no measure of a row's.
        let mut work = self.seconds_of_the_busiest();
        if calls == 0 || self.reads_scans {
            work = work.max((last_end - first_end).as_secs_f64());
        }
        let seconds = seconds.max(work) + work * (scale - 1.0);
        Some(Estimate { rows: self.rows_in_all, sampled: self.rows, usage, seconds })
    }

    /// A model's hosts share its work by their slots. Models that take turns on one Ollama add up there.
    fn seconds_of_the_busiest(&self) -> f64 {
        let mut busy = BTreeMap::<(&str, &str), f64>::new();
        for (model, seconds) in &self.seconds_by_model {
            let Some(named) = self.hosts.iter().find(|host| host.model() == model) else { continue };
            let replicas = self.hosts.iter().filter(|host| host.pool_name == named.pool_name);
            let slots: usize = replicas.clone().map(Host::slots).sum();
            for host in replicas {
                let own = if host.provider == "ollama" { "" } else { host.model() };
                let address = if host.address().is_empty() { host.label() } else { host.address() };
                *busy.entry((address, own)).or_default() += seconds / slots as f64;
            }
        }
        let all_slots = self.hosts.iter().map(Host::slots).sum::<usize>().max(1);
        busy.into_values().fold(self.seconds_by_model.values().sum::<f64>() / all_slots as f64, f64::max)
    }
}
