//! `Persona`, `Prompt` and `ChangePromptFns`: puts together what a model is given.

use std::sync::Arc;

use super::form::form_for_task;
use super::quote::{Quotes, quotes_for};
use super::tools::{Offer, offered_tools};
use crate::brain::{Check, Neuron, Slot};
use crate::engine::calls::{Correction, change_text};
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::Stepped;
use crate::reply::tool_calls::attempted_call;
use crate::text::Text;

/// What all the samples and attempts at one task are given.
#[derive(Default)]
pub(crate) struct Brief<'a> {
    pub persona: Text,
    pub prompt: Text,
    /// A person's feedback on earlier results.
    pub corrections: &'a [Correction],
    pub form: Option<Arc<Check>>,
    pub(super) quotes: Option<Arc<Quotes>>,
    pub offers: Vec<Offer>,
}

impl Brief<'_> {
    /// Gives the bare result, or else a reason that the model can act on.
    pub fn accept(&self, answer: &Text) -> Result<Text, String> {
        if let Some(check) = &self.form {
            return check.conform(answer);
        }
        let tools = self.offers.iter().map(|offer| &offer.tool);
        match (!self.offers.is_empty()).then(|| attempted_call(answer, tools)).flatten() {
            None => Ok(answer.clone()),
            Some(tool) => Err(format!(
                "it has a call of `{tool}` as text, which does not run the tool. Call the tool, or answer without it"
            )),
        }
    }
}

pub(crate) async fn write_brief<'a>(
    door: &Door<'_>,
    corrections: &'a [Correction],
    input: Input<'_>,
) -> Stepped<Brief<'a>> {
    let layer = input.scene.layer;
    let mut brief = Brief { corrections, ..Brief::default() };
    if let Some(neuron) = layer.neurons.first() {
        brief.persona = input.fill(&neuron.persona).into();
        brief.prompt =
            change_text(door, &layer.change_prompt, prompt_after_research(neuron, input).into(), input).await?;
    }
    // A test starts no server, so its replies call no tool.
    if !layer.tools.is_empty() && input.scene.session().options.rehearsal.is_none() {
        brief.offers = Box::pin(offered_tools(door, &layer.tools, input)).await?;
    }
    if let Some(rule) = &layer.form {
        brief.form = Some(form_for_task(door, rule, input).await?);
    }
    if let Some(quote) = &layer.quote {
        brief.quotes = Some(quotes_for(quote, brief.form.as_deref(), input)?.into());
    }
    Ok(brief)
}

/// The research goes first, unless a template says where it goes.
fn prompt_after_research(neuron: &Neuron, input: Input<'_>) -> String {
    let prompt = input.fill(&neuron.prompt);
    let research = &input.scene.material.text;
    let is_placed = neuron.persona.uses(&Slot::Research) || neuron.prompt.uses(&Slot::Research);
    if research.is_empty() || is_placed { prompt } else { format!("{research}\n\n{prompt}") }
}
