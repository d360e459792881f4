//! Carries one task through a layer's steps.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use crate::brain::{Context, Layer, Slot, Template};
use crate::engine::effects::Ledger;
use crate::engine::flow::Part;
use crate::engine::state::{Baton, Break, Cause, Draft, Frame, Memory, Stepped, Task};
use crate::engine::steps::{Brief, Correction, Material, Reviewed, text_of};
use crate::journal::Standing;
use crate::stable::to_json;
use crate::text::{Text, size};
use crate::{Event, Fate, Seconds, Signal};

/// One signal at work. Its samples share it, so what they change is in the ledger.
pub(crate) struct Transmitter<'a> {
    pub frame: &'a Arc<Frame>,
    pub layer: &'a Layer,
    pub task: &'a Task,
    pub signal: Signal,
    pub memory: Memory,
    pub ledger: Mutex<Ledger>,
    pub material: Material,
    pub append_baton: Option<Baton>,
    /// The task as step 3 left it.
    pub changed: Text,
    began: Instant,
}

/// Where in its signal a step stands.
#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    pub task: &'a str,
    pub sample: u32,
    /// From 0.
    pub attempt: u32,
    /// The result so far.
    pub draft: Option<&'a Draft>,
}

impl<'a> At<'a> {
    pub fn new(task: &'a str) -> Self {
        Self { task, sample: 0, attempt: 0, draft: None }
    }

    pub fn with(self, draft: &'a Draft) -> Self {
        Self { draft: Some(draft), ..self }
    }
}

impl<'a> Transmitter<'a> {
    pub fn new(frame: &'a Arc<Frame>, layer: &'a Layer, task: &'a Task, memory: Memory) -> Self {
        let signal = Signal {
            path: task.path.to_string(),
            parent: task.source.signal.as_ref().map(ToString::to_string),
            layer: layer.name.to_string(),
            layer_index: layer.index,
            brain: (!Arc::ptr_eq(&frame.brain.0, &frame.session().brain().0)).then(|| frame.brain.name().into()),
            task: task.text.clone(),
            ..Signal::default()
        };
        frame.session().tell(Event::SignalStarted(&signal));
        Self {
            frame,
            layer,
            task,
            signal,
            memory,
            ledger: Mutex::default(),
            material: Material::default(),
            append_baton: None,
            changed: task.text.clone(),
            began: Instant::now(),
        }
    }

    /// Steps 1 to 13. Gives the result, and the tasks split from it.
    pub async fn transmit(&mut self, part: &Part) -> Stepped<(Draft, Vec<Text>)> {
        if let Part::Reducer(texts) | Part::Batch(texts) = part {
            self.signal.task = self.join(texts).await?;
        }
        let mut task = self.within_size(self.signal.task.clone(), "the task")?;
        if let Some(when) = &self.layer.when
            && self.apply(when, Value::from(&*task), At::new(&task)).await? != Value::Bool(true)
        {
            self.signal.fate = Fate::Passed;
            self.signal.result = (!matches!(part, Part::Member)).then(|| task.clone());
            return Ok((Draft::default(), self.signal.result.iter().cloned().collect()));
        }

        let mut earlier = None;
        for round in 1.. {
            self.changed = self.change_task(task).await.map_err(|end| end.keeping(earlier.clone()))?;
            if !self.layer.research.is_empty() {
                self.material = Material::default();
                self.material = Box::pin(self.research(At::new(&self.changed)))
                    .await
                    .map_err(|end| end.keeping(earlier.clone()))?;
            }
            let draft = self.work(&[]).await.map_err(|end| end.keeping(earlier.take()))?;
            let again = !matches!(part, Part::Batch(_))
                && self.repeats(&draft, round).await.map_err(|end| end.keeping(Some(draft.clone())))?;
            task = draft.text.clone();
            if again {
                self.converse(&draft);
            }
            earlier = Some(draft);
            if !again {
                break;
            }
        }
        self.conclude(part, earlier.unwrap_or_default()).await
    }

