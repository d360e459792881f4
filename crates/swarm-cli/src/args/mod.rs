//! The command line.

mod batch;
mod history;
mod measure;
mod serve;
mod shared;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use clap_complete::Shell;

pub use self::batch::BatchArgs;
pub use self::history::{Resume, SearchArgs};
pub use self::measure::{EvalArgs, TuneArgs};
pub use self::serve::{ListenArgs, ServedArgs};
pub use self::shared::{BrainArgs, Choices, Store, View};

const AFTER_HELP: &str = "\
Try:   swarm run task-breaker \"Plan a village fair\"

Exit codes: 0 done, 1 failed, 2 wrong usage or a mistake in the brain, 3 waiting at a checkpoint, \
4 a limit reached, 130 interrupted.";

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
