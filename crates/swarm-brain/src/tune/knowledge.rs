//! What the original knows before the tuning. None of that may give a scored row's answer away.

use std::collections::{BTreeMap, HashSet};

use super::spec::TuningSpec;
use super::split::Labelled;
use super::twins::plain;
use super::workshop::EXAMPLES;
use crate::brain::Research;
use crate::paths::real;
use crate::world::{Corpus, Knowledge, Located, Trust};
use crate::{Brain, Problem};

/// Each task is `plain`.
#[derive(Clone, Default)]
pub(super) struct PriorKnowledge {
    /// The examples of the bodies that get the tuning's own, from an earlier tuning or from lessons.
    earlier: BTreeMap<String, Labelled>,
    /// The other bodies' names, each with the tasks of its examples.
    others: Vec<(String, HashSet<String>)>,
}

/// Whether its examples are the very table, or those of an earlier tuning.
pub(super) fn gets_the_tunings_examples(body: &Knowledge, spec: &TuningSpec) -> bool {
    matches!(&body.corpus, Corpus::Examples { file, .. } if real(&file.path()) == real(&spec.file) || file.text == EXAMPLES)
}

impl PriorKnowledge {
    /// It blocks.
    pub fn of(brain: &Brain, spec: &TuningSpec) -> Result<Self, Problem> {
        refuse_tables_as_documents(brain, spec)?;
        let mut prior = Self::default();
        for body in brain.0.world.knowledge.iter().filter(|body| matches!(body.corpus, Corpus::Examples { .. })) {
            let examples = body.all_examples(brain.largest_file()).into_iter().map(|example| {
                (
                    plain(&example.text),
                    Labelled { number: 0, task: example.text, answer: example.result.unwrap_or_default() },
                )
            });
            if gets_the_tunings_examples(body, spec) {
                prior.earlier.extend(examples);
            } else {
                prior.others.push((body.name.clone(), examples.map(|(task, _)| task).collect()));
            }
        }
        Ok(prior)
    }

    /// The earlier examples for which the table has no row.
    pub fn earlier_examples_beside<'a>(&self, rows: impl Iterator<Item = &'a Labelled>) -> Vec<Labelled> {
        let mut earlier = self.earlier.clone();
        rows.for_each(|row| drop(earlier.remove(&plain(&row.task))));
        earlier.into_values().collect()
    }

    /// Takes out the rows that are among the brain's other examples, and gives their number.
    pub fn leave_out_known(&self, rows: &mut Vec<Labelled>) -> Result<usize, Problem> {
        let all = rows.len();
        for (name, tasks) in &self.others {
            rows.retain(|row| !tasks.contains(&plain(&row.task)));
            let known = all - rows.len();
            if known > 0 && known >= rows.len() {
                return Err(Problem::new(
                    format!(
                        "{known} of the rows are among the examples of `{name}`, which would give their answers away"
                    ),
                    "name this very table as its `Examples`, and the tuning keeps the two apart",
                ));
            }
        }
        Ok(all - rows.len())
    }

    pub fn names_of_other_examples(&self) -> impl Iterator<Item = &str> {
        self.others.iter().map(|(name, _)| name.as_str())
    }
}

fn refuse_tables_as_documents(brain: &Brain, spec: &TuningSpec) -> Result<(), Problem> {
    let indexed = brain.0.world.knowledge.iter().flat_map(|body| match &body.corpus {
        Corpus::Documents(targets) => targets.to_vec(),
        Corpus::Examples { .. } => Vec::new(),
    });
    let read = brain.0.layers.iter().flat_map(|layer| &layer.research).filter_map(|research| file_of(brain, research));
    for target in indexed.chain(read) {
        if let Some(table) = [&spec.file].into_iter().chain(&spec.test).find(|table| target.covers(&real(table))) {
            let message =
                format!("the brain reads {} as a document, which would give the answers away", table.display());
            return Err(Problem::new(
                message,
                format!("move it out of `{}`, or name it under `Examples`", target.text),
            ));
        }
    }
    Ok(())
}

/// That of a `File` whose path has no placeholder.
pub(super) fn file_of(brain: &Brain, research: &Research) -> Option<Located> {
    let Research::File(target) = research else { return None };
    Some(Located::new(&brain.0.folder, target.template.literal()?, Trust::Written))
}
