//! `Confidence`: says how sure a result is.

use swarm_models::Reply;

use crate::Certainty;
use crate::brain::{By, Check, Layer};
use crate::engine::inputs::Input;
use crate::engine::state::Draft;
use crate::reply::likelihood;
use crate::report::rounded;

/// What a model has said of its own answer.
pub(super) enum Grounds {
    /// A language model's reply, with its tokens if the host gave them.
    Tokens(Box<Reply>),
    /// A learned model's confidence, or an inner brain's.
    Stated(Option<f64>),
}

/// Whether this sample is to have a confidence of its own. In a vote the agreement stands in its place.
pub(super) fn is_rated_alone(layer: &Layer, sample: u32) -> bool {
    let votes = layer.decide.as_ref().filter(|decide| matches!(decide.by, By::Vote { .. } | By::Fields));
    layer.least_confidence.is_some() && votes.is_none_or(|decide| sample as usize >= decide.samples)
}

/// Rates a draft whose text is the bare answer.
pub(super) fn rate(draft: &mut Draft, grounds: &Grounds, form: Option<&Check>, input: Input<'_>) {
    let confidence = match grounds {
        Grounds::Stated(confidence) => *confidence,
        Grounds::Tokens(reply) => of_tokens(draft, reply, form),
    };
    if let (Grounds::Tokens(_), Some(rehearsal)) = (grounds, &input.scene.session().options.rehearsal) {
        rehearsal.note_confidence(confidence.map(rounded));
    }
    if confidence.is_none() && draft.certainty.is_none() {
        let model = draft.model.as_deref().unwrap_or_default();
        let lack = if let Grounds::Tokens(_) = grounds { "log-probabilities" } else { "confidence" };
        input.scene.warn(&format!(
            "`{model}` gives no {lack}, so its results count as unsure; `Decide` measures confidence by a vote"
        ));
    }
    judge_by(draft, confidence, input.scene.layer);
}

/// Holds a confidence against the layer's `Min`. What an inner brain was unsure of stays unsure.
pub(super) fn judge_by(draft: &mut Draft, confidence: Option<f64>, layer: &Layer) {
    let own = layer.least_confidence.map(|least| Certainty::against(least, confidence));
    draft.certainty = Certainty::weakest([draft.certainty, own]);
}

fn of_tokens(draft: &mut Draft, reply: &Reply, form: Option<&Check>) -> Option<f64> {
    let fields = match form {
        Some(Check::Choices(choices)) => return likelihood::of_choice(reply, &draft.text, choices),
        Some(Check::Schema(..)) => likelihood::of_fields(reply, &draft.text).unwrap_or_default(),
        None => Default::default(),
    };
    for (name, confidence) in &fields {
        draft.fields.entry(name.clone()).or_default().confidence = Some(rounded(*confidence));
    }
    fields.into_values().reduce(f64::min).or_else(|| likelihood::of_text(reply, &draft.text))
}
