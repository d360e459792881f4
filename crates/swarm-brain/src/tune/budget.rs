//! What is left of the limits, and how many rows that pays for.

use std::iter::Sum;
use std::ops::Mul;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::engine::effects::{Door, Kind, Occasion};
use crate::engine::state::{Row, Session};

/// Some is kept back for what no price foresees, such as training.
const PLANNED_SHARE: f64 = 0.9;
/// A larger budget also pays for worked examples, which make the candidates dearer.
const HEADROOM: f64 = 2.0;

/// Seconds by the clock, calls, tokens and money. It is stored.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Price(pub [f64; 4]);

/// The same of a budget, where None is no limit.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Means([Option<f64>; 4]);

impl Price {
    fn spent_in(session: &Session) -> Self {
        let usage = session.budget.spent().usage;
        Self([session.budget.elapsed().as_secs_f64(), usage.calls as f64, usage.tokens() as f64, usage.cost])
    }

    pub fn with_longer_calls(self, times: f64) -> Self {
        let [seconds, calls, tokens, cost] = self.0;
        Self([seconds * times, calls, tokens * times, cost * times])
    }
}

impl Sum for Price {
    fn sum<All: Iterator<Item = Self>>(all: All) -> Self {
        all.fold(Self::default(), |sum, one| Self(std::array::from_fn(|at| sum.0[at] + one.0[at])))
    }
}

impl Mul<f64> for Price {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self(self.0.map(|amount| amount * times))
    }
}

impl Means {
    fn limits_of(session: &Session) -> Self {
        let limits = session.limits();
        let count = |count: Option<u64>| count.map(|count| count as f64);
        Self([limits.time.map(|time| time.as_secs_f64()), count(limits.total_calls), count(limits.tokens), limits.cost])
    }

    /// What was left when this step was first come to. It is an effect, so a resumed tuning makes the same plan,
    /// unless it has been given other limits. None if the run has stopped.
    pub async fn before(step: &str, session: &Arc<Session>) -> Option<Self> {
        let limits = Self::limits_of(session);
        let spent = Price::spent_in(session).0;
        let left = Self(std::array::from_fn(|at| limits.0[at].map(|most| (most * PLANNED_SHARE - spent[at]).max(0.0))));
        let row = Row::of_all(session);
        let door = Door::of_row(&row, "plan");
        let request = json!({"step": step, "limits": limits});
        door.read_effect(door.ticket(Kind::Plan, Occasion::default(), &request), &request, async { Ok(left) })
            .await
            .ok()
    }

    /// How many rows at this price a `share` of it pays for.
    pub fn rows(self, share: f64, price: Price) -> usize {
        let rows = self.0.into_iter().zip(price.0).filter(|(_, price)| *price > 0.0);
        rows.filter_map(|(left, price)| Some((left? * share / price) as usize)).min().unwrap_or(usize::MAX)
    }

    /// Limits under which a `share` would pay for this, such as `time=12m`. Only those that are too low are named.
    pub fn enough_for(self, share: f64, needed: Price, session: &Session) -> String {
        let spent = Price::spent_in(session);
        let enough = |at: usize| {
            let amount = (spent.0[at] + HEADROOM * needed.0[at] / share) / PLANNED_SHARE;
            (needed.0[at] / share > self.0[at]?).then(|| match at {
                0 => format!("time={}m", (amount / 60.0).ceil()),
                1 => format!("totalcalls={}", amount.ceil()),
                2 => format!("tokens={}", amount.ceil()),
                _ => format!("cost={}", (amount * 100.0).ceil() / 100.0),
            })
        };
        (0..4).filter_map(enough).collect::<Vec<_>>().join(" and ")
    }
}
