//! `learned/NAME`: asks the model that is trained on a body's examples.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use swarm_learn::{Answer, FieldAnswer};

use super::confidence::Grounds;
use super::embedder::Embedder;
use super::knowledge::refresh;
use super::prompt::Brief;
use crate::brain::{Check, Neuron};
use crate::engine::calls::{Purpose, cue_of};
use crate::engine::effects::{Door, Kind};
use crate::engine::inputs::{Input, Scene};
use crate::engine::state::{Draft, Stepped};
use crate::report::{Spending, rounded};
use crate::world::Knowledge;
use crate::{FieldDetail, Problem};

/// This is stored.
#[derive(Serialize, Deserialize)]
struct Answered {
    /// None if it knows none of the choices.
    answer: Option<Answer>,
    /// What embedding the task took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    embedding: Option<Spending>,
}

/// The inner error says why it has no answer.
pub(super) async fn ask_specialist(
    door: &Door<'_>,
    body: &Arc<Knowledge>,
    neuron: &Neuron,
    brief: &Brief<'_>,
    input: Input<'_>,
) -> Stepped<Result<(Draft, Grounds), String>> {
    let scene = input.scene;
    if !brief.corrections.is_empty() {
        return Ok(Err("it cannot take feedback".into()));
    }
    if !scene.pictures_for(&neuron.model).is_empty() {
        return Ok(Err("it cannot see pictures; set `OCR` to have them read as text".into()));
    }
    let cue = cue_of(Purpose::Work, input);
    if let Some(rehearsal) = scene.session().options.rehearsal.as_ref().filter(|script| script.has_replies_for(&cue)) {
        let scripted = scene.session().or_abandon(rehearsal.reply(&cue))?;
        let draft = Draft::of_reply(&brief.prompt, scripted.reply.text.into(), neuron.model.name.clone());
        return Ok(Ok((draft, Grounds::Stated(scripted.confidence))));
    }
    let choices = if let Some(Check::Choices(choices)) = brief.form.as_deref() { Some(choices) } else { None };
    let request =
        json!({"model": neuron.model.name, "examples": body.identity(), "task": input.task, "choices": choices});
    let ticket = door.ticket(Kind::Learned, input.occasion, &request);
    let answered = door.read_effect(ticket, &request, answer(body, input.task, choices.cloned(), scene)).await?;
    scene.remarks.lock().spent += answered.embedding.unwrap_or_default();
    let Some(answer) = answered.answer else { return Ok(Err("none of its labels is among the `Choices`".into())) };
    scene.remarks.lock().likeliest = [answer.result.clone()].into_iter().chain(answer.runners_up).collect();

    let detail = |FieldAnswer { name, confidence, span }| {
        let (start, end) = span.map(|span| (span.start, span.end)).unzip();
        (name, FieldDetail { confidence: Some(rounded(confidence)), start, end, source: None })
    };
    let fields = answer.fields.into_iter().filter(|_| scene.layer.least_confidence.is_some()).map(detail).collect();
    let draft = Draft { fields, ..Draft::of_reply(&brief.prompt, answer.result.into(), neuron.model.name.clone()) };
    Ok(Ok((draft, Grounds::Stated(Some(answer.confidence)))))
}

async fn answer(
    body: &Arc<Knowledge>,
    task: &str,
    choices: Option<Arc<[String]>>,
    scene: &Scene<'_>,
) -> Result<Answered, Problem> {
    let new_embedder = || Embedder::new(&scene.frame.row, body, Some(&scene.path));
    let edition = refresh(body, &new_embedder(), scene).await?;
    let embedder = new_embedder();
    let mut answer = body.answer(task, choices, &edition, &embedder).await?;
    if scene.layer.checkpoint.is_none() {
        // Only a person would look at them.
        answer.iter_mut().for_each(|answer| answer.runners_up.clear());
    }
    Ok(Answered { answer, embedding: embedder.spent() })
}
