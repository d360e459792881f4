//! `swarm models`.

use std::io::{self, Write};

use indicatif::HumanBytes;
use swarm_brain::Home;

use crate::args::Models;
use crate::driver::Driver;
use crate::live::Live;
use crate::print::{aside, json_line, tame};
use crate::refusal::{Exit, Refusal};

pub fn models(action: Models) -> Exit {
    let home = Home::from_env();
    match action {
        Models::List { json: true } => json_line(&mut io::stdout(), &home.models())?,
        Models::List { json: false } => list(&home)?,
        Models::Fetch { names } => {
            let driver = Driver::new()?;
            let live = Live::without_board();
            let fetched = names
                .iter()
                .try_for_each(|name| driver.runtime.block_on(home.fetch_model(name, |event| live.hear(event))));
            live.stop();
            fetched.map_err(Refusal::failed)?;
            list(&home)?;
        }
        Models::Remove { names } => {
            for name in names {
                aside(format_args!("Removed {}, which frees {}.", tame(&name), HumanBytes(home.remove_model(&name)?)));
            }
        }
    }
    Ok(0)
}

fn list(home: &Home) -> io::Result<()> {
    let models = home.models();
    let width = models.iter().map(|model| model.name.len()).max().unwrap_or(0);
    for model in &models {
        let note = [(model.default, "  the default"), (!model.whole, "  unfinished")]
            .map(|(holds, note)| if holds { note } else { "" });
        writeln!(
            io::stdout(),
            "{:<width$}  {:>11}{}",
            tame(&model.name),
            HumanBytes(model.bytes).to_string(),
            note.concat()
        )?;
    }
    match models.iter().map(|model| model.bytes).sum() {
        0 => aside("No models are kept yet. `swarm models fetch` gets the default, and so does the first run."),
        bytes => aside(format_args!("{} in {}", HumanBytes(bytes), home.state().join("models").display())),
    }
    Ok(())
}
