//! All that the command does through Temporal. `no_temporal.rs` takes its place in a build without the feature.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use swarm_brain::remote::{self, RowWorker};
use swarm_brain::{Brain, Loader, Run, RunSpec, Table, TableRow, Thought};
pub use swarm_temporal::settle;
use swarm_temporal::{Models, Workers};

use crate::args::Choices;
use crate::print::{aside, tame, warning};
use crate::{examples, interrupt};

use crate::refusal::{Exit, Refusal};
use crate::runtime::runtime;

pub fn require() -> Result<(), Refusal> {
    Ok(())
}

pub fn equip(loader: Loader) -> Loader {
    let models = Models::default();
    remote::with_temporal(loader, Arc::new(move |address, name| models.get(address, name)))
}

pub async fn batch(
    address: &str,
    brain: &Brain,
    run: Run,
    table: &Table,
    sink: impl FnMut(&TableRow, &Thought) -> io::Result<()>,
) -> Result<Thought, Refusal> {
    Ok(remote::batch(run, table, &Workers::new(address, brain), sink).await)
}

pub fn worker(address: &str, brains: &[PathBuf], choices: &Choices) -> Exit {
    if brains.is_empty() && *choices != (Choices { models: choices.models.clone(), ..Choices::default() }) {
        let message = "`--model`, `--var`, `--limit` and `--allow-*` are for brains, and none is named";
        return Err(Refusal::usage(message, "list the models to serve in a file, and give it as `--models`"));
    }
    let loader = swarm_brain::Choices::from(choices.clone()).apply_to(&equip(examples::loader()));
    let services = remote::services(&loader)?;
    let mut offers: Vec<_> =
        services.iter().map(|model| format!("the model {} ({} at once)", model.name, model.slots)).collect();
    let mut row_workers = Vec::new();
    for name in brains {
        let brain = RunSpec::new(name).load(&loader)?;
        offers.push(format!("the brain {} (version {})", brain.name(), remote::version(&brain)));
        row_workers.push(RowWorker::new(brain, |text| aside(warning(text)))?);
    }
    if offers.is_empty() {
        return Err(Refusal::usage("there is nothing to serve", "name a brain, or give `--models` a file of models"));
    }
    let runtime = runtime()?;
    let ready = || drop(writeln!(io::stdout(), "Serving {}.", tame(&offers.join(", "))));
    let worked =
        runtime.block_on(swarm_temporal::work(address, services, row_workers, ready, interrupt::first(&runtime)));
    runtime.block_on(settle());
    worked.map(|()| 0).map_err(|fault| Refusal::failed(fault.into()))
}
