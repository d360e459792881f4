//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};
use clap_complete::Shell;
use swarm_brain::workbench::RunFilter;
use swarm_brain::{EvaluationSpec, Ruling, RunSpec};

const AFTER_HELP: &str = "\
Try:   swarm run task-breaker \"Plan a village fair\"

Exit codes: 0 done, 1 failed, 2 wrong usage or a mistake in the brain, 3 waiting at a checkpoint, \
4 a limit reached, 130 interrupted.";

const NOT_WITH_UPDATES: [&str; 3] = ["rows", "temporal", "no_history"];

/// Makes a department of language models out of a folder of YAML and Lua.
#[derive(Parser)]
#[command(name = "swarm", version, arg_required_else_help = true, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Pass one task through a brain
    Run {
        #[command(flatten)]
        brain: BrainArgs,
        /// The task; read from standard input if there is neither a task nor a file
        #[arg(allow_negative_numbers = true)]
        task: Option<String>,
        /// A document or a picture that goes with the task, or is the task; it may be repeated
        #[arg(long, short, value_name = "FILE")]
        file: Vec<PathBuf>,
        #[command(flatten)]
        view: View,
        #[command(flatten)]
        store: Store,
    },
    /// Talk to a brain, turn by turn; /bye ends it
    Chat {
        #[command(flatten)]
        brain: BrainArgs,
        #[command(flatten)]
        view: View,
        #[command(flatten)]
        store: Store,
    },
    /// Pass each row of a file through a brain
    Batch {
        #[command(flatten)]
        brain: BrainArgs,
        #[command(flatten)]
        batch: BatchArgs,
        #[command(flatten)]
        store: Store,
    },
    /// Score a brain on labelled rows, and say whether it beats a model or another brain
    Eval {
        #[command(flatten)]
        brain: BrainArgs,
        #[command(flatten)]
        eval: Box<EvalArgs>,
        /// Print the scores as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        store: Store,
    },
    /// Find the best brain for a labelled table, score it on held-out rows, and write it
    #[command(override_usage = "swarm tune [BRAIN] <FILE> --output <DIR> [OPTIONS]")]
    Tune(Box<TuneArgs>),
    /// Go on with a run or a batch after a crash, an error, a limit, a checkpoint or an edit
    Resume(Resume),
    /// Serve brains as models to OpenAI and Ollama clients, with a web page and a REST API
    Serve {
        #[command(flatten)]
        brains: ServedArgs,
        #[command(flatten)]
        listen: ListenArgs,
    },
    /// Serve brains as MCP tools, over standard input and output
    Mcp {
        #[command(flatten)]
        brains: ServedArgs,
    },
    /// Serve this machine's models, and the rows of these brains, through a Temporal server
    Worker {
        /// The server, as in localhost:7233
        #[arg(long, value_name = "ADDR", env = "TEMPORAL_ADDRESS")]
        temporal: String,
        /// The brains whose rows of `swarm batch --temporal` it takes
        #[arg(value_name = "BRAIN")]
        brains: Vec<PathBuf>,
        #[command(flatten)]
        choices: Choices,
    },
    /// Report a brain's mistakes, draw its layers, and list what it may touch
    Check {
        #[command(flatten)]
        brain: BrainArgs,
        /// Also make one short call to each host
        #[arg(long)]
        probe: bool,
    },
    /// Run the brain's tests/*.yaml, with no model, network, publishing or history
    Test {
        /// A folder, a YAML file, or the name of a built-in brain
        brain: PathBuf,
        /// Write a test that does what this stored run did, such as `last`
        #[arg(long, value_name = "RUN")]
        record: Option<String>,
    },
    /// Build or refresh a brain's Knowledge; a run does so by itself
    Learn {
        #[command(flatten)]
        brain: BrainArgs,
    },
    /// Start a brain of your own
    #[command(after_help = crate::examples::listing())]
    New {
        /// A folder that is new or empty
        dir: PathBuf,
        /// The built-in brain to copy
        #[arg(long, value_name = "EXAMPLE", default_value = "task-breaker")]
        from: String,
    },
    /// List or search past runs, or delete some
    Runs {
        #[command(flatten)]
        search: SearchArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// List this many of the latest [default: 20, and all with --json]
        #[arg(long, short = 'n', value_name = "N")]
        last: Option<usize>,
        /// Delete these runs and their cache entries; `all` deletes every run
        #[arg(long, value_name = "RUN", num_args = 1.., conflicts_with_all = ["json", "last", "words", "brain", "kind", "status"])]
        delete: Vec<String>,
    },
    /// Show a run's tree of signals, with its prompts and replies
    Show {
        /// An id, the start of one, or `last`
        run: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Print long texts whole
        #[arg(long, conflicts_with = "json")]
        full: bool,
        /// Only the signal with this path, and those below it
        #[arg(long, value_name = "PATH")]
        at: Option<String>,
        /// Print one web page that holds the whole run, to share
        #[arg(long, conflicts_with_all = ["json", "full", "at"])]
        html: bool,
    },
    /// List, fetch or remove the embedded engine's models
    #[cfg(feature = "local")]
    #[command(args_conflicts_with_subcommands = true)]
    Models {
        #[command(subcommand)]
        action: Option<Models>,
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write a man page for each command into this folder
    #[command(hide = true)]
    Man { dir: PathBuf },
}

