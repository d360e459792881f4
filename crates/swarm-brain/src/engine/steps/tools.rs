//! The tools of a layer: what a model is offered, and the calls that it makes.

use std::sync::Arc;

use serde_json::{Value, json};
use swarm_models::{Message, Tool, ToolCall};

use crate::Problem;
use crate::brain::Toolbox;
use crate::engine::effects::{Action, Door, Kind};
use crate::engine::inputs::Input;
use crate::engine::state::Stepped;
use crate::text::{listing, suggest};
use crate::world::{ActionError, Offered, Server};

/// The longest name that every provider takes.
const LONGEST_NAME: usize = 64;

/// A tool under the name that the model knows it by.
pub(crate) struct Offer {
    pub tool: Tool,
    server: Arc<Server>,
    own_name: String,
    repeatable: bool,
}

pub(super) async fn offered_tools(door: &Door<'_>, toolboxes: &[Toolbox], input: Input<'_>) -> Stepped<Vec<Offer>> {
    let mut offers = Vec::<Offer>::new();
    for toolbox in toolboxes {
        let server = &toolbox.server;
        let request = json!({"server": server.name, "at": server.shown, "only": toolbox.only});
        let ticket = door.ticket(Kind::Tools, input.occasion, &request);
        for Offered { mut tool, repeatable } in door.read_effect(ticket, &request, list_tools(toolbox, input)).await? {
            let own_name = std::mem::take(&mut tool.name);
            let numbered = (2..).map(|number| format!("_{number}_{own_name}"));
            let names = [own_name.clone(), format!("{}_{own_name}", server.name)].into_iter().chain(numbered);
            let is_free = |name: &String| offers.iter().all(|offer| offer.tool.name != *name);
            tool.name = names.map(|name| acceptable(&name)).find(is_free).unwrap_or_default();
            offers.push(Offer { tool, server: server.clone(), own_name, repeatable });
        }
    }
    Ok(offers)
}

async fn list_tools(Toolbox { server, only }: &Toolbox, input: Input<'_>) -> Result<Vec<Offered>, Problem> {
    let mut tools = server.tools(input.scene.session().secret_variables()).await?;
    let is_missing = |name: &&String| tools.iter().all(|offered| offered.tool.name != **name);
    if let Some(missing) = only.iter().flatten().find(is_missing) {
        let hint = suggest(missing, tools.iter().map(|offered| &*offered.tool.name));
        return Err(Problem::new(format!("the tool server `{}` has no tool `{missing}`", server.name), hint));
    }
    tools.retain(|offered| only.as_ref().is_none_or(|only| only.contains(&offered.tool.name)));
    Ok(tools)
}

/// Makes the calls of one reply in their order, since a later one may rest on an earlier one.
pub(super) async fn answer_tool_calls(
    door: &Door<'_>,
    offers: &[Offer],
    calls: &[ToolCall],
    earlier_rounds: u64,
    input: Input<'_>,
) -> Stepped<Vec<Message>> {
    let most = input.scene.session().limits().tool_rounds;
    if earlier_rounds >= most {
        let message = format!("the model still calls tools after {most} rounds (`Limits.ToolRounds`)");
        return Err(Problem::past_limit("ToolRounds", message).into());
    }
    let mut answers = Vec::new();
    for call in calls {
        let answer = call_tool(door, offers, call, input).await?;
        answers.push(Message::answering(call, input.scene.within_size(answer.into(), "a tool's answer")?));
    }
    Ok(answers)
}

async fn call_tool(door: &Door<'_>, offers: &[Offer], call: &ToolCall, input: Input<'_>) -> Stepped<String> {
    let Some(offer) = offers.iter().find(|offer| offer.tool.name == call.name) else {
        let names = listing(offers.iter().map(|offer| &*offer.tool.name));
        return Ok(format!("Error: there is no such tool. There are {names}."));
    };
    let Value::Object(arguments) = &call.arguments else {
        return Ok("Error: the arguments must be one JSON object.".into());
    };
    let request = json!({
        "server": offer.server.name,
        "tool": offer.own_name,
        "arguments": arguments,
        "sample": input.occasion.sample,
    });
    let act = offer.server.call(&offer.own_name, arguments.clone(), input.scene.session().secret_variables());
    if offer.repeatable {
        let ticket = door.ticket(Kind::Tool, input.occasion, &request);
        return door.read_effect(ticket, &request, async { act.await.map_err(ActionError::problem) }).await;
    }
    let name = format!("the call of the tool `{}`", offer.own_name);
    let action = Action { kind: Kind::Tool, request: &request, name: &name, content: &call.arguments.to_string() };
    let in_doubt = "The call was cut off, and it is not known whether it took effect. Do not repeat it.";
    Ok(door.act_once(action, input.occasion, act).await?.unwrap_or_else(|| in_doubt.into()))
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
