//! The flags that several commands take.

use std::path::PathBuf;

use clap::Args;
use swarm_brain::RunSpec;

#[derive(Args, Clone, Default, PartialEq)]
pub struct Reading {
    /// Read pictures and scanned pages as text, with tesseract, tesseract:LANGUAGE or a vision model; or none
    #[arg(long, value_name = "ENGINE")]
    pub ocr: Option<String>,
    /// The encoding of text files that have no byte order mark, as in windows-1252 [default: UTF-8]
    #[arg(long, value_name = "LABEL")]
    pub encoding: Option<String>,
}

#[derive(Args)]
pub struct BrainArgs {
    /// A folder, a YAML file, or the name of a built-in brain (`swarm new --help` lists them)
    pub brain: PathBuf,
    #[command(flatten)]
    pub choices: Choices,
}

impl BrainArgs {
    pub fn into_spec(self, store: Store) -> RunSpec {
        let mut spec = RunSpec::new(self.brain);
        spec.choices = self.choices.into();
        spec.cache = store.cache;
        spec
    }
}

/// What the command line may change in a brain.
#[derive(Args, Clone, Default, PartialEq)]
pub struct Choices {
    /// Use this model for all of the brain's, or with OLD=NEW for one, as in ollama/llama3.2
    #[arg(long, value_name = "[OLD=]NEW")]
    pub model: Vec<String>,
    /// Take the model entries from this file alone
    #[arg(long, value_name = "FILE")]
    pub models: Option<PathBuf>,
    /// Set one of the brain's Vars
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub var: Vec<(String, String)>,
    /// Set one of the brain's Limits, as in totalcalls=500, tokens=2000000, cost=5 or time=30m
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub limit: Vec<(String, String)>,
    #[command(flatten)]
    pub allow: Allowed,
    #[command(flatten)]
    pub reading: Reading,
}

impl From<Choices> for swarm_brain::Choices {
    fn from(flags: Choices) -> Self {
        let mut choices = Self::default();
        choices.replaced_models = flags.model;
        choices.models_file = flags.models;
        choices.vars = flags.var;
        choices.limits = flags.limit;
        choices.allow.read = flags.allow.read;
        choices.allow.write = flags.allow.write;
        choices.allow.net = flags.allow.net;
        choices.ocr = flags.reading.ocr;
        choices.encoding = flags.reading.encoding;
        choices
    }
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct Allowed {
    /// Let tasks, replies and scripts choose what to read in this file or folder
    #[arg(long = "allow-read", value_name = "PATH")]
    pub read: Vec<String>,
    /// Let them choose what to write there
    #[arg(long = "allow-write", value_name = "PATH")]
    pub write: Vec<String>,
    /// Let them choose addresses on this host, or with '*' on any public one
    #[arg(long = "allow-net", value_name = "HOST")]
    pub net: Vec<String>,
}

#[derive(Args, Clone, Copy, Default)]
pub struct View {
    /// Print every layer's results
    #[arg(long)]
    pub all: bool,
    /// Print the run's record as JSON
    #[arg(long)]
    pub json: bool,
}

impl View {
    pub fn of(spec: &RunSpec) -> Self {
        Self { all: spec.shows_all_layers, json: spec.shows_json }
    }

    pub fn add_to(self, mut spec: RunSpec) -> RunSpec {
        spec.shows_all_layers |= self.all;
        spec.shows_json |= self.json;
        spec
    }
}

#[derive(Args, Clone, Copy, Default)]
pub struct Store {
    /// Reuse the replies to identical calls in earlier runs
    #[arg(long)]
    pub cache: bool,
    /// Store nothing; the run cannot be resumed
    #[arg(long, conflicts_with = "cache")]
    pub no_history: bool,
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write it as NAME=VALUE")
}
