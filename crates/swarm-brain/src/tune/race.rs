//! Runs designs on more and more of the same rows, and drops the worse half after each round.

use std::cmp::Ordering;

use super::arena::{Arena, PILOT_ROWS, Stop};
use super::budget::Price;
use crate::eval::{Effort, Trial};
use crate::{Problem, ProblemKind};

const FEWEST_IN_A_ROUND: usize = 8;
const MOST_FOR_FREE_DESIGNS: usize = 2000;
const MOST_FOR_LANGUAGE_MODELS: usize = 512;
/// Each round gets an equal part of the budget, and so many parts are kept for the test.
const PARTS_FOR_THE_TEST: f64 = 1.0;
/// With these, votes and their test get about as many rows as the last round.
const PARTS_FOR_VOTES_AND_THE_TEST: f64 = 6.0;
/// The calls of a design that has not been run are taken to be this many times as long as those without examples.
const PRICE_OF_EXAMPLES: f64 = 1.5;
/// Below this p, the language models are given up for the learned one.
const HOPELESS: f64 = 0.01;
/// A row that takes less than this costs nothing worth a point.
const TRIFLING_SECONDS: f64 = 0.05;
/// A design is cheaper than another if it costs less than this share of it.
const CHEAPER: f64 = 0.7;

/// Money counts before time.
pub(super) fn compare_costs(one: Effort, other: Effort) -> Ordering {
    let amount = |own: Effort| if one.cost + other.cost > 0.0 { own.cost } else { own.seconds.max(TRIFLING_SECONDS) };
    match (amount(one), amount(other)) {
        (one, other) if one < CHEAPER * other => Ordering::Less,
        (one, other) if other < CHEAPER * one => Ordering::Greater,
        _ => Ordering::Equal,
    }
}

