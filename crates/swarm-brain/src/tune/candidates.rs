//! Proposes the designs that enter the race, the likeliest first.

use super::design::{Change, Design};
use super::edits::Writer;
use super::kind::Kind;
use crate::brain::{Check, FormRule, Layer, Research};
use crate::text::same_name;

/// More would leave too few rows for each.
const MOST_DESIGNS: usize = 64;
const FEW_EXAMPLES: usize = 3;
const MANY_EXAMPLES: usize = 8;

/// Whether the table's answers are those of the answering layer to the table's tasks, and so can be its examples.
pub(super) fn answers_directly(writer: &Writer) -> bool {
    let layer = writer.answering_layer();
    let others_keep_it =
        writer.original.0.layers.iter().all(|other| other.index == layer.index || other.keeps_its_task());
    others_keep_it && takes_examples(layer) && layer.result_to_tasks.is_empty()
}

/// Whether what enters the layer is what its model is asked about.
pub(super) fn takes_examples(layer: &Layer) -> bool {
    layer.calls()
        && layer.task.is_none()
        && layer.change_task.is_empty()
        && layer.repeat.is_none()
        && layer.reduce.is_none()
}

/// The model that embeds examples: the one that the brain has for that, or the embedded one.
pub(super) fn embedder(writer: &Writer) -> String {
    let own = writer.original.0.world.knowledge.iter().find_map(|body| body.model.as_ref());
    own.map_or_else(|| "local".into(), |model| model.name.to_string())
}

/// What may be tried on a language model.
pub(super) struct Choices<'a> {
    pub writer: &'a Writer,
    pub kind: &'a Kind,
    pub models: &'a [Option<String>],
    pub tries: &'a [(String, String)],
    /// For the nearest examples, if it has been seen to work.
    pub embed: Option<String>,
    /// How many worked examples each layer has.
    pub worked: usize,
    pub instructions: Vec<String>,
}

impl Choices<'_> {
    /// Each way to combine one option of each sort. After the likeliest, those with fewer changes come first.
    pub fn designs(&self) -> Vec<Design> {
        let models = self.models.iter().map(|model| model.clone().map(Change::Model)).collect();
        let mut sorts: Vec<Vec<Option<Change>>> = vec![models, self.examples(), self.quoting()];
        // A budget that has room for few should have this one: the first model, with examples and `Quote`.
        let places = sorts.iter().zip([0, 1, 1]);
        let likeliest = Design(places.filter_map(|(options, place)| options.get(place)?.clone()).collect());
        sorts.extend(self.values());
        sorts.extend(self.siftings());
        let instruction = |(number, text): (usize, &String)| Some(Change::Instructions { number, text: text.clone() });
        sorts.push([None].into_iter().chain((1..).zip(&self.instructions).map(instruction)).collect());

        // A design's rank is the sum of the places that its options have in their sorts.
        let mut designs = vec![(0, Design::default())];
        for options in sorts {
            let extended = |(rank, design): &(usize, Design)| {
                let with = |(place, option): (usize, &Option<Change>)| {
                    (rank + place, option.clone().map_or_else(|| design.clone(), |change| design.and(change)))
                };
                options.iter().enumerate().map(with).collect::<Vec<_>>()
            };
            designs = designs.iter().flat_map(extended).collect();
            designs.sort_by_key(|(rank, design)| {
                let has_several_changes = design.0.len() > 1 + usize::from(design.model().is_some());
                (*design != likeliest, has_several_changes, *rank)
            });
            designs.truncate(MOST_DESIGNS);
        }
        designs.into_iter().map(|(_, design)| design).collect()
    }

    fn examples(&self) -> Vec<Option<Change>> {
        let mut options = vec![None];
        let worked = [MANY_EXAMPLES, FEW_EXAMPLES].map(|count| count.min(self.worked));
        options.extend(worked.into_iter().filter(|count| *count > 0).map(|count| Some(Change::Worked(count))));
        options.dedup();
        let has_examples = self.writer.answering_layer().research.iter().any(Research::is_of_examples);
        // A bare number shows a model to leave its reasoning out.
        if answers_directly(self.writer) && !has_examples && (*self.kind != Kind::Numbers || self.worked == 0) {
            let nearest = |count| Change::Nearest { count, embed: self.embed.clone() };
            let changes = [
                nearest(MANY_EXAMPLES),
                nearest(FEW_EXAMPLES),
                Change::Fixed(MANY_EXAMPLES),
                Change::Fixed(FEW_EXAMPLES),
            ];
            options.extend(changes.map(Some));
        }
        options
    }

    fn quoting(&self) -> Vec<Option<Change>> {
        let layer = self.writer.answering_layer();
        let has_a_schema = matches!(&layer.form, Some(FormRule::Fixed(check)) if matches!(**check, Check::Schema(..)));
        [None].into_iter().chain((has_a_schema && layer.quote.is_none()).then_some(Some(Change::Quote))).collect()
    }

    /// A sort for each variable that has values to try.
    fn values(&self) -> Vec<Vec<Option<Change>>> {
        let of_variable = |(name, own): (&String, &crate::text::Text)| {
            let mut options = vec![None];
            for (_, value) in self.tries.iter().filter(|(tried, value)| same_name(tried, name) && **value != **own) {
                let option = Some(Change::Var(name.clone(), value.clone()));
                options.extend((!options.contains(&option)).then_some(option));
            }
            options
        };
        self.writer.original.0.vars.iter().map(of_variable).collect()
    }

    /// A sort for each search of `Knowledge`.
    fn siftings(&self) -> Vec<Vec<Option<Change>>> {
        let mut sorts = Vec::new();
        for layer in &self.writer.original.0.layers {
            for (entry, research) in layer.research.iter().enumerate() {
                let Research::Knowledge { sifting, .. } = research else { continue };
                let tops = [sifting.top * 2, sifting.top / 2].into_iter().filter(|top| *top > 0 && !sifting.is_fixed);
                let mut options: Vec<_> =
                    tops.map(|top| Some(Change::Top { layer: layer.index, entry, top })).collect();
                if sifting.reranker.is_none() && !research.is_of_examples() {
                    options.push(Some(Change::Rerank { layer: layer.index, entry }));
                }
                options.insert(0, None);
                sorts.push(options);
            }
        }
        sorts
    }
}
