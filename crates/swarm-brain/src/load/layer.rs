//! Reads one layer.

use std::sync::Arc;

use swarm_models::{Settings, Think};

use super::reader::{Fields, Item, boolean};
use super::scope::Scope;
use super::{steps, world_steps};
use crate::brain::{Brain, Context, Layer, Neuron, OnError, Research, Slot};
use crate::report::Place;
use crate::script::Gives;

/// Keys that only act on a call to a model.
const CALL_KEYS: [&str; 15] = [
    "Confidence",
    "Quote",
    "Attachments",
    "ChangePromptFns",
    "Temperature",
    "TopP",
    "MaxTokens",
    "Stop",
    "Seed",
    "Think",
    "Schema",
    "Choices",
    "Tools",
    "Escalate",
    "Decide",
];

/// Whether a key that takes `true`, `false` or details is on.
pub(super) fn is_on(item: Item<'_>) -> bool {
    item.written().and_then(boolean) != Some(false)
}

pub(super) fn read(index: usize, fields: &Fields<'_>, place: &Place, scope: &mut Scope<'_>) -> Layer {
    scope.uses_previous = false;
    scope.has_research = false;
    scope.has_only_examples = false;
    let written = |key| fields.get(key).filter(|item: &Item<'_>| item.written() != Some(""));
    let calls = written("Persona").or(written("Prompt")).is_some() || !fields.list("NeuronModels").is_empty();
    let task = written("Task").and_then(|item| scope.template(item, None));
    let research: Vec<_> =
        fields.list("Research").into_iter().filter_map(|item| world_steps::research(item, scope)).collect();
    scope.has_research = !fields.list("Research").is_empty();
    scope.has_only_examples = !research.is_empty() && research.iter().all(Research::is_of_examples);
    let mut template = |key| written(key).and_then(|item| scope.template(item, None));
    let persona = template("Persona").unwrap_or_default();
    let prompt = template("Prompt").unwrap_or_default().with(" ", Slot::Task);
    let models = if calls { scope.neuron_models(fields, &[], place) } else { Vec::new() };
    for idle in CALL_KEYS.iter().filter_map(|key| fields.get(key)).filter(|item| !calls && !item.list().is_empty()) {
        let hint = "give the layer a `Prompt`, a `Persona` or `NeuronModels`";
        idle.complain(format!("`{}` has no effect, since this layer calls no model", idle.name), hint);
    }
    let neuron = |model| Neuron { persona: persona.clone(), prompt: prompt.clone(), model };

    let escalate = scope.models(fields, "Escalate");
    let form = steps::form(fields, scope);
    let mut layer = Layer {
        index,
        name: scope.layers[index].0.as_str().into(),
        reduce: fields.get("Reduce").filter(|item| is_on(*item)).map(|item| steps::reduce(item, scope)),
        when: fields.get("WhenFn").and_then(|item| scope.function(item, Gives::Boolean)),
        task,
        change_task: scope.functions(fields, "ChangeTaskFns", Gives::Text),
        research,
        context: context(fields),
        attachments: fields.get("Attachments").and_then(Item::boolean),
        is_first_to_call: false,
        change_prompt: scope.functions(fields, "ChangePromptFns", Gives::Text),
        settings: settings(fields),
        quote: fields
            .get("Quote")
            .filter(|item| calls && is_on(*item))
            .and_then(|item| steps::quote(item, form.as_ref(), fields)),
        form,
        least_confidence: fields.get("Confidence").filter(|item| is_on(*item)).map(steps::confidence),
        change_result: scope.functions(fields, "ChangeResultFns", Gives::Text),
        qa: fields.get("QA").map(|item| steps::qa(item, &models, scope)).unwrap_or_default(),
        attempts: fields.number("Attempts", 1..=100).unwrap_or(3),
        tools: world_steps::tools(fields, &[&models[..], &escalate].concat(), scope),
        escalate: escalate.into_iter().map(neuron).collect(),
        decide: fields.get("Decide").filter(|_| calls).and_then(|item| steps::decide(item, &models, scope)),
        neurons: models.into_iter().map(neuron).collect(),
        repeat: fields.get("Repeat").map(|item| steps::repeat(item, scope)),
        checkpoint: fields.get("Checkpoint").filter(|item| is_on(*item)).map(|item| steps::checkpoint(item, scope)),
        publish: fields.list("Publish").into_iter().filter_map(|item| world_steps::publication(item, scope)).collect(),
        result_to_tasks: scope.functions(fields, "ResultToTasksFns", Gives::List),
        on_error: fields
            .get("OnError")
            .and_then(|item| item.choice(&[("fail", OnError::Fail), ("skip", OnError::Skip), ("keep", OnError::Keep)]))
            .unwrap_or(OnError::Fail),
        in_order: false,
        calls_ahead: 0,
    };
    let has_one_model = layer.neurons.windows(2).all(|pair| Arc::ptr_eq(&pair[0].model, &pair[1].model));
    let takes_samples = layer.decide.as_ref().is_some_and(|decide| decide.samples > 1);
    let is_greedy = takes_samples && has_one_model && layer.settings.temperature == Some(0.0);
    if let Some(temperature) = fields.get("Temperature").filter(|_| is_greedy) {
        let message = "at `Temperature: 0` one model gives the same sample each time, so `Decide` has no choice";
        scope.files.warn(temperature.place, message, "raise it to about 0.7, or name several models");
    }
    scope.has_confidence |=
        layer.least_confidence.is_some() || layer.models().filter_map(|model| model.brain()).any(Brain::has_confidence);
    let asks_when_unsure = layer.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.only_unsure);
    if let Some(checkpoint) = fields.get("Checkpoint").filter(|_| asks_when_unsure && !scope.has_confidence) {
        let message = "`Unsure` needs a confidence, and no layer up to here has `Confidence`";
        checkpoint.complain(message, "add it, as in `Confidence: {Min: 0.9}`");
    }
    let is_never_low = layer.least_confidence == Some(0.0) && (asks_when_unsure || !layer.escalate.is_empty());
    if let Some(confidence) = fields.get("Confidence").filter(|item| is_never_low && !item.has_key("Min")) {
        let message =
            "without `Min`, no confidence is too low, so a doubtful result is neither escalated nor asked about";
        scope.files.warn(confidence.place, message, "write it like `Confidence: {Min: 0.9}`");
    }
    layer.in_order = scope.uses_previous || (calls && layer.context == Some(Context::Neuron));
    if let Some(reduce) =
        fields.get("Reduce").filter(|_| layer.in_order && layer.reduce.as_ref().is_some_and(|r| r.batch.is_some()))
    {
        reduce.complain(
            "batches run side by side, so they cannot use %%PREVIOUS%% or `Context: neuron`",
            "remove `Batch`",
        );
    }
    layer
}

