//! Step 9: several samples become one result. And `Escalate`, for when they do not.

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use serde_json::Value;

use super::attempts::Brief;
use super::tally::{Tally, centrality, first_best};
use crate::Ballot;
use crate::brain::{By, Decide};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Draft, Failure, Stepped};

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

impl Transmitter<'_> {
    /// Steps 6 to 9.
    pub async fn decide(&self, brief: &Brief<'_>) -> Stepped<Draft> {
        let layer = self.layer;
        if !layer.calls() {
            return self.without_model(brief.task).await;
        }
        let seat = self.task.turn % layer.neurons.len();
        let first = match &layer.decide {
            Some(decide) => Box::pin(self.choose(decide, brief)).await,
            None => self.sample(brief, &layer.neurons[seat], seat, 0).await.map(|draft| (draft, true)),
        };
        let (mut outcome, samples) = match first {
            Ok((draft, true)) => return Ok(draft),
            Err(Break::Fail(failure)) if failure.cause == Cause::Replies => (Err(Break::Fail(failure)), self.samples()),
            Err(end) => return Err(end),
            Ok((leader, false)) => (Ok(leader), self.samples()),
        };
        for (sample, neuron) in (samples..).zip(&layer.escalate) {
            self.note(format!("escalated to `{}`", neuron.model.name));
            match (Box::pin(self.sample(brief, neuron, seat, sample)).await, &mut outcome) {
                (Err(Break::Fail(failure)), Ok(_)) if failure.cause == Cause::Replies => {
                    self.warn(&format!("a vote's leader stands, since `Escalate` failed: {}", failure.problem));
                }
                (Err(Break::Fail(mut failure)), earlier) => {
                    let last = match earlier {
                        Ok(leader) => Some(leader.clone()),
                        Err(Break::Fail(earlier)) => earlier.last.take(),
                        Err(_) => None,
                    };
                    failure.last = failure.last.or(last);
                    // A host that is down may be the next one's chance; a faulty script is no model's.
                    if failure.cause == Cause::Brain {
                        return Err(Break::Fail(failure));
                    }
                    outcome = Err(Break::Fail(failure));
                }
                (escalated, _) => return escalated,
            }
        }
        outcome
    }

    fn samples(&self) -> u32 {
        self.layer.decide.as_ref().map_or(1, |decide| decide.samples as u32)
    }

    /// Gives the chosen sample, and whether it has the lead that was asked for.
    async fn choose(&self, decide: &Decide, brief: &Brief<'_>) -> Stepped<(Draft, bool)> {
        let Drawn { mut drafts, mut scores, tally, mut ballots, failure } = self.draw(decide, brief).await?;
        if matches!(decide.by, By::Similar) {
            scores = centrality(&drafts.iter().map(|draft| &*draft.text).collect::<Vec<_>>());
            let cast = ballots.iter_mut().filter(|ballot| ballot.result.is_some());
            cast.zip(&scores).for_each(|(ballot, score)| ballot.score = Some(*score));
        }
        let counted = ballots.len();
        self.ledger.lock().ballots = ballots;
        if let Some(mut failure) = failure.filter(|_| drafts.is_empty()) {
            failure.problem.message = format!("all {counted} samples failed; the first: {}", failure.problem.message);
            return Err(Break::Fail(failure));
        }
        let (at, first) = (At::new(brief.task), drafts.first().cloned());
        let chosen = match &decide.by {
            By::Vote { lead, .. } => {
                let Some(leader) = tally.leader() else {
                    let message = format!("none of the {counted} samples gave a valid ballot");
                    let hint = "`swarm show` has the replies; check that `KeyFn` finds an answer in them, and that `MaxTokens` does not cut them";
                    return Err(Break::fail(Cause::Replies, message, hint).keeping(drafts.pop()));
                };
                let winner = Draft {
                    agreement: Some(leader.votes as f64 / counted as f64),
                    ..drafts.swap_remove(leader.sample)
                };
                return Ok((winner, lead.is_none_or(|lead| leader.lead >= lead)));
            }
            By::Similar | By::Score(_) => first_best(&scores),
            By::Judge(_) | By::Merge(_) if drafts.len() == 1 => 0,
            By::Judge(panel) => self.pick(panel, &drafts, at).await.map_err(|end| end.keeping(first))?,
            By::Merge(panel) => {
                let sample = self.samples() + self.layer.escalate.len() as u32;
                return Ok((self.merge(panel, &drafts, brief, sample).await.map_err(|end| end.keeping(first))?, true));
            }
        };
        Ok((drafts.swap_remove(chosen), true))
    }

    /// Counts samples in their order, and starts only those that are certain to be needed.
    async fn draw(&self, decide: &Decide, brief: &Brief<'_>) -> Stepped<Drawn> {
        let lead = if let By::Vote { lead, .. } = decide.by { lead } else { None };
        let (mut drawn, mut running, mut started) = (Drawn::default(), FuturesOrdered::new(), 0);
        let mut end = None;
        loop {
            let ahead = drawn.tally.leader().map_or(0, |leader| leader.lead);
            let needed = lead
                .map_or(decide.samples, |lead| decide.samples.min(drawn.ballots.len() + lead.saturating_sub(ahead)));
            while started < needed && end.is_none() {
                running.push_back(self.cast(decide, brief, started));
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
                    self.note(format!("sample {} failed: {}", drawn.ballots.len() + 1, failure.problem));
                    drawn.ballots.push(Ballot::default());
                    drawn.failure.get_or_insert(failure);
                }
                Err(other) => end = end.or(Some(other)),
            }
        }
    }

    async fn cast(&self, decide: &Decide, brief: &Brief<'_>, sample: usize) -> Stepped<(Draft, Ballot)> {
        let seat = (self.task.turn + sample) % self.layer.neurons.len();
        let draft = self.sample(brief, &self.layer.neurons[seat], seat, sample as u32).await?;
        let (at, text) =
            (At { sample: sample as u32, ..At::new(brief.task) }.with(&draft), || Value::from(&*draft.text));
        let mut ballot = Ballot { result: Some(draft.text.clone()), ..Ballot::default() };
        match &decide.by {
            By::Vote { .. } if draft.cut => self.warn("`MaxTokens` cut a reply short, which spoiled its ballot"),
            By::Vote { key: Some(key), .. } => ballot.key = self.apply(key, text(), at).await?.as_str().map(Into::into),
            By::Vote { key: None, .. } => ballot.key = Some(draft.text.trim().to_lowercase()),
            By::Score(score) => ballot.score = Some(self.apply(score, text(), at).await?.as_f64().unwrap_or(f64::MIN)),
            By::Similar | By::Judge(_) | By::Merge(_) => {}
        }
        Ok((draft, ballot))
    }
}