    /// Steps 11 to 13.
    pub async fn conclude(&mut self, part: &Part, mut draft: Draft) -> Stepped<(Draft, Vec<Text>)> {
        self.record(&draft);
        if matches!(part, Part::Batch(_)) {
            let text = draft.text.clone();
            return Ok((draft, vec![text]));
        }
        let mut corrections = Vec::new();
        while let Some(checkpoint) = &self.layer.checkpoint {
            match self.review(checkpoint, At::new(&self.changed).with(&draft)).await? {
                Reviewed::Approved => break,
                Reviewed::Edited(text) => {
                    draft.edit(self.within_size(text, "the edited result")?);
                    break;
                }
                Reviewed::Retry(feedback) => {
                    corrections.push(Correction { errands: draft.errands, answer: draft.text, reason: feedback });
                    draft = self.work(&corrections).await?;
                    self.record(&draft);
                }
            }
        }
        self.record(&draft);
        if !self.layer.publish.is_empty() {
            Box::pin(self.publish(&draft)).await?;
        }
        let tasks = self.split(&draft).await?;
        self.converse(&draft);
        self.memory.previous = draft.text.clone();
        Ok((draft, tasks))
    }

    fn record(&mut self, draft: &Draft) {
        let signal = &mut self.signal;
        (signal.result, signal.model, signal.agreement) =
            (Some(draft.text.clone()), draft.model.clone(), draft.agreement);
    }

    async fn join(&self, texts: &[Text]) -> Stepped<Text> {
        match self.layer.reduce.as_ref().and_then(|reduce| reduce.join.as_ref()) {
            Some(join) => self.apply(join, texts.iter().map(|text| &**text).collect(), At::new("")).await.map(text_of),
            None => {
                self.fits(texts.iter().map(|text| text.len()).sum(), "the gathered tasks")?;
                Ok(texts.join("\n\n").into())
            }
        }
    }

    async fn change_task(&self, task: Text) -> Stepped<Text> {
        let at = At::new(&task);
        let filled =
            self.layer.task.as_ref().map_or_else(|| task.clone(), |template| self.fill(template, at, "").into());
        self.change(&self.layer.change_task, self.within_size(filled, "the task")?, at).await
    }

    /// Steps 5 to 9.
    async fn work(&self, corrections: &[Correction]) -> Stepped<Draft> {
        let brief = self.brief(&self.changed, corrections).await?;
        let draft = self.decide(&brief).await?;
        // The run goes past the faults that lost it a sample, and what follows rests on their loss.
        let faults = self.ledger.lock().close_round();
        self.frame.session().mark(faults, Standing::Stood).await?;
        if draft.cut {
            let cap = if self.layer.settings.max_tokens.is_some() { "`MaxTokens`" } else { "a token cap" };
            self.warn(&format!("{cap} cut a reply short"));
        }
        Ok(draft)
    }

    async fn brief<'b>(&self, task: &'b str, corrections: &'b [Correction]) -> Stepped<Brief<'b>> {
        let at = At::new(task);
        let (mut persona, mut prompt) = Default::default();
        if let Some(neuron) = self.layer.neurons.first() {
            persona = self.fill(&neuron.persona, at, "").into();
            let filled = self.after_research([&neuron.persona, &neuron.prompt], self.fill(&neuron.prompt, at, ""));
            prompt = self.change(&self.layer.change_prompt, filled.into(), at).await?;
        }
        let offers = if self.layer.tools.is_empty() { Vec::new() } else { Box::pin(self.offers(at)).await? };
        Ok(Brief { task, persona, prompt, corrections, form: self.form(at).await?, offers })
    }

    /// Step 10.
    async fn repeats(&self, draft: &Draft, round: u32) -> Stepped<bool> {
        let Some(repeat) = &self.layer.repeat else { return Ok(false) };
        if let Some(until) = &repeat.until {
            if self.apply(until, Value::from(&*draft.text), At::new(&self.changed).with(draft)).await?
                == Value::Bool(true)
            {
                return Ok(false);
            }
            if round >= repeat.max {
                self.warn(&format!("`{}` was still not satisfied after {round} rounds of `Repeat`", until.name));
            }
        }
        Ok(round < repeat.max)
    }

