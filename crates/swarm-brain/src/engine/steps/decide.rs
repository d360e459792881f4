//! `Decide`: takes several samples, and makes one result of them by a majority vote or in another way.

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;

use super::attempts::take_sample;
use super::confidence::judge_by;
use super::field_vote::vote_on_fields;
use super::judge::{judge_for, pick_candidate, prompt_with_candidates};
use super::prompt::Brief;
use super::tally::{Tally, centrality, first_best};
use crate::Ballot;
use crate::brain::{By, Decide, Layer, Neuron, Panel, Template};
use crate::engine::calls::call_function;
use crate::engine::effects::Door;
use crate::engine::inputs::Input;
use crate::engine::state::{Break, Cause, Draft, Failure, Stepped};

pub(super) enum Decided {
    Settled(Draft),
    /// The leader of a vote whose samples ran out first.
    ShortOfItsLead(Draft),
}

/// The samples that were counted, in order.
#[derive(Default)]
struct Drawn {
    /// Those that did not fail.
    drafts: Vec<Draft>,
    scores: Vec<f64>,
    /// Its samples are indices of `drafts`.
    tally: Tally,
    ballots: Vec<Ballot>,
    failure: Option<Box<Failure>>,
}

pub(super) async fn decide(
    door: &Door<'_>,
    settings: &Decide,
    brief: &Brief<'_>,
    input: Input<'_>,
) -> Stepped<Decided> {
    let Drawn { mut drafts, mut scores, tally, mut ballots, failure } =
        draw_samples(door, settings, brief, input).await?;
    if matches!(settings.by, By::Similar) {
        scores = centrality(&drafts.iter().map(|draft| &*draft.text).collect::<Vec<_>>());
        let cast = ballots.iter_mut().filter(|ballot| ballot.result.is_some());
        cast.zip(&scores).for_each(|(ballot, score)| ballot.score = Some(*score));
    }
    let counted = ballots.len();
    input.scene.remarks.lock().ballots = ballots;
    if let Some(mut failure) = failure.filter(|_| drafts.is_empty()) {
        failure.problem.message = format!("all {counted} samples failed; the first: {}", failure.problem);
        return Err(Break::Fail(failure));
    }

    let keep_first = |end: Break| end.keeping(drafts.first().cloned());
    let chosen = match &settings.by {
        By::Vote { lead, .. } => return winner_of_vote(&tally, *lead, counted, drafts, input.scene.layer),
        By::Fields => {
            let mut voted = vote_on_fields(door, &drafts, counted, brief, input).await.map_err(keep_first)?;
            let agreement = voted.agreement;
            judge_by(&mut voted, agreement, input.scene.layer);
            return Ok(Decided::Settled(voted));
        }
        By::Similar | By::Score(_) => first_best(&scores),
        By::Judge(_) | By::Merge(_) if drafts.len() == 1 => 0,
        By::Judge(panel) => pick_candidate(door, panel, &drafts, input).await.map_err(keep_first)?,
        By::Merge(panel) => {
            let sample = (settings.samples + input.scene.layer.escalate.len()) as u32;
            return merge(door, panel, &drafts, brief, input, sample).await.map(Decided::Settled).map_err(keep_first);
        }
    };
    Ok(Decided::Settled(drafts.swap_remove(chosen)))
}

fn winner_of_vote(
    tally: &Tally,
    lead: Option<usize>,
    counted: usize,
    mut drafts: Vec<Draft>,
    layer: &Layer,
) -> Stepped<Decided> {
    let Some(leader) = tally.leader() else {
        let message = format!("none of the {counted} samples gave a valid ballot");
        let hint = "check that `KeyFn` finds an answer in the replies, and that `MaxTokens` does not cut them";
        return Err(Break::fail(Cause::Replies, message, hint).keeping(drafts.pop()));
    };
    let agreement = Some(leader.votes as f64 / counted as f64);
    let mut winner = Draft { agreement, ..drafts.swap_remove(leader.sample) };
    judge_by(&mut winner, agreement, layer);
    let has_its_lead = lead.is_none_or(|lead| leader.lead >= lead);
    Ok(if has_its_lead { Decided::Settled(winner) } else { Decided::ShortOfItsLead(winner) })
}

