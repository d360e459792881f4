//! The steps of a layer, in their order.

use super::part::Part;
use crate::Certainty;
use crate::brain::Context;
use crate::engine::calls::{Correction, holds_for};
use crate::engine::effects::Door;
use crate::engine::inputs::{Material, Scene};
use crate::engine::state::{Baton, Break, Draft, Stepped};
use crate::engine::steps::{
    change_task, join_tasks, needs_another_round, publish, research, result_of_models, result_without_model, review,
    split_result, write_brief,
};
use crate::text::Text;
use crate::{Fate, Ruling, Signal};

/// Carries one task through one layer.
pub(crate) struct Transmitter<'a> {
    pub door: Door<'a>,
    pub scene: Scene<'a>,
    /// The record so far.
    pub signal: Signal,
    pub append_baton: Option<Baton>,
    /// The task after `Task` and `ChangeTaskFns`.
    pub task: Text,
}

/// A layer's result, and the tasks that are split from it.
#[derive(Default)]
pub(crate) struct Transmitted {
    pub result: Draft,
    pub tasks: Vec<Text>,
}

impl Transmitter<'_> {
    pub async fn transmit(&mut self, part: &Part) -> Stepped<Transmitted> {
        let layer = self.scene.layer;
        if let Part::Reducer(tasks) | Part::Batch(tasks) = part {
            let join = layer.reduce.as_ref().and_then(|reduce| reduce.join.as_ref());
            self.signal.task = join_tasks(&self.door, join, tasks, &self.scene).await?;
        }
        let task = self.scene.within_size(self.signal.task.clone(), "the task")?;
        if let Some(when) = &layer.when
            && !holds_for(&self.door, when, &task, self.scene.input(&task)).await?
        {
            return Ok(self.let_pass(task, part));
        }
        let result = self.work_in_rounds(task, part).await?;
        self.conclude(result, part).await
    }

    /// One round, or as many as `Repeat` wants. Each takes the result of the one before as its task.
    async fn work_in_rounds(&mut self, mut task: Text, part: &Part) -> Stepped<Draft> {
        let repeat = self.scene.layer.repeat.as_ref().filter(|_| !matches!(part, Part::Batch(_)));
        let mut earlier = None;
        let mut round = 1;
        loop {
            let result = self.work(&task).await.map_err(|end| end.keeping(earlier))?;
            let Some(repeat) = repeat else { return Ok(result) };
            let input = self.scene.input(&self.task).with_draft(&result);
            let again = needs_another_round(&self.door, repeat, round, input).await;
            if !again.map_err(|end| end.keeping(Some(result.clone())))? {
                return Ok(result);
            }
            self.remember_exchange(&result);
            task = result.text.clone();
            earlier = Some(result);
            round += 1;
        }
    }

    async fn work(&mut self, task: &Text) -> Stepped<Draft> {
        let layer = self.scene.layer;
        self.task = change_task(&self.door, layer.task.as_ref(), &layer.change_task, task, &self.scene).await?;
        if !layer.research.is_empty() {
            self.scene.material = Material::default();
            self.scene.material = Box::pin(research(&self.door, &layer.research, self.scene.input(&self.task))).await?;
        }
        self.make_result(&[]).await
    }

    /// From the prompt to a result that has passed the checks. `corrections` are a person's feedback.
    async fn make_result(&self, corrections: &[Correction]) -> Stepped<Draft> {
        let layer = self.scene.layer;
        let input = self.scene.input(&self.task);
        let mut result = if layer.calls() {
            let brief = write_brief(&self.door, corrections, input).await?;
            result_of_models(&self.door, &brief, input).await?
        } else {
            result_without_model(&self.door, input).await?
        };
        self.door.keep_faults().await?;
        result.certainty = Certainty::weakest([self.scene.task.origin.certainty, result.certainty]);
        if result.cut {
            let cap = if layer.settings.max_tokens.is_some() { "`MaxTokens`" } else { "a token cap" };
            self.scene.warn(&format!("{cap} cut a reply short"));
        }
        Ok(result)
    }

    /// The steps that act on a result. An attempt that `OnError` has kept enters here too.
    pub async fn conclude(&mut self, mut result: Draft, part: &Part) -> Stepped<Transmitted> {
        let layer = self.scene.layer;
        self.record(&result);
        let mut tasks = vec![result.text.clone()];
        if matches!(part, Part::Batch(_)) {
            return Ok(Transmitted { result, tasks });
        }
        if layer.checkpoint.is_some() {
            result = Box::pin(self.pass_checkpoint(result)).await?;
            tasks = vec![result.text.clone()];
        }
        let input = self.scene.input(&self.task).with_draft(&result);
        if !layer.publish.is_empty() && self.scene.session().options.may_publish() {
            Box::pin(publish(&self.door, &layer.publish, &mut self.append_baton, input)).await?;
        }
        if !layer.result_to_tasks.is_empty() {
            tasks = split_result(&self.door, &layer.result_to_tasks, input).await?;
        }
        self.remember_exchange(&result);
        self.scene.memory.previous = result.text.clone();
        Ok(Transmitted { result, tasks })
    }

    async fn pass_checkpoint(&mut self, mut result: Draft) -> Stepped<Draft> {
        let mut corrections = Vec::new();
        while let Some(checkpoint) = &self.scene.layer.checkpoint {
            match review(&self.door, checkpoint, self.scene.input(&self.task).with_draft(&result)).await? {
                None => break,
                Some(Ruling::Approve) => {
                    result.approve();
                    self.record(&result);
                    break;
                }
                Some(Ruling::Reject) => return Err(Break::Drop),
                Some(Ruling::Edit(text) | Ruling::Force(text)) => {
                    result.edit(self.scene.within_size(text.into(), "the edited result")?);
                    self.record(&result);
                    break;
                }
                Some(Ruling::Retry(reason)) => {
                    corrections.push(Correction { tool_turns: result.tool_turns, answer: result.text, reason });
                    result = self.make_result(&corrections).await?;
                    self.record(&result);
                }
            }
        }
        Ok(result)
    }

    /// A task that `WhenFn` turns away goes on as it is. In a `Parallel` group it gives nothing.
    fn let_pass(&mut self, task: Text, part: &Part) -> Transmitted {
        self.signal.fate = Fate::Passed;
        self.signal.result = (!matches!(part, Part::Member)).then_some(task);
        let result = Draft { certainty: self.scene.task.origin.certainty, ..Draft::default() };
        Transmitted { result, tasks: self.signal.result.iter().cloned().collect() }
    }

    fn record(&mut self, result: &Draft) {
        self.signal.result = Some(result.text.clone());
        self.signal.model = result.model.clone();
        self.signal.agreement = result.agreement;
        self.signal.certainty = result.certainty;
    }

    fn remember_exchange(&mut self, result: &Draft) {
        let layer = self.scene.layer;
        if let (Some(Context::Neuron), Some(exchange)) = (layer.context, &result.exchange) {
            let conversations = &mut self.scene.memory.conversations;
            conversations.resize_with(layer.neurons.len(), Vec::new);
            conversations[result.neuron].extend_from_slice(exchange);
        }
    }
}
