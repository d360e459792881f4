//! What a layer may name: placeholders, functions and models.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Roster;
use super::files::Files;
use super::reader::{Fields, Item};
use super::warnings::placeholders::{self, Foreign};
use crate::brain::Backend;
use crate::brain::{Meaning, ResolvedModel, Slot, Template};
use crate::report::Place;
use crate::script::{Function, Gives, Scripts, Unusable};
use crate::text::Text;
use crate::text::{same_name, suggest};
use crate::world::{Corpus, Knowledge, World};

pub(super) struct Scope<'a> {
    pub files: &'a Files<'a>,
    pub roster: &'a Roster,
    scripts: &'a Scripts,
    vars: &'a BTreeMap<String, Text>,
    /// Each layer's name and what it means from the layer being read, by index.
    pub layers: Vec<(String, Meaning)>,
    /// Whether a template of the layer being read holds `%%PREVIOUS%%`.
    pub uses_previous: bool,
    /// Whether the step being read comes after its layer's `Research`.
    pub has_research: bool,
    /// Whether all of that `Research` is of examples.
    pub has_only_examples: bool,
    /// Whether a layer that has been read gives a confidence.
    pub has_confidence: bool,
    pub world: &'a World,
}

impl<'a> Scope<'a> {
    pub fn new(
        files: &'a Files<'a>,
        roster: &'a Roster,
        scripts: &'a Scripts,
        vars: &'a BTreeMap<String, Text>,
        world: &'a World,
    ) -> Self {
        Self {
            files,
            roster,
            scripts,
            vars,
            layers: Vec::new(),
            uses_previous: false,
            has_research: false,
            has_only_examples: false,
            has_confidence: false,
            world,
        }
    }

    fn names(&self, extra: Option<&Slot>) -> Vec<(String, Meaning)> {
        let only = |slot: Slot, why: &str| if extra == Some(&slot) { Ok(slot) } else { Err(why.to_owned()) };
        let built_in = [
            ("TASK", Ok(Slot::Task)),
            ("INPUT", Ok(Slot::Input)),
            ("RUN", Ok(Slot::Run)),
            ("PATH", Ok(Slot::Path)),
            ("PREVIOUS", Ok(Slot::Previous)),
            ("RESULT", only(Slot::Result, "there is no result yet; the layer before handed its result on as %%TASK%%")),
            (
                "RESEARCH",
                Some(Slot::Research)
                    .filter(|_| self.has_research)
                    .ok_or_else(|| "it stands in the steps after a layer's own `Research`".into()),
            ),
            ("CANDIDATES", only(Slot::Candidates, "it belongs in the `Prompt` of `Decide`")),
        ];
        let vars = self.vars.keys().map(|name| (name.clone(), Ok(Slot::Var(name.clone()))));
        // The nearest of two earlier layers with one name is meant.
        let (earlier, others): (Vec<_>, Vec<_>) = self.layers.iter().rev().cloned().partition(|layer| layer.1.is_ok());
        built_in
            .into_iter()
            .map(|(name, meaning)| (name.into(), meaning))
            .chain(vars)
            .chain(earlier)
            .chain(others)
            .collect()
    }

    /// A template in which `extra` is allowed too.
    pub fn template(&mut self, item: Item<'_>, extra: Option<Slot>) -> Option<Template> {
        let source = item.text()?;
        let names = if source.contains(['%', '{']) { self.names(extra.as_ref()) } else { Vec::new() };
        let (template, unknown) = Template::parse(&source, &names);
        let (place, line_for_line) = item.text_place();
        let at_line = |line: usize| place.at(place.line + if line_for_line { line } else { 0 });
        for unknown in unknown {
            item.mistakes.add(at_line(unknown.line).text(&unknown.written).mistake(unknown.message, unknown.hint));
        }
        let usable: Vec<_> =
            names.iter().filter(|(_, meaning)| meaning.is_ok()).map(|(name, _)| name.as_str()).collect();
        for Foreign { line, written, meant } in placeholders::find(&source, &usable) {
            let message = format!("`{written}` is no placeholder, and stays as it is");
            self.files.warn(&at_line(line).text(written), message, format!("write `%%{meant}%%`"));
        }
        if self.has_only_examples && template.uses(&Slot::Research) {
            let message = "`%%RESEARCH%%` is always empty here, since this layer researches only examples";
            self.files.warn(&place, message, "remove it: examples are shown to the model as earlier turns");
        }
        self.uses_previous |= template.uses(&Slot::Previous);
        Some(template)
    }

