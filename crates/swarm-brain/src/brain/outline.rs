//! Describes a brain to its author.

use std::sync::Arc;

use super::definition::By;
use super::form::FormKind;
use super::{Brain, Layer, OnError, Publication, Research, ResolvedModel, Stage};
use crate::script::Function;
use crate::{Outline, Plan};

impl Brain {
    /// Its layers, and the slots of its hosts. Models that take turns on one Ollama share that host's slots.
    pub fn plan(&self) -> Plan {
        let mut hosts = Vec::<(String, usize)>::new();
        for host in self.hosts().iter().filter(|host| !host.embeds && !host.reranks) {
            match hosts.iter_mut().find(|(label, _)| label == host.label()) {
                Some((_, slots)) if host.provider == "ollama" => *slots = host.slots.max(*slots),
                Some((_, slots)) => *slots += host.slots,
                None => hosts.push((host.label().into(), host.slots)),
            }
        }
        Plan { layers: self.outline(), hosts }
    }

    /// Its layers in order. The members of a `Parallel` group share an inner list.
    fn outline(&self) -> Vec<Vec<Outline>> {
        let outline = |layer: &Layer| Outline { name: layer.name.to_string(), steps: layer.steps() };
        let groups = self.0.stages.iter().map(Stage::layers).filter(|members| !members.is_empty());
        groups.map(|members| self.0.layers[members].iter().map(outline).collect()).collect()
    }
}

impl Layer {
    fn steps(&self) -> Vec<String> {
        let qa = &self.qa;
        let steps = [
            self.reduce.as_ref().map(|reduce| {
                let per = reduce.per.as_ref().map_or("all tasks".into(), |per| format!("the tasks of each `{per}`"));
                format!("gathers {per}{}", reduce.batch.map(|size| format!(", {size} at a time")).unwrap_or_default())
            }),
            functions("only when", self.when.as_slice()),
            self.in_order.then(|| "takes its tasks in order".into()),
            self.task.as_ref().map(|_| "rewrites the task".into()),
            functions("changes the task with", &self.change_task),
            phrase(
                "researches",
                self.research
                    .iter()
                    .map(|research| match research {
                        Research::File(aim) | Research::Page(aim) => &*aim.shown,
                        Research::Search { .. } => "the web",
                        Research::Knowledge { body, .. } => &body.name,
                        Research::Function(function) => &function.name,
                    })
                    .collect(),
            ),
            functions("changes the prompt with", &self.change_prompt),
            models("calls", self.neurons.iter().map(|neuron| &neuron.model)),
            phrase("with the tools of", self.tools.iter().map(|toolbox| &*toolbox.server.name).collect()),
            self.form.as_ref().map(|form| match form.kind() {
                FormKind::Schema => "holds the reply to a schema".into(),
                FormKind::Choices => "holds the reply to its choices".into(),
            }),
            self.quote.as_ref().map(|_| "holds its values to the text".into()),
            functions("changes the result with", &self.change_result),
            functions("checks with", &qa.functions),
            qa.command.as_ref().map(|command| format!("checks with `{}`", command.words.join(" "))),
            qa.judge.as_ref().and_then(|judge| models("is judged by", &judge.models)),
            self.decide.as_ref().and_then(|decide| {
                let samples = decide.samples;
                match &decide.by {
                    By::Vote { lead: Some(lead), .. } => {
                        Some(format!("votes on up to {samples} samples, to a lead of {lead}"))
                    }
                    By::Vote { .. } => Some(format!("votes on {samples} samples")),
                    By::Fields => Some(format!("votes on each field of {samples} samples")),
                    By::Similar => Some(format!("takes the most central of {samples} samples")),
                    By::Score(score) => Some(format!("takes the best of {samples} samples by {}", score.name)),
                    By::Judge(panel) => models(&format!("has one of {samples} samples picked by"), &panel.models),
                    By::Merge(panel) => models(&format!("has {samples} samples merged by"), &panel.models),
                }
            }),
            self.least_confidence.map(|least| match least {
                0.0 => "gives a confidence".into(),
                least => format!("is unsure below {least}"),
            }),
            models("escalates to", self.escalate.iter().map(|neuron| &neuron.model)),
            self.repeat.as_ref().map(|repeat| match &repeat.until {
                Some(until) => format!("repeats until {}, at most {} times", until.name, repeat.max),
                None => format!("runs {} times", repeat.max),
            }),
            self.checkpoint.as_ref().map(|checkpoint| {
                format!("waits for a person{}", if checkpoint.only_unsure { " when unsure" } else { "" })
            }),
            phrase(
                "publishes",
                self.publish
                    .iter()
                    .map(|publication| match publication {
                        Publication::File { path, .. } => &*path.shown,
                        Publication::Email { .. } => "a mail",
                        Publication::Webhook { .. } => "to a webhook",
                    })
                    .collect(),
            ),
            functions("splits with", &self.result_to_tasks),
            (self.on_error == OnError::Skip).then(|| "skips a task that fails".into()),
            (self.on_error == OnError::Keep).then(|| "keeps the last attempt of a task that fails".into()),
        ];
        steps.into_iter().flatten().collect()
    }
}

fn functions(verb: &str, functions: &[Function]) -> Option<String> {
    phrase(verb, functions.iter().map(|function| &*function.name).collect())
}

fn models<'a>(verb: &str, models: impl IntoIterator<Item = &'a Arc<ResolvedModel>>) -> Option<String> {
    phrase(verb, models.into_iter().map(|model| &*model.name).collect())
}

fn phrase(verb: &str, names: Vec<&str>) -> Option<String> {
    (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")))
}