#[cfg(feature = "local")]
#[derive(Subcommand)]
pub enum Models {
    /// List those that are kept, with their sizes (the default)
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Download models and make them ready to run
    #[command(visible_alias = "pull")]
    Fetch {
        /// OWNER/MODEL or OWNER/MODEL/FILE.gguf on the hub, or `local` for the default
        #[arg(default_value = "local")]
        names: Vec<String>,
    },
    /// Delete models
    #[command(visible_alias = "rm")]
    Remove {
        /// As they are listed
        #[arg(required = true)]
        names: Vec<String>,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("updating").multiple(true).requires("output").conflicts_with_all(NOT_WITH_UPDATES))]
pub struct BatchArgs {
    /// CSV, TSV, a workbook, JSON Lines, JSON, a text file with a task on each line, or a folder of files
    pub file: PathBuf,
    /// The workbook's sheet [default: the first that is visible and has rows]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template such as "%%title%%: %%body%%" [default: task, or the only one]
    #[arg(long, value_name = "COLUMN")]
    pub task: Option<String>,
    /// Write to this .csv, .tsv, .xlsx or .jsonl file [default: JSON Lines on standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Run a sample of this many rows, and estimate the time, tokens and cost of all
    #[arg(long, value_name = "N", conflicts_with = "temporal")]
    pub rows: Option<usize>,
    /// Another number gives another sample [default: 0]
    #[arg(long, value_name = "N", requires = "rows")]
    pub seed: Option<u64>,
    /// Run only the rows that are new or changed since the last batch into the output, and keep one table
    #[arg(long, group = "updating")]
    pub update: bool,
    /// Update the output now, and again whenever the input changes
    #[arg(long, group = "updating")]
    pub watch: bool,
    /// The column of ids by which an update knows a row [default: all its cells]
    #[arg(long, value_name = "COLUMN", requires = "updating")]
    pub key: Option<String>,
    /// Have an update also run the rows that were finished before the brain was edited
    #[arg(long, requires = "updating")]
    pub redo: bool,
    /// Hand the rows to the workers behind this Temporal server; they go on if this command ends
    #[arg(long, value_name = "ADDR", conflicts_with_all = ["cache", "no_history", "model", "read", "write", "net"])]
    pub temporal: Option<String>,
}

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

#[derive(Args)]
pub struct ServedArgs {
    /// Folders, YAML files or built-in brains; each is served under the name of its folder or file
    #[arg(required = true, value_name = "BRAIN")]
    pub brains: Vec<PathBuf>,
    #[command(flatten)]
    pub choices: Choices,
    /// Reuse the replies to identical calls in earlier runs
    #[arg(long)]
    pub cache: bool,
    /// Take this many runs at once, and refuse more
    #[arg(long, value_name = "N", default_value = "1000")]
    pub queue: NonZeroUsize,
}

#[derive(Args)]
pub struct ListenArgs {
    /// The address and port; any but a loopback address needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642")]
    pub listen: String,
    /// What clients must give as their API key; the variable keeps it out of the list of processes
    #[arg(long, env = "SWARM_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Let pages from this origin call the server, as in https://chat.example.com
    #[arg(long, value_name = "ORIGIN", value_parser = origin)]
    pub allow_origin: Vec<String>,
    /// Answer under this name too, as in host.docker.internal
    #[arg(long, value_name = "NAME", value_parser = host)]
    pub allow_host: Vec<String>,
    /// Open the page in the browser
    #[arg(long)]
    pub open: bool,
}

