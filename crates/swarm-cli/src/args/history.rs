//! The flags that find a stored run, and those that go on with one.

use std::path::PathBuf;

use clap::Args;
use swarm_brain::Ruling;
use swarm_brain::workbench::RunFilter;

use super::shared::{Allowed, Reading, View, pair};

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