fn context(fields: &Fields<'_>) -> Option<Context> {
    let choices =
        [("chat", Context::Chat), ("lineage", Context::Lineage), ("neuron", Context::Neuron), ("none", Context::None)];
    let named = fields.get("Context").and_then(|item| item.choice(&choices));
    match fields.get("IgnoreContext").filter(|item| item.boolean() == Some(true)) {
        Some(ignore) if named.is_some_and(|named| named != Context::None) => {
            ignore.refuse("`IgnoreContext: true` contradicts `Context`", "keep one of the two")
        }
        Some(_) => Some(Context::None),
        None => named,
    }
}

fn settings(fields: &Fields<'_>) -> Settings {
    let think = |item: Item<'_>| match item.written().and_then(boolean) {
        Some(on) => Some(if on { Think::On } else { Think::Off }),
        None => item.choice(&[
            ("true", Think::On),
            ("false", Think::Off),
            ("low", Think::Low),
            ("medium", Think::Medium),
            ("high", Think::High),
        ]),
    };
    let mut settings = Settings::default();
    settings.temperature = fields.number("Temperature", 0.0..=2.0);
    settings.top_p = fields.number("TopP", 0.0..=1.0);
    settings.max_tokens = fields.number("MaxTokens", 1..=10_000_000);
    settings.stop = fields.get("Stop").map(Item::texts).unwrap_or_default();
    settings.stop.retain(|stop| !stop.is_empty());
    settings.seed = fields.number("Seed", 0..=u32::MAX >> 1);
    settings.think = fields.get("Think").and_then(think);
    settings
}
