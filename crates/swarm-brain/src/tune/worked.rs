//! Collects worked examples: what each layer was given and wrote, on rows that came out right.

use std::collections::BTreeMap;

use super::arena::{Arena, Seat, Stop};
use super::candidates::takes_examples;
use super::split::Labelled;
use super::workshop::as_examples;
use crate::eval::Trial;
use crate::stable::mix;
use crate::{Fate, Thought};

const WANTED: usize = 8;
/// So many are looked for, to take the briefest from.
const GATHERED: usize = 4 * WANTED;
/// A reply that is this many times shorter than the usual one has left its work out.
const TOO_BRIEF: usize = 4;
const ROWS_AT_A_TIME: usize = 8;
const MOST_ROWS: usize = 64;
const SHARE_OF_THE_BUDGET: f64 = 0.15;

impl Arena<'_> {
    /// Runs an entrant on rows that are never raced. Gives how many examples each layer that can take them has.
    pub async fn collect_worked_examples(&mut self, index: usize, seats: &[Seat]) -> Result<usize, Stop> {
        let layers = self.workshop.writer.original.0.layers.iter();
        // What `ChangeResultFns` have made of a reply is not what the model should write.
        let layers = layers.filter(|layer| {
            takes_examples(layer)
                && layer.change_result.is_empty()
                && !layer.research.iter().any(crate::brain::Research::is_of_examples)
        });
        let mut examples: BTreeMap<usize, Vec<Labelled>> = layers.map(|layer| (layer.index, Vec::new())).collect();
        let affordable = self.means("worked examples").await?.rows(SHARE_OF_THE_BUDGET, self.entrants[index].price());
        for seats in seats[..seats.len().min(MOST_ROWS).min(affordable)].chunks(ROWS_AT_A_TIME) {
            if examples.values().all(|own| own.len() >= GATHERED) {
                break;
            }
            self.run(index, seats, |trial, thought| keep_if_right(&mut examples, trial, thought)).await?;
        }
        examples.retain(|_, own| !own.is_empty());
        for (layer, own) in &mut examples {
            put_the_best_first(own);
            let text = as_examples(own.iter().take(WANTED));
            // Resumed with another budget, a tuning may find others, and must not replay what a file of that name gave.
            let file = format!("tuned-worked-{}-{:08x}.jsonl", layer + 1, mix(&text) >> 32);
            self.workshop.add_data(&file, text)?;
            self.workshop.writer.worked_files.push((*layer, file));
        }
        Ok(examples.values().map(Vec::len).min().unwrap_or(0).min(WANTED))
    }
}

/// The briefest that still show their work. A long reply is more often right by luck, and teaches a model to ramble.
fn put_the_best_first(examples: &mut [Labelled]) {
    examples.sort_by_key(|example| example.answer.len());
    let usual_length = examples[examples.len() / 2].answer.len();
    examples.sort_by_key(|example| example.answer.len() * TOO_BRIEF < usual_length);
}

fn keep_if_right(examples: &mut BTreeMap<usize, Vec<Labelled>>, trial: &Trial, thought: &Thought) {
    // A reply that was cut may end in the right number by chance.
    if !trial.is_right || thought.details.iter().any(|detail| detail.cut) {
        return;
    }
    // The signals of the brains inside it have other names.
    let own = || {
        thought.signals.iter().filter(|signal| signal.brain == thought.signals[0].brain && signal.fate == Fate::Done)
    };
    for (layer, examples) in examples {
        let first = own().find(|signal| signal.layer_index == *layer);
        let example = first.and_then(|signal| {
            Some(Labelled { number: 0, task: signal.task.to_string(), answer: signal.result.as_deref()?.into() })
        });
        examples.extend(example);
    }
}