    /// A template of our own, for a key that the author left out.
    pub fn default_template(&self, source: &str, extra: Slot) -> Template {
        Template::parse(source, &self.names(Some(&extra))).0
    }

    /// `NAME`, or `{NAME: {arguments}}`.
    pub fn function(&self, item: Item<'_>, gives: Gives) -> Option<Function> {
        let (name, arguments) = match item.is_map().then(|| item.pairs()).as_deref() {
            None => (item.text()?, serde_json::Value::Null),
            Some([call]) if call.is_map() || call.is_null() => (call.name.to_owned(), call.json()),
            Some(_) => return item.refuse("this is not a function", "write NAME, or {NAME: {Argument: value}}"),
        };
        let unusable = |Unusable { at, message, hint, .. }| {
            at.map_or_else(|| item.place.clone(), |(file, line)| Place::line_of(file, line)).mistake(message, hint)
        };
        item.mistakes.keep(self.scripts.function(name.trim(), arguments, gives).map_err(unusable))
    }

    pub fn functions(&self, fields: &Fields<'_>, key: &str, gives: Gives) -> Vec<Function> {
        fields.list(key).into_iter().filter_map(|item| self.function(item, gives)).collect()
    }

    pub fn models(&self, fields: &Fields<'_>, key: &str) -> Vec<Arc<ResolvedModel>> {
        let model = |item: Item<'_>| {
            let name = item.filled()?;
            match self.roster.learned_from(&name) {
                Some(body) => self.roster.replaced_by_name(name.trim()).or_else(|| self.learned_model(body, item)),
                None => self.roster.resolve(&name, item.place, item.mistakes),
            }
        };
        fields.list(key).into_iter().filter_map(model).collect()
    }

    /// The `Knowledge` of this name, if it has `Examples`. `user` is what needs it.
    pub fn examples(&self, name: &str, user: &str, item: Item<'_>) -> Option<&'a Arc<Knowledge>> {
        let with_examples = self.world.knowledge.iter().filter(|body| matches!(body.corpus, Corpus::Examples { .. }));
        let Some(body) = with_examples.clone().find(|body| same_name(&body.name, name)) else {
            let hint = match with_examples.clone().next() {
                Some(_) => suggest(name, with_examples.map(|body| body.name.as_str())),
                None => format!("declare it, as in `Knowledge: {{{name}: {{Examples: examples.csv}}}}`"),
            };
            return item.refuse(format!("`{user}` needs `Knowledge` of that name with `Examples`"), hint);
        };
        Some(body)
    }

    fn learned_model(&self, name: &str, item: Item<'_>) -> Option<Arc<ResolvedModel>> {
        let body = self.examples(name, &format!("learned/{name}"), item)?;
        body.want_specialist();
        Some(Arc::new(ResolvedModel {
            name: format!("learned/{}", body.name).into(),
            window: None,
            // It needs none, so the layer's other models may have them.
            calls_tools: true,
            backend: Backend::Learned(body.clone()),
        }))
    }

    /// For a step that judges or merges, which a learned model cannot do.
    pub fn panel_models(
        &self,
        fields: &Fields<'_>,
        inherited: &[Arc<ResolvedModel>],
        item: Item<'_>,
    ) -> Vec<Arc<ResolvedModel>> {
        let models = self.neuron_models(fields, inherited, item.place);
        if let Some(learned) = models.iter().find(|model| model.specialty().is_some()) {
            let message = format!("`{}` reads no prompt, so it cannot serve `{}`", learned.name, item.name);
            item.complain(message, format!("give `{}` a language model under its own `NeuronModels`", item.name));
        }
        models
    }

    /// The models under `NeuronModels`; without any, `inherited`; without those, the default.
    pub fn neuron_models(
        &self,
        fields: &Fields<'_>,
        inherited: &[Arc<ResolvedModel>],
        place: &Place,
    ) -> Vec<Arc<ResolvedModel>> {
        match (fields.list("NeuronModels").is_empty(), inherited) {
            (false, _) => self.models(fields, "NeuronModels"),
            (true, []) => {
                self.roster.resolve(self.roster.default_name(), place, self.files.mistakes).into_iter().collect()
            }
            (true, inherited) => inherited.to_vec(),
        }
    }
}