#[derive(Args)]
pub struct SearchArgs {
    /// Words that each stand in a run's id, brain, task, results or error
    words: Vec<String>,
    /// Only the runs of brains with this in their name
    #[arg(long, value_name = "NAME")]
    brain: Option<String>,
    /// Only the runs of this kind
    #[arg(long, value_parser = RunFilter::KINDS)]
    kind: Option<String>,
    /// Only the runs with this status
    #[arg(long, value_parser = RunFilter::STATUSES)]
    status: Option<String>,
}

impl From<SearchArgs> for RunFilter {
    fn from(SearchArgs { words, brain, kind, status }: SearchArgs) -> Self {
        Self { words: words.join(" "), brain, kind, status }
    }
}

fn origin(text: &str) -> Result<String, &'static str> {
    let whole = text.trim_end_matches('/').split_once("://").is_some_and(|(_, rest)| host(rest).is_ok());
    whole.then(|| text.into()).ok_or("write one origin with its scheme and no path, as in http://localhost:3000")
}

fn host(text: &str) -> Result<String, &'static str> {
    let plain = !text.is_empty() && !text.contains(['/', '*', ',', ' ']);
    plain.then(|| text.into()).ok_or("write one name without a scheme, as in host.docker.internal")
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

#[derive(Args)]
pub struct EvalArgs {
    /// CSV, TSV, a workbook, JSON Lines or JSON
    pub file: PathBuf,
    /// The workbook's sheet [default: the first that is visible and has rows]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template such as '%%title%%: %%body%%' [default: task, or the only other one]
    #[arg(long, value_name = "COLUMN")]
    pub task: Option<String>,
    /// The column that holds the right answers; several are the fields of a JSON result
    #[arg(long, value_name = "COLUMN", required = true)]
    pub expect: Vec<String>,
    /// exact (trimmed, without case), number (the last one in the result), contains, fields, f1 (the overlap of words),
    /// FILE.lua or judge:MODEL [default: exact, or fields for several columns]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub scorer: Option<String>,
    /// What decides the verdict: accuracy, macro-f1 or f1:LABEL [default: the scorer's own]
    #[arg(long)]
    pub metric: Option<String>,
    /// Give the same rows to this model or brain; may be repeated
    #[arg(long, value_name = "MODEL_OR_BRAIN")]
    pub against: Vec<String>,
    /// What a bare model is asked, with %%TASK%% for the task [default: the task alone]
    #[arg(long, value_name = "TEMPLATE", requires = "against")]
    pub against_prompt: Option<String>,
    /// Take a random sample of this many rows
    #[arg(long, value_name = "N")]
    pub rows: Option<usize>,
    /// Leave out the rows that `--rows N` takes, such as those that you tuned on
    #[arg(long, value_name = "N", default_value = "0")]
    pub skip: usize,
    /// Another number gives another sample
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
    /// Write each contender's result for each row to this .csv, .tsv, .xlsx or .jsonl file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write a page with plots, all labels and fields, and the wrong rows
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Exit with 1 if the brain scores less, as in 0.9 or 90%
    #[arg(long, value_name = "SCORE", value_parser = share)]
    pub min_score: Option<f64>,
}

impl From<EvalArgs> for EvaluationSpec {
    fn from(flags: EvalArgs) -> Self {
        let mut spec = Self::default();
        spec.file = flags.file;
        spec.sheet = flags.sheet;
        spec.task = flags.task;
        let mut columns = flags.expect.into_iter();
        spec.expect = columns.next().unwrap_or_default();
        spec.also_expect = columns.collect();
        spec.scorer =
            flags.scorer.unwrap_or_else(|| if spec.also_expect.is_empty() { "exact" } else { "fields" }.into());
        spec.metric = flags.metric;
        spec.against = flags.against;
        spec.against_prompt = flags.against_prompt;
        spec.rows = flags.rows;
        spec.skip = flags.skip;
        spec.seed = flags.seed;
        spec.output = flags.output;
        spec.report = flags.report;
        spec.min_score = flags.min_score;
        spec
    }
}

