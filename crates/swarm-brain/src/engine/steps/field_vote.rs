//! `Decide` by `fields`: votes on each top-level field by itself.

use serde_json::{Map, Value};

use super::prompt::Brief;
use super::qa::reason_to_refuse;
use super::tally::{Tally, first_best};
use crate::FieldDetail;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Draft, Stepped};
use crate::reply::json;
use crate::report::rounded;

struct Sample<'a> {
    draft: &'a Draft,
    object: Map<String, Value>,
}

/// Each field's name, and the sample from which it takes its value or its absence.
type Picks<'a> = Vec<(&'a String, &'a Sample<'a>)>;

impl<'a> Sample<'a> {
    fn of(draft: &'a Draft) -> Option<Self> {
        let Value::Object(object) = json::find(&draft.text, Value::is_object).ok()?.value else { return None };
        Some(Self { draft, object })
    }

    /// Strings are the same apart from case and outer space. To leave a field out is a vote too.
    fn ballot(&self, field: &str) -> String {
        let mut value = self.object.get(field).cloned().unwrap_or_default();
        value.sort_all_objects();
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.trim().to_lowercase(),
            Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
            other => other.to_string(),
        }
    }
}

/// `counted` includes the samples that failed.
pub(super) async fn vote_on_fields(
    door: &Door<'_>,
    drafts: &[Draft],
    counted: usize,
    brief: &Brief<'_>,
    input: Input<'_>,
) -> Stepped<Draft> {
    let samples: Vec<Sample<'_>> = drafts.iter().filter(|draft| !draft.cut).filter_map(Sample::of).collect();
    if samples.is_empty() {
        let message = format!("none of the {counted} samples is a JSON object, so there are no fields to vote on");
        return Err(Break::fail(Cause::Replies, message, "give the layer a `Schema` of `type: object`"));
    }
    let names: Map<String, Value> =
        samples.iter().flat_map(|sample| sample.object.keys()).map(|name| (name.clone(), Value::Null)).collect();
    let winner = |name| {
        let mut tally = Tally::default();
        samples.iter().enumerate().for_each(|(number, sample)| tally.count(&sample.ballot(name), number));
        &samples[tally.leader().map_or(0, |leader| leader.sample)]
    };
    let winners: Picks<'_> = names.keys().map(|name| (name, winner(name))).collect();
    let combined = assemble(&winners, &samples, counted, input);

    // The fields may each be fine, and not go together.
    let checks_form = brief.form.as_ref().filter(|_| input.scene.layer.change_result.is_empty());
    let is_a_sample = samples.iter().any(|sample| fields_won(sample, &winners) == winners.len());
    let refusal = match checks_form.and_then(|form| form.conform(&combined.text).err()) {
        None if !is_a_sample => reason_to_refuse(door, &input.scene.layer.qa, input.with_draft(&combined)).await?,
        of_the_form => of_the_form,
    };
    let Some(reason) = refusal else { return Ok(combined) };
    input.scene.note(format!("the fields that won do not go together, so the nearest sample stands: {reason}"));
    let won: Vec<f64> = samples.iter().map(|sample| fields_won(sample, &winners) as f64).collect();
    let nearest = &samples[first_best(&won)];
    Ok(assemble(&names.keys().map(|name| (name, nearest)).collect(), &samples, counted, input))
}

fn fields_won(sample: &Sample<'_>, winners: &Picks<'_>) -> usize {
    winners.iter().filter(|(name, winner)| sample.ballot(name) == winner.ballot(name)).count()
}

/// Its agreement is that of its most disputed field.
fn assemble(picks: &Picks<'_>, samples: &[Sample<'_>], counted: usize, input: Input<'_>) -> Draft {
    let mut draft = Draft { fields: Default::default(), ..samples[0].draft.clone() };
    let mut object = Map::new();
    let mut lowest = samples.len() as f64 / counted as f64;
    for (name, picked) in picks {
        let votes = samples.iter().filter(|sample| sample.ballot(name) == picked.ballot(name)).count();
        let agreement = votes as f64 / counted as f64;
        lowest = lowest.min(agreement);
        let Some(value) = picked.object.get(*name) else { continue };
        object.insert((*name).clone(), value.clone());
        let place = picked.draft.fields.get(*name).cloned().unwrap_or_default();
        let confidence = input.scene.layer.least_confidence.map(|_| rounded(agreement));
        let detail = Some(FieldDetail { confidence, ..place }).filter(|detail| *detail != FieldDetail::default());
        draft.fields.extend(detail.map(|detail| ((*name).clone(), detail)));
    }
    draft.rewrite(Value::Object(object).to_string().into());
    Draft { agreement: Some(lowest), ..draft }
}
