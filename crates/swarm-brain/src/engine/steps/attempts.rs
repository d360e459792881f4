//! Steps 6 to 8 for one sample: call, change, check, and try again with the reason.

use std::sync::Arc;

use serde_json::Value;
use swarm_models::{Message, Role};

use super::neuron::attempts;
use super::tools::Offer;
use crate::brain::{Check, Neuron};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Draft, Stepped};
use crate::reply::tool_calls::attempted_call;
use crate::text::Text;

/// A longer reason, such as a compiler's whole output, would crowd out the task.
const LONGEST_REASON: usize = 4000;

/// What all the samples and attempts at one task are given.
pub(crate) struct Brief<'a> {
    pub task: &'a str,
    pub persona: Text,
    pub prompt: Text,
    /// A person's feedback on earlier results.
    pub corrections: &'a [Correction],
    pub form: Option<Arc<Check>>,
    pub offers: Vec<Offer>,
}

impl Brief<'_> {
    /// Gives the bare result, or else a reason that the model can act on.
    fn accept(&self, answer: &Text) -> Result<Text, String> {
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

/// An answer that was refused, and why.
pub(crate) struct Correction {
    /// The tool calls that led to it, which the model sees again so that it need not repeat them.
    pub errands: Vec<Message>,
    pub answer: Text,
    pub reason: String,
}

impl Correction {
    pub fn request(&self) -> String {
        format!("That answer was not accepted: {}\nGive the whole answer again, corrected.", self.reason)
    }

    pub fn exchange(&self) -> impl Iterator<Item = Message> + use<> {
        let told = [Message::new(Role::Assistant, self.answer.clone()), Message::new(Role::User, self.request())];
        self.errands.clone().into_iter().chain(told)
    }
}

impl Draft {
    /// Puts a person's text in the place of the model's, in its conversation too.
    pub fn edit(&mut self, text: Text) {
        if let Some([_, reply]) = &mut self.exchange {
            reply.content = text.clone();
        }
        self.text = text;
        self.cut = false;
    }
}

impl Transmitter<'_> {
    /// What a layer without a model makes of its task. Nothing could change on a second attempt.
    pub async fn without_model(&self, task: &str) -> Stepped<Draft> {
        let text = if self.material.pieces.is_empty() {
            task.into()
        } else {
            self.within_size(self.material.as_result().into(), "the research")?
        };
        let mut draft = Draft { text, ..Draft::default() };
        match self.polish(&mut draft, At::new(task)).await? {
            None => Ok(draft),
            Some(why) => Err(Break::fail(
                Cause::Brain,
                format!("`QA` refused the result: {why}"),
                "`OnError: skip` drops such tasks",
            )
            .keeping(Some(draft))),
        }
    }

    pub async fn sample(&self, brief: &Brief<'_>, neuron: &Neuron, seat: usize, sample: u32) -> Stepped<Draft> {
        let (mut refused, mut last, mut why, mut made) = (Vec::new(), None, String::new(), 0);
        while made < self.layer.attempts {
            let at = At { task: brief.task, sample, attempt: made, draft: None };
            made += 1;
            let mut draft =
                match neuron.work(self, brief, seat, &refused, at).await.map_err(|end| end.keeping(last.clone()))? {
                    Ok(draft) => draft,
                    Err(unusable) => {
                        self.note(format!("attempt {made}: {unusable}"));
                        why = unusable;
                        continue;
                    }
                };
            let answer = draft.text.clone();
            why = match brief.accept(&answer) {
                Ok(bare) => {
                    draft.text = bare;
                    match self.polish(&mut draft, at).await {
                        Ok(None) => return Ok(draft),
                        Ok(Some(reason)) => reason,
                        Err(end) => return Err(end.keeping(Some(draft))),
                    }
                }
                Err(reason) if draft.cut => {
                    let message = format!("`MaxTokens` cut the reply of `{}`: {reason}", neuron.model.name);
                    return Err(
                        Break::fail(Cause::Replies, message, "raise the layer's `MaxTokens`").keeping(Some(draft))
                    );
                }
                Err(reason) => reason,
            };
            why.truncate(why.floor_char_boundary(LONGEST_REASON));
            self.note(format!("attempt {made} was refused: {why}"));
            refused.push(Correction { errands: draft.errands.clone(), answer, reason: why.clone() });
            last = Some(draft);
        }
        let message = format!("`{}` gave no acceptable reply in {}: {why}", neuron.model.name, attempts(made));
        Err(Break::fail(Cause::Replies, message, "raise `Attempts`, `Escalate` to a stronger model, or set `OnError`")
            .keeping(last))
    }

    /// Steps 7 and 8. Gives the reason if the result is refused. The cheaper checks go first.
    async fn polish(&self, draft: &mut Draft, at: At<'_>) -> Stepped<Option<String>> {
        draft.text = self.change(&self.layer.change_result, draft.text.clone(), at.with(draft)).await?;
        let (at, qa) = (at.with(draft), &self.layer.qa);
        for function in &qa.functions {
            if let Value::String(reason) = self.apply(function, Value::from(&*draft.text), at).await? {
                return Ok(Some(if reason.is_empty() {
                    format!("it did not pass the check `{}`", function.name)
                } else {
                    reason
                }));
            }
        }
        if let Some(command) = &qa.command
            && let Some(reason) = Box::pin(self.check_by_command(command, &draft.text, at)).await?
        {
            return Ok(Some(reason));
        }
        match &qa.judge {
            Some(panel) => Box::pin(self.check_by_judge(panel, &draft.text, at)).await,
            None => Ok(None),
        }
    }
}
