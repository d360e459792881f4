//! Takes the place of `temporal.rs` in a build without the feature.

use std::io;
use std::path::PathBuf;

use swarm_brain::remote::HOW_TO_GET_TEMPORAL;
use swarm_brain::{Brain, Loader, Run, Table, TableRow, Thought};

use crate::args::Choices;
use crate::refusal::{Exit, Refusal};

fn absent<T>() -> Result<T, Refusal> {
    Err(Refusal::usage("this build has no Temporal", HOW_TO_GET_TEMPORAL))
}

pub fn require() -> Result<(), Refusal> {
    absent()
}

pub fn equip(loader: Loader) -> Loader {
    loader
}

pub async fn settle() {}

pub async fn batch(
    _: &str,
    _: &Brain,
    _: Run,
    _: &Table,
    _: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> Result<Thought, Refusal> {
    absent()
}

pub fn worker(_: &str, _: &[PathBuf], _: &Choices) -> Exit {
    absent()
}
