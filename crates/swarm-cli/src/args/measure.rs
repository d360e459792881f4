//! The flags of `swarm eval` and `swarm tune`.

use std::path::PathBuf;

use clap::Args;
use swarm_brain::EvaluationSpec;

use super::shared::{Choices, pair};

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
    /// Have the brain hold its unsure results for a person, and learn from the rulings
    #[arg(long, requires = "accuracy")]
    pub review: bool,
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
