//! Calls a brain's functions, and gives them what they ask for.

use std::path::Path;

use serde_json::{Map, Value, json};
use swarm_models::{Message, Request, Role};

use super::consult::consult;
use super::model::Purpose;
use crate::brain::Backend;
use crate::engine::effects::{Door, Kind, Outcome, Recalled};
use crate::engine::inputs::{Input, Material, fetch_page, list_files, read_files};
use crate::engine::state::{Break, Cause, Failure, Stepped};
use crate::report::{Place, Spending};
use crate::script::{Call, Function, Moment, Need, Step};
use crate::text::Text;
use crate::world::{Gathered, Located, Trust};
use crate::{Event, Problem};

/// A longer argument is no path.
const LONGEST_PATH: usize = 4096;

impl Outcome for Moment {}

pub(crate) fn text_of(value: Value) -> Text {
    value.as_str().unwrap_or_default().into()
}

/// Passes a text through functions from string to string.
pub(crate) async fn change_text(
    door: &Door<'_>,
    functions: &[Function],
    mut text: Text,
    input: Input<'_>,
) -> Stepped<Text> {
    for function in functions {
        let changed = text_of(call_function(door, function, Value::from(&*text), input).await?);
        text = input.scene.within_size(changed, "a function's text")?;
    }
    Ok(text)
}

pub(crate) async fn holds_for(door: &Door<'_>, function: &Function, text: &str, input: Input<'_>) -> Stepped<bool> {
    Ok(call_function(door, function, text.into(), input).await? == Value::Bool(true))
}

/// The value has the type that the function's place in the layer calls for.
pub(crate) async fn call_function(
    door: &Door<'_>,
    function: &Function,
    argument: Value,
    input: Input<'_>,
) -> Stepped<Value> {
    let scene = input.scene;
    let mut moment = Moment::now();
    let mut unwritten_moment = None;
    if function.is_lua() && scene.session().options.journal.is_some() {
        match door.recall(Kind::Moment, input.occasion, &(&function.name, &argument)).await? {
            Recalled::Found(recalled) => moment = recalled,
            Recalled::Missing(ticket) => unwritten_moment = Some(ticket),
        }
    }
    let given = argument.as_str().filter(|text| text.len() <= LONGEST_PATH).unwrap_or_default().to_owned();
    let signal = function.takes_signal().then(|| describe_signal(function, input));
    let arguments = [argument].into_iter().chain(signal).collect();
    let row = &scene.frame.row;
    let mut call = Call::new(&scene.brain().scripts, function);
    let mut step = row.unless_halted(call.start(arguments, moment)).await?;
    let mut last_raised = None;
    loop {
        for line in std::mem::take(&mut call.log) {
            scene.session().tell(Event::Log { path: &scene.path, line: &line });
            scene.note(line);
        }
        // It is written before anything that may depend on it.
        if let Some(ticket) = unwritten_moment.take_if(|_| call.moment_used) {
            let shown = json!({"function": function.name, "sample": input.occasion.sample});
            door.write(ticket, &shown, &moment, Spending::default()).await?;
        }
        let need = match step {
            Step::Gave(value) => return Ok(value),
            Step::Dropped => return Err(Break::Drop),
            Step::Finished(text) => return Err(Break::Finish(scene.within_size(text.into(), "the final result")?)),
            Step::Failed(why) => return Err(problem_of_function(why, last_raised).into()),
            Step::Needs(need) => need,
        };
        let answer = match Box::pin(supply(door, need, &given, input)).await {
            Ok(value) => Ok(value),
            Err(Break::Fail(failure)) if function.is_lua() => Err(as_lua_error(last_raised.insert(*failure))),
            Err(end) => return Err(end),
        };
        step = row.unless_halted(call.answer(answer)).await?;
    }
}

fn as_lua_error(Failure { problem, cause, .. }: &Failure) -> String {
    match problem.hint().filter(|hint| *cause == Cause::Brain && !hint.is_empty()) {
        Some(hint) => format!("{problem}; {hint}"),
        None => problem.to_string(),
    }
}

