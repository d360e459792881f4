//! Calls a brain's functions for a signal, and gives them what they ask for.

use serde_json::{Map, Value, json};
use swarm_models::{Message, Request, Role};

use super::call::Purpose;
use crate::brain::Reach;
use crate::engine::effects::{Kind, Outcome};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Stepped};
use crate::report::{Place, Spending};
use crate::script::{Call, Function, Moment, Need, Step};
use crate::text::Text;
use crate::{Event, Problem};

impl Outcome for Moment {}

pub(crate) fn text_of(value: Value) -> Text {
    value.as_str().unwrap_or_default().into()
}

impl Transmitter<'_> {
    /// Passes a text through functions from string to string.
    pub async fn change(&self, functions: &[Function], mut text: Text, at: At<'_>) -> Stepped<Text> {
        for function in functions {
            let changed = text_of(self.apply(function, Value::from(&*text), at).await?);
            text = self.within_size(changed, "a function's text")?;
        }
        Ok(text)
    }

    /// The value has the type that the function's place in the layer calls for.
    pub async fn apply(&self, function: &Function, input: Value, at: At<'_>) -> Stepped<Value> {
        let (mut moment, mut ticket) = (Moment::now(), None);
        if function.is_lua() && self.frame.session().run.journal.is_some() {
            match self.recall(Kind::Moment, at, &(&function.name, &input)).await? {
                Ok(recalled) => moment = recalled,
                Err(fresh) => ticket = Some(fresh),
            }
        }
        // Only a text as short as a path is kept.
        let given = input.as_str().filter(|text| text.len() <= 4096).unwrap_or_default().to_owned();
        let arguments =
            [input].into_iter().chain(function.takes_signal().then(|| self.describe(function, at))).collect();
        let (row, mut call) = (&self.frame.row, Call::new(&self.frame.brain.0.scripts, function));
        let mut step = row.unless_halted(call.start(arguments, moment)).await?;
        loop {
            for line in std::mem::take(&mut call.log) {
                row.session.tell(Event::Log { path: &self.signal.path, line: &line });
                self.note(line);
            }
            // Written before anything that may depend on it.
            if let Some(ticket) = ticket.take_if(|_| call.moment_used) {
                self.write(
                    ticket,
                    &json!({"function": function.name, "sample": at.sample}),
                    Some(&moment),
                    Spending::default(),
                )
                .await?;
            }
            let answer = match step {
                Step::Gave(value) => return Ok(value),
                Step::Dropped => return Err(Break::Drop),
                Step::Finished(text) => return Err(Break::Finish(self.within_size(text.into(), "the final result")?)),
                Step::Failed(why) => {
                    return Err(Break::fail(
                        Cause::Brain,
                        why,
                        "correct that, or the function; finished calls are kept",
                    ));
                }
                Step::Needs(need) => match Box::pin(self.supply(need, &given, at)).await {
                    Ok(value) => Ok(value),
                    Err(Break::Fail(failure)) if function.is_lua() => Err(match failure.problem {
                        Problem { message, hint: Some(hint) } if failure.cause == Cause::Brain && !hint.is_empty() => {
                            format!("{message}; {hint}")
                        }
                        problem => problem.message,
                    }),
                    Err(end) => return Err(end),
                },
            };
            step = row.unless_halted(call.answer(answer)).await?;
        }
    }

    async fn supply(&self, need: Need, given: &str, at: At<'_>) -> Stepped<Value> {
        match need {
            Need::Ask { model, prompt } => Ok(Value::from(&*self.ask(&model, prompt, at).await?)),
            Need::Read(path) => self.read_for_script(&path, given, at).await,
            Need::Files(path) => self.list_for_script(&path, given, at).await,
            Need::Fetch(address) => self.fetch_for_script(&address, at).await,
        }
    }

    /// `swarm.ask`.
    async fn ask(&self, model: &str, prompt: String, at: At<'_>) -> Stepped<Text> {
        let refuse = |why: String| Break::fail(Cause::Brain, why, "");
        let resolved = self.frame.brain.0.roster.resolve_for_script(model, &Place::whole("swarm.ask"));
        let target = resolved.map_err(|mistake| refuse(format!("{}; {}", mistake.message, mistake.hint())))?;
        // A worker has refused all that could be seen when the brain was loaded.
        if self.frame.session().run.is_on_worker
            && target.brain().is_some_and(|brain| brain.acts() || brain.has_checkpoints())
        {
            return Err(refuse(format!(
                "`{model}` publishes, calls tools or has a checkpoint, so no worker may ask it"
            )));
        }
        let unpriced =
            matches!(&target.reach, Reach::Pool { hosts, .. } if hosts.iter().any(|host| host.unpriced.is_some()));
        if unpriced && self.frame.session().limits().cost.is_some() {
            let why =
                format!("`Limits.Cost` cannot hold for `{model}`, whose entry has no `PromptCost` and `CompCost`");
            return Err(refuse(why));
        }
        let request = Request::new(vec![Message::new(Role::User, prompt)]);
        self.consult(Purpose::Ask, &target, request, at, |reply| Ok(reply.into())).await
    }

    /// A function's second argument.
    fn describe(&self, function: &Function, at: At<'_>) -> Value {
        let (brain, source) = (&self.frame.brain.0, &self.task.source);
        let mut results = Map::new();
        // They may be many and long, and few scripts want them.
        for (layer, text) in self.task.trail.handed().take_while(|_| brain.scripts.mentions("results")) {
            results.entry(&*brain.layers[layer].name).or_insert_with(|| Value::from(&**text));
        }
        let (model, agreement) = match at.draft.filter(|draft| draft.model.is_some()) {
            Some(draft) => (draft.model.as_ref(), draft.agreement),
            None => (source.model.as_ref(), source.agreement),
        };
        json!({
            "input": self.frame.input,
            "task": at.task,
            "layer": self.layer.name,
            "path": self.signal.path,
            "attempt": at.attempt + 1,
            "model": model,
            "agreement": agreement,
            "vars": self.frame.vars,
            "args": function.args,
            "results": results,
            "research": &self.material.pieces,
        })
    }
}
