//! `Checkpoint`: a person rules on a result, and with `Teach` that becomes an example.

use super::form::form_for_task;
use super::teach::teach;
use crate::brain::{Check, Checkpoint, FormRule};
use crate::engine::calls::holds_for;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Cue, Stepped};
use crate::journal::Matter;
use crate::{Question, Ruling};

/// None if nobody need be asked.
pub(crate) async fn review(door: &Door<'_>, checkpoint: &Checkpoint, input: Input<'_>) -> Stepped<Option<Ruling>> {
    if !is_needed(door, checkpoint, input).await? {
        return Ok(None);
    }
    let result = input.result();
    let mut question = Question {
        can_edit: true,
        can_retry: input.scene.layer.models().any(|model| model.specialty().is_none()),
        teaches: checkpoint.teach.is_some(),
        confidence: input.draft.and_then(|draft| draft.certainty?.confidence),
        ..door.question(input.fill(&checkpoint.message), result)
    };
    state_the_form(&mut question, door, checkpoint, input).await?;
    let request = (&question.layer, &question.message, input.task, result);
    let scene = input.scene;
    let ruling = match &scene.session().options.rehearsal {
        Some(rehearsal) => rehearsal.ruling(&Cue { layer: &scene.layer.name, place: scene.path.to_string() }),
        None => door.ask_person(&question, matter_of(&question, input), input.occasion, &request).await?,
    };
    scene.frame.row.log.lock().is_reviewed = true;

    let (ruling, lesson) = match ruling {
        Ruling::Approve => (ruling, Some(result.to_owned())),
        Ruling::Force(text) => (Ruling::Edit(text.clone()), Some(text)),
        Ruling::Edit(text) => match question.fitted(&text) {
            Ok(fitted) if question.teaches => (Ruling::Edit(fitted.clone()), Some(fitted)),
            Ok(_) => (Ruling::Edit(text), None),
            Err(why) => {
                let untaught = if question.teaches { ", and is not taught" } else { "" };
                input.scene.warn(&format!("an edit is taken though {why}{untaught}"));
                (Ruling::Edit(text), None)
            }
        },
        Ruling::Reject | Ruling::Retry(_) => (ruling, None),
    };
    if let (Some(body), Some(result)) = (&checkpoint.teach, lesson) {
        teach(door, body, result, input).await?;
    }
    Ok(Some(ruling))
}

fn matter_of(question: &Question, input: Input<'_>) -> Matter {
    let remarks = input.scene.remarks.lock();
    let voted = remarks.ballots.iter().filter_map(|ballot| ballot.result.as_deref());
    let nearest = input.scene.material.pieces.iter().filter_map(|piece| piece.result.as_deref());
    let learned = remarks.likeliest.iter().map(String::as_str);
    let mut likeliest = Vec::new();
    for label in [input.result()].into_iter().chain(learned).chain(voted).chain(nearest) {
        let choice = question.choices.iter().find(|choice| *choice == label);
        likeliest.extend(choice.filter(|choice| !likeliest.contains(*choice)).cloned());
    }
    Matter {
        task: Some(input.task.into()),
        fields: input.draft.map(|draft| draft.fields.clone()).unwrap_or_default(),
        likeliest,
        ..Matter::default()
    }
}

async fn is_needed(door: &Door<'_>, checkpoint: &Checkpoint, input: Input<'_>) -> Stepped<bool> {
    if input.scene.session().options.is_tuned {
        return Ok(false);
    }
    // A result that has no confidence at all is not known to be sure.
    let is_sure = input.draft.and_then(|draft| draft.certainty).is_some_and(|certainty| !certainty.unsure);
    // An evaluation is there to find out how right the unsure results are.
    if checkpoint.only_unsure && (is_sure || input.scene.session().options.is_measured) {
        return Ok(false);
    }
    match &checkpoint.when {
        Some(when) => holds_for(door, when, input.result(), input).await,
        None => Ok(true),
    }
}

/// What `ChangeResultFns` have made of a reply need not have the reply's form.
async fn state_the_form(
    question: &mut Question,
    door: &Door<'_>,
    checkpoint: &Checkpoint,
    input: Input<'_>,
) -> Stepped<()> {
    let layer = input.scene.layer;
    let Some(rule) = layer.form.as_ref().filter(|_| layer.change_result.is_empty()) else { return Ok(()) };
    let form = match (rule, input.draft.and_then(|draft| draft.form.clone())) {
        (_, Some(form)) => form,
        (FormRule::Fixed(_), None) => form_for_task(door, rule, input).await?,
        (FormRule::Computed(..), None) => return Ok(()),
    };
    match &*form {
        Check::Schema(schema, _) => question.schema = Some((**schema).clone()),
        Check::Choices(choices) => question.choices = choices.to_vec(),
    }
    // Choices that are computed are a model's short list, and a person may know better.
    if let (FormRule::Computed(..), Check::Choices(_), Some(body)) = (rule, &*form, &checkpoint.teach) {
        let mut others = body.labels().await?;
        others.retain(|label| !question.choices.contains(label));
        question.choices.append(&mut others);
    }
    Ok(())
}