    /// Step 13.
    async fn split(&self, draft: &Draft) -> Stepped<Vec<Text>> {
        if self.layer.result_to_tasks.is_empty() {
            return Ok(vec![draft.text.clone()]);
        }
        let mut tasks = Vec::new();
        for function in &self.layer.result_to_tasks {
            let list = self.apply(function, Value::from(&*draft.text), At::new(&self.changed).with(draft)).await?;
            let Value::Array(list) = list else { continue };
            if list.is_empty() && !function.is_lua() && !draft.text.trim().is_empty() {
                self.warn(&format!("`{}` found nothing in a result; `swarm show` has its text", function.name));
            }
            tasks.extend(list.into_iter().map(text_of).filter(|task| !task.is_empty()));
        }
        self.frame.row.foresee_signals(tasks.len())?;
        Ok(tasks)
    }

    fn converse(&mut self, draft: &Draft) {
        if let (Some(Context::Neuron), Some(exchange)) = (self.layer.context, &draft.exchange) {
            self.memory.conversations.resize_with(self.layer.neurons.len(), Vec::new);
            self.memory.conversations[draft.neuron].extend_from_slice(exchange);
        }
    }

    /// Fills a template in one pass, so that no inserted text is expanded.
    pub fn fill(&self, template: &Template, at: At<'_>, candidates: &str) -> String {
        template.fill(|slot, out| out.push_str(self.value(slot, at, candidates)))
    }

    pub fn value<'v>(&'v self, slot: &Slot, at: At<'v>, candidates: &'v str) -> &'v str {
        match slot {
            Slot::Task => at.task,
            Slot::Input => &self.frame.input,
            Slot::Result => at.draft.map_or("", |draft| &draft.text),
            Slot::Run => &self.frame.session().id,
            Slot::Path => &self.signal.path,
            Slot::Previous => &self.memory.previous,
            Slot::Candidates => candidates,
            Slot::Research => &self.material.text,
            Slot::Var(name) => self.frame.vars.get(name).map_or("", |value| value),
            Slot::Layer(index) => {
                self.task.trail.handed().find(|(layer, _)| layer == index).map_or("", |(_, text)| text)
            }
        }
    }

    pub fn within_size(&self, text: Text, what: &str) -> Stepped<Text> {
        self.fits(text.len(), what).map(|()| text)
    }

    pub fn fits(&self, bytes: usize, what: &str) -> Stepped<()> {
        let most = self.frame.session().limits().text_size;
        if bytes <= most {
            return Ok(());
        }
        let message = format!("{what} would be {}, and `Limits.TextSize` is {}", size(bytes), size(most));
        Err(Break::fail(Cause::Brain, message, "split the text, or raise the limit with `--limit textsize=SIZE`"))
    }

    pub fn note(&self, note: String) {
        self.ledger.lock().notes.push(note);
    }

    pub fn warn(&self, message: &str) {
        self.note(message.into());
        self.frame.session().warn(&format!("layer `{}`: {message}", self.layer.name));
    }

    /// Reports and stores the signal. Gives back the layer's memory.
    pub async fn end(self, early: Option<&Break>) -> (Memory, Stepped<()>) {
        let Self { frame, task, mut signal, memory, ledger, began, .. } = self;
        let (ledger, session) = (ledger.into_inner(), frame.session());
        match (early, signal.fate) {
            (Some(Break::Finish(text)), _) => (signal.fate, signal.result) = (Fate::Finished, Some(text.clone())),
            (Some(Break::Drop), Fate::Done | Fate::Kept) => signal.fate = Fate::Dropped,
            (Some(Break::Suspend), _) if ledger.waiting => signal.fate = Fate::Waiting,
            (Some(Break::Suspend), Fate::Done | Fate::Kept) => signal.fate = Fate::Suspended,
            _ => {}
        }
        (signal.usage, signal.notes, signal.ballots) = (ledger.spent.usage, ledger.notes, ledger.ballots);
        signal.seconds = Seconds { wall: began.elapsed().as_secs_f64(), model: ledger.spent.seconds };
        session.tell(Event::SignalEnded(&signal));
        let mut stored = Ok(());
        if let Some(journal) = &session.run.journal {
            stored =
                session.stored(journal.write_signal(task.path.position(), to_json(&signal), &ledger.effects).await);
            // A script has gone past these faults, and how the signal ended rests on them.
            if matches!(early, None | Some(Break::Drop | Break::Finish(_))) {
                stored = stored.and(session.mark(ledger.faults, Standing::Stood).await);
            }
        }
        if session.run.keep_signals {
            frame.row.log.lock().signals.push((task.path.clone(), signal));
        }
        (memory, stored)
    }
}