#[derive(Args)]
pub struct TuneArgs {
    /// The table: CSV, TSV, a workbook, JSON Lines or JSON. A brain to begin with may stand before it
    #[arg(value_name = "FILE", required = true, num_args = 1..=2)]
    pub brain_and_file: Vec<PathBuf>,
    /// The folder for the winner, which must be new or empty
    #[arg(long, short, value_name = "DIR")]
    pub output: PathBuf,
    /// The workbook's sheet [default: the first that is visible and has rows]
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// The column that holds the tasks, or a template such as '%%title%%: %%body%%' [default: task, or the only other one]
    #[arg(long, value_name = "COLUMN")]
    pub task: Option<String>,
    /// The column that holds the right answers; several are the fields of a JSON result
    #[arg(long, value_name = "COLUMN", required_unless_present = "teacher")]
    pub expect: Vec<String>,
    /// exact, number, contains, fields, f1, FILE.lua or judge:MODEL [default: what suits the answers]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub scorer: Option<String>,
    /// What is made as high as can be: accuracy, macro-f1 or f1:LABEL [default: the scorer's own]
    #[arg(long)]
    pub metric: Option<String>,
    /// A language model that it may use, or none; may be repeated [default: the brain's own]
    #[arg(long, value_name = "MODEL")]
    pub with: Vec<String>,
    /// Try no learned model, so that a language model gives each answer
    #[arg(long)]
    pub no_learned: bool,
    /// A value to try for one of the brain's Vars; may be repeated
    #[arg(long = "try", value_name = "VAR=VALUE", value_parser = pair)]
    pub tries: Vec<(String, String)>,
    /// A table of held-out rows [default: a part of the table]
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Set Confidence.Min so that, with 95% certainty, this share of the sure results is right, as in 0.95
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub accuracy: Option<f64>,
    /// A model that proposes instructions, and that labels the rows if there is no --expect
    #[arg(long, value_name = "MODEL")]
    pub teacher: Option<String>,
    /// Another number parts the rows in another way
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
    /// Write a page that plots each candidate's score against its cost
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print the outcome as JSON
    #[arg(long)]
    pub json: bool,
    /// Reuse the replies to identical calls in earlier runs
    #[arg(long)]
    pub cache: bool,
    #[command(flatten)]
    pub choices: Choices,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().map(|number| number / whole).ok();
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("give a fraction such as 0.9, or a percentage such as 90%")
}

#[derive(Args)]
pub struct Resume {
    /// An id, the start of one, or `last`
    pub run: String,
    #[command(flatten)]
    pub ruling: RulingArgs,
    /// The waiting checkpoint to rule on, by its path, its id or its row's number
    #[arg(long, value_name = "PATH", requires = "ruling", conflicts_with = "rulings")]
    pub at: Option<String>,
    /// Rule on all waiting checkpoints
    #[arg(long, requires = "ruling", conflicts_with_all = ["at", "rulings"])]
    pub all_waiting: bool,
    /// Take and teach an edit even if it does not fit the layer's Choices or Schema
    #[arg(long, requires = "ruling", conflicts_with_all = ["approve", "reject", "retry"])]
    pub force: bool,
    /// Also try again the failed rows and skipped tasks that the run went past
    #[arg(long)]
    pub retry_failed: bool,
    #[command(flatten)]
    pub view: View,
    /// Take the model entries from this file instead
    #[arg(long, value_name = "FILE")]
    pub models: Option<PathBuf>,
    /// Change one of the run's limits, as in calls=20000
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    pub limit: Vec<(String, String)>,
    #[command(flatten)]
    pub allow: Allowed,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[group(id = "ruling", multiple = false)]
pub struct RulingArgs {
    /// Let the waiting result go on
    #[arg(long)]
    approve: bool,
    /// Drop the waiting task
    #[arg(long)]
    reject: bool,
    /// Go on with this text as the result
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    edit: Option<String>,
    /// Have the model try again, with this feedback
    #[arg(long, value_name = "FEEDBACK", allow_hyphen_values = true)]
    retry: Option<String>,
    /// Read the rulings from a batch's output, or from a copy of it
    #[arg(long, value_name = "FILE")]
    pub rulings: Option<PathBuf>,
}

impl RulingArgs {
    pub fn ruling(self) -> Option<Ruling> {
        let plain = self.approve.then_some(Ruling::Approve).or(self.reject.then_some(Ruling::Reject));
        plain.or(self.edit.map(Ruling::Edit)).or(self.retry.map(Ruling::Retry))
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write it as NAME=VALUE")
}

pub fn parse() -> Command {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    // The Go program's only form: `-swarm DIR`, with one dash or two, and a space or `=`.
    let first = words.get(1).and_then(|word| word.to_str()).unwrap_or_default().to_owned();
    let (flag, folder) = first.split_once('=').map_or((first.as_str(), None), |(flag, folder)| (flag, Some(folder)));
    if matches!(flag, "-swarm" | "--swarm") {
        let all = words.iter().all(|word| word != "--all").then_some("--all");
        words.splice(1..2, ["chat"].into_iter().chain(all).chain(folder).map(OsString::from));
    }
    Cli::parse_from(words).command
}
