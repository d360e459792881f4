//! The tools of a layer: what a model is offered, and the calls that it makes.

use std::sync::Arc;

use serde_json::{Value, json};
use swarm_models::{Message, Tool, ToolCall};

use crate::brain::Toolbox;
use crate::engine::effects::{Deed, Kind};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Stepped};
use crate::report::Spending;
use crate::text::{listing, suggest};
use crate::world::{Mishap, Offered, Server};

/// The longest name that every provider takes.
const LONGEST_NAME: usize = 64;

/// A tool under the name that the model knows it by.
pub(crate) struct Offer {
    pub tool: Tool,
    server: Arc<Server>,
    own_name: String,
    repeatable: bool,
}

impl Transmitter<'_> {
    pub async fn offers(&self, at: At<'_>) -> Stepped<Vec<Offer>> {
        let mut offers = Vec::<Offer>::new();
        for Toolbox { server, only } in &self.layer.tools {
            let list = async {
                let mut tools = server.tools(self.frame.session().secret_variables()).await?;
                if let Some(missing) =
                    only.iter().flatten().find(|name| tools.iter().all(|offered| offered.tool.name != **name))
                {
                    let hint = suggest(missing, tools.iter().map(|offered| &*offered.tool.name));
                    return Err(crate::Problem::new(
                        format!("the tool server `{}` has no tool `{missing}`", server.name),
                        hint,
                    ));
                }
                tools.retain(|offered| only.as_ref().is_none_or(|only| only.contains(&offered.tool.name)));
                Ok(tools)
            };
            let request = json!({"server": server.name, "at": server.shown, "only": only});
            for Offered { mut tool, repeatable } in
                self.read_effect(Kind::Tools, at, &request, async { (list.await, Spending::default()) }).await?
            {
                let own_name = std::mem::take(&mut tool.name);
                let names = [own_name.clone(), format!("{}_{own_name}", server.name)].into_iter();
                let mut names =
                    names.chain((2..).map(|number| format!("_{number}_{own_name}"))).map(|name| acceptable(&name));
                tool.name = names.find(|name| offers.iter().all(|offer| offer.tool.name != *name)).unwrap_or_default();
                offers.push(Offer { tool, server: server.clone(), own_name, repeatable });
            }
        }
        Ok(offers)
    }

    /// Makes the calls of one reply in their order, since a later one may rest on an earlier one.
    pub async fn run_errands(
        &self,
        offers: &[Offer],
        calls: &[ToolCall],
        rounds: u64,
        at: At<'_>,
    ) -> Stepped<Vec<Message>> {
        let most = self.frame.session().limits().tool_rounds;
        if rounds >= most {
            let message = format!("the model still calls tools after {most} rounds (`Limits.ToolRounds`)");
            return Err(Break::fail(Cause::Brain, message, "raise the limit with `--limit toolrounds=N`"));
        }
        let mut answers = Vec::new();
        for call in calls {
            let answer = self.errand(offers, call, at).await?;
            answers.push(Message::answering(call, self.within_size(answer.into(), "a tool's answer")?));
        }
        Ok(answers)
    }

    async fn errand(&self, offers: &[Offer], call: &ToolCall, at: At<'_>) -> Stepped<String> {
        let Some(offer) = offers.iter().find(|offer| offer.tool.name == call.name) else {
            return Ok(format!(
                "Error: there is no such tool. There are {}.",
                listing(offers.iter().map(|offer| &*offer.tool.name))
            ));
        };
        let Value::Object(arguments) = &call.arguments else {
            return Ok("Error: the arguments must be one JSON object.".into());
        };
        let request =
            json!({"server": offer.server.name, "tool": offer.own_name, "arguments": arguments, "sample": at.sample});
        let act = async {
            offer.server.call(&offer.own_name, arguments.clone(), self.frame.session().secret_variables()).await
        };
        if offer.repeatable {
            let read = async { (act.await.map_err(Mishap::problem), Spending::default()) };
            return self.read_effect(Kind::Tool, at, &request, read).await;
        }
        let (name, content) = (format!("the call of the tool `{}`", offer.own_name), call.arguments.to_string());
        let answer =
            self.once(Deed { kind: Kind::Tool, request: &request, name: &name, content: &content }, at, act).await?;
        Ok(answer.unwrap_or_else(|| {
            "The call was cut off, and it is not known whether it took effect. Do not repeat it.".into()
        }))
    }
}

fn acceptable(name: &str) -> String {
    // Gemini wants a letter or `_` first.
    let lead = (!name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '_')).then_some('_');
    lead.into_iter()
        .chain(name.chars())
        .take(LONGEST_NAME)
        .map(|letter| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' })
        .collect()
}