impl Arena<'_> {
    /// Of those that work, the cheapest that is within the noise of the best.
    pub fn choose(&self, entrants: &[usize]) -> Option<usize> {
        let working = || {
            entrants
                .iter()
                .copied()
                .filter(|index| self.entrants[*index].error.is_none() && self.entrants[*index].raced > 0)
        };
        let is_ahead_of = |other: usize, one: usize| {
            let [one, other] = self.side_by_side([one, other]);
            self.marker.score(&other) > self.marker.score(&one)
        };
        let best = working().reduce(|best, other| if is_ahead_of(other, best) { other } else { best })?;
        let effort = |index: usize| self.entrants[index].effort();
        Some(working().filter(|other| self.keeps_up_with(*other, best)).fold(
            best,
            |chosen, other| match compare_costs(effort(other), effort(chosen)) {
                Ordering::Less => other,
                Ordering::Equal if is_ahead_of(other, chosen) => other,
                _ => chosen,
            },
        ))
    }

    /// Whether it is behind by no more than the noise.
    pub fn keeps_up_with(&self, entrant: usize, leader: usize) -> bool {
        let [leaders, own] = self.side_by_side([leader, entrant]);
        self.marker.score(&own) - self.marker.score(&leaders) >= -Trial::noise(&leaders, &own)
    }

    /// Those that cost next to nothing need no rounds.
    pub async fn race_for_free(&mut self, entrants: &[usize]) -> Result<Option<usize>, Stop> {
        let rows = MOST_FOR_FREE_DESIGNS.min(self.course.len());
        for &index in entrants {
            self.race(index, PILOT_ROWS).await?;
            self.race(index, rows).await?;
            if self.entrants[index].error.is_none() {
                self.tell_score(index);
            }
        }
        Ok(self.choose(entrants))
    }

    pub fn tell_score(&self, index: usize) {
        let entrant = &self.entrants[index];
        let score = 100.0 * self.score(index, entrant.raced);
        (self.tell)(&format!("{score:.1}% on {} rows: {}", entrant.raced, self.name_of(index)));
    }

    /// Gives the finalists, the best first. There are none if the budget has no room for a round and there is a `free` design
    /// to fall back on.
    pub async fn race_in_rounds(
        &mut self,
        mut field: Vec<usize>,
        free: Option<usize>,
        saves_for_votes: bool,
    ) -> Result<Vec<usize>, Stop> {
        field.retain(|index| self.entrants[*index].error.is_none());
        let longest = MOST_FOR_LANGUAGE_MODELS.min(self.course.len());
        let mut rows: usize = 0;
        for round in 1.. {
            let means = self.means(&format!("round {round}")).await?;
            let affordable = |arena: &Self, field: &[usize]| {
                let keeping = |parts| means.rows(share_of_a_round(field, parts), arena.price_of(field));
                let beside_votes = keeping(PARTS_FOR_VOTES_AND_THE_TEST);
                if saves_for_votes && beside_votes >= FEWEST_IN_A_ROUND {
                    beside_votes
                } else {
                    keeping(PARTS_FOR_THE_TEST)
                }
            };
            if round == 1 {
                let proposed = field.len();
                while field.len() > 2 && affordable(self, &field) < FEWEST_IN_A_ROUND {
                    field.pop();
                }
                if affordable(self, &field) < FEWEST_IN_A_ROUND {
                    let needed = self.price_of(&field) * FEWEST_IN_A_ROUND as f64;
                    let share = share_of_a_round(&field, PARTS_FOR_THE_TEST);
                    return self.give_up(&means.enough_for(share, needed, &self.session), free);
                }
                if field.len() < proposed {
                    (self.tell)(&format!("The budget has room for {} of {proposed} candidates.", field.len()));
                }
            }
            let wanted = match rounds_for(&field) {
                1 => longest,
                left => (longest as f64 / 1.5 / f64::from(1 << (left - 1))).ceil() as usize,
            };
            rows =
                wanted.max(FEWEST_IN_A_ROUND).min(rows.saturating_add(affordable(self, &field))).min(longest).max(rows);
            let plural = if field.len() == 1 { "" } else { "s" };
            (self.tell)(&format!("Round {round}: {} candidate{plural} on {rows} rows.", field.len()));
            for &index in &field {
                self.race(index, rows).await?;
            }
            field.retain(|index| self.entrants[*index].error.is_none());
            field.sort_by(|one, other| self.score(*other, rows).total_cmp(&self.score(*one, rows)));
            let Some(&leader) = field.first() else { break };
            self.tell_score(leader);
            if field.len() <= 2 || free.is_some_and(|free| self.is_hopeless(leader, free)) {
                break;
            }
            field = self.better_half(&field);
        }
        field.truncate(2);
        Ok(field)
    }

    /// The one that would be chosen now stays too, though a cheap one may be in the worse half.
    fn better_half(&self, ranked: &[usize]) -> Vec<usize> {
        let mut kept = ranked[..ranked.len().div_ceil(2)].to_vec();
        if let (Some(chosen), Some(last)) =
            (self.choose(ranked).filter(|chosen| !kept.contains(chosen)), kept.last_mut())
        {
            *last = chosen;
        }
        kept
    }

    fn is_hopeless(&self, leader: usize, free: usize) -> bool {
        let [own, other] = self.side_by_side([leader, free]);
        self.marker.score(&own) < self.marker.score(&other) && self.marker.p(&own, &other) < HOPELESS
    }

    /// That of one more row for each.
    fn price_of(&self, field: &[usize]) -> Price {
        let price = |index: &usize| {
            let entrant = &self.entrants[*index];
            let is_its_pilot = |other: &&super::arena::Entrant| {
                !other.is_free && !other.trials.is_empty() && other.design.model() == entrant.design.model()
            };
            match entrant.trials.is_empty() {
                false => entrant.price(),
                true => self
                    .entrants
                    .iter()
                    .find(is_its_pilot)
                    .map(|pilot| pilot.price().with_longer_calls(PRICE_OF_EXAMPLES))
                    .unwrap_or_default(),
            }
        };
        field.iter().map(price).sum()
    }

    fn give_up(&self, enough: &str, free: Option<usize>) -> Result<Vec<usize>, Stop> {
        let message = format!("the budget is too small for one round of language models; {enough} would be enough");
        if free.is_some() {
            (self.tell)(&format!("Only learned models take part, since {message}."));
            return Ok(Vec::new());
        }
        let key = [("time", "Time"), ("totalcalls", "TotalCalls"), ("tokens", "Tokens")]
            .into_iter()
            .find(|(flag, _)| enough.starts_with(flag));
        let kind = ProblemKind::Limit { key: key.map_or("Cost", |(_, key)| key).into() };
        self.session.suspend(Problem::of_kind(kind, message, "raise the limit in the brain's `Limits`"));
        Err(Stop::Suspended)
    }
}

/// Of what is left before it.
fn share_of_a_round(field: &[usize], parts_kept: f64) -> f64 {
    1.0 / (f64::from(rounds_for(field)) + parts_kept)
}

/// The last round is between two.
fn rounds_for(field: &[usize]) -> u32 {
    field.len().max(2).next_power_of_two().ilog2()
}