/// An error that we raised in a script, and that it did not catch, comes back as text. It gets its kind again here.
fn problem_of_function(why: String, last_raised: Option<Failure>) -> Problem {
    if let Some(raised) = last_raised.filter(|raised| !raised.problem.kind.is_other())
        && let Some(place) = why.strip_suffix(&as_lua_error(&raised))
    {
        return Problem { message: format!("{place}{}", raised.problem), ..raised.problem };
    }
    Problem::new(why, "correct that, or the function; finished calls are kept")
}

/// `given` is the text that the function was called with.
async fn supply(door: &Door<'_>, need: Need, given: &str, input: Input<'_>) -> Stepped<Value> {
    let as_text = |gathered: Gathered| Material { pieces: gathered.pieces, ..Material::default() }.as_result().into();
    match need {
        Need::Ask { model, prompt } => Ok(ask_model(door, &model, prompt, input).await?.into()),
        Need::Read(path) => read_files(door, locate(&path, given, input), input).await.map(as_text),
        Need::Files(path) => Ok(list_files(door, locate(&path, given, input), &path, input).await?.into()),
        Need::Fetch(address) => fetch_page(door, &address, &Trust::NONE, input).await.map(as_text),
    }
}

/// The task, or the text that a function was given, is relative to the current folder. So is any other path,
/// unless it starts with a name in the brain's folder.
fn locate(path: &str, given: &str, input: Input<'_>) -> Located {
    let folder = &input.scene.brain().folder;
    let first_name = path.trim().split(std::path::is_separator).next().unwrap_or_default();
    let was_given = [given, input.task].iter().any(|given| given.trim() == path.trim());
    let is_in_brain = !was_given && folder.join(first_name).exists();
    Located::new(if is_in_brain { folder } else { Path::new("") }, path, Trust::NONE)
}

/// `swarm.ask`.
async fn ask_model(door: &Door<'_>, name: &str, prompt: String, input: Input<'_>) -> Stepped<String> {
    let session = input.scene.session();
    let refuse = |why: String| Break::fail(Cause::Brain, why, "");
    let resolved = input.scene.brain().models.resolve_for_script(name, &Place::whole("swarm.ask"));
    let model = resolved.map_err(|mistake| refuse(format!("{}; {}", mistake.message, mistake.hint())))?;
    match &model.backend {
        // A worker has refused all that could be seen when the brain was loaded.
        Backend::Brain(brain) if session.options.is_on_worker && (brain.acts() || brain.has_checkpoints()) => {
            Err(refuse(format!("`{name}` publishes, calls tools or has a checkpoint, so no worker may ask it")))
        }
        Backend::Pool(pooled) if session.limits().cost.is_some() && pooled.has_an_unpriced_host() => Err(refuse(
            format!("`Limits.Cost` cannot hold for `{name}`, whose entry has no `PromptCost` and `CompCost`"),
        )),
        _ => {
            let request = Request::new(vec![Message::new(Role::User, prompt)]);
            consult(door, Purpose::Ask, &model, request, input, |reply| Ok(reply.into())).await
        }
    }
}

/// A function's second argument.
fn describe_signal(function: &Function, input: Input<'_>) -> Value {
    let scene = input.scene;
    let brain = scene.brain();
    let mut results = Map::new();
    // They may be many and long, and few scripts want them.
    for (layer, text) in scene.task.trail.handed().take_while(|_| brain.scripts.mentions("results")) {
        results.entry(&*brain.layers[layer].name).or_insert_with(|| Value::from(&**text));
    }
    let (model, agreement) = match input.draft.filter(|draft| draft.model.is_some()) {
        Some(draft) => (draft.model.as_ref(), draft.agreement),
        None => (scene.task.origin.model.as_ref(), scene.task.origin.agreement),
    };
    let certainty = input.draft.and_then(|draft| draft.certainty).or(scene.task.origin.certainty);
    json!({
        "input": scene.frame.input,
        "task": input.task,
        "layer": scene.layer.name,
        "path": scene.path,
        "attempt": input.occasion.attempt + 1,
        "model": model,
        "agreement": agreement,
        "confidence": certainty.and_then(|certainty| certainty.confidence),
        "unsure": certainty.map(|certainty| certainty.unsure),
        "vars": scene.frame.vars,
        "args": function.args,
        "results": results,
        "research": &scene.material.pieces,
    })
}