/// Counts samples in their order, and starts only those that are certain to be needed.
async fn draw_samples(door: &Door<'_>, settings: &Decide, brief: &Brief<'_>, input: Input<'_>) -> Stepped<Drawn> {
    let lead = if let By::Vote { lead, .. } = settings.by { lead } else { None };
    let mut drawn = Drawn::default();
    let mut running = FuturesOrdered::new();
    let most_at_once = if input.scene.session().options.rehearsal.is_some() { 1 } else { usize::MAX };
    let mut started = 0;
    let mut end = None;
    loop {
        let ahead = drawn.tally.leader().map_or(0, |leader| leader.lead);
        let to_reach = |lead: usize| drawn.ballots.len() + lead.saturating_sub(ahead);
        let needed = lead.map_or(settings.samples, to_reach).min(settings.samples);
        while started < needed && end.is_none() && running.len() < most_at_once {
            running.push_back(cast_ballot(door, &settings.by, brief, input.in_sample(started as u32)));
            started += 1;
        }
        // Samples in flight are paid for, so they are heard out whatever has happened.
        let Some(cast) = running.next().await else { return end.map_or(Ok(drawn), Err) };
        match cast {
            Ok((draft, ballot)) => {
                if let Some(key) = &ballot.key {
                    drawn.tally.count(key, drawn.drafts.len());
                }
                drawn.scores.extend(ballot.score);
                drawn.drafts.push(draft);
                drawn.ballots.push(ballot);
            }
            Err(Break::Fail(failure)) => {
                input.scene.note(format!("sample {} failed: {}", drawn.ballots.len() + 1, failure.problem));
                drawn.ballots.push(Ballot::default());
                drawn.failure.get_or_insert(failure);
            }
            Err(other) => end = end.or(Some(other)),
        }
    }
}

async fn cast_ballot(door: &Door<'_>, by: &By, brief: &Brief<'_>, input: Input<'_>) -> Stepped<(Draft, Ballot)> {
    let neurons = &input.scene.layer.neurons;
    let seat = (input.scene.task.turn + input.occasion.sample as usize) % neurons.len();
    let draft = take_sample(door, &neurons[seat], seat, brief, input).await?;
    let value_of = |function| call_function(door, function, (*draft.text).into(), input.with_draft(&draft));
    let mut ballot = Ballot { result: Some(draft.text.clone()), ..Ballot::default() };
    match by {
        By::Vote { .. } if draft.cut => input.scene.warn("`MaxTokens` cut a reply short, which spoiled its ballot"),
        By::Vote { key: Some(key), .. } => ballot.key = value_of(key).await?.as_str().map(Into::into),
        By::Vote { key: None, .. } => ballot.key = Some(draft.text.trim().to_lowercase()),
        By::Score(score) => ballot.score = Some(value_of(score).await?.as_f64().unwrap_or(f64::MIN)),
        By::Fields | By::Similar | By::Judge(_) | By::Merge(_) => {}
    }
    Ok((draft, ballot))
}

/// Has one text written from the candidates. It is changed and checked as they were.
async fn merge(
    door: &Door<'_>,
    panel: &Panel,
    candidates: &[Draft],
    brief: &Brief<'_>,
    input: Input<'_>,
    sample: u32,
) -> Stepped<Draft> {
    let merging = Brief {
        prompt: prompt_with_candidates(&panel.prompt, candidates, input).into(),
        corrections: brief.corrections,
        form: brief.form.clone(),
        quotes: brief.quotes.clone(),
        ..Brief::default()
    };
    let model = judge_for(panel, input).clone();
    let neuron = Neuron { persona: Template::default(), prompt: panel.prompt.clone(), model };
    let seat = input.scene.task.turn % input.scene.layer.neurons.len();
    let mut merged = take_sample(door, &neuron, seat, &merging, input.in_sample(sample)).await?;
    // Later prompts see the merged text as the reply to the layer's own prompt.
    if let Some([asked, _]) = &mut merged.exchange {
        asked.content = brief.prompt.clone();
    }
    Ok(merged)
}
