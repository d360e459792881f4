//! What a run or a batch has spent, against the limits that hold for all of it.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Problem;
use crate::brain::Limits;
use crate::report::Spending;

/// How often a paused clock is looked at.
const GLANCE: Duration = Duration::from_millis(100);

pub(crate) struct Budget {
    tokens: Option<u64>,
    cost: Option<f64>,
    time: Option<Duration>,
    state: Mutex<State>,
}

struct State {
    spent: Spending,
    /// Running time up to `since`.
    banked: Duration,
    since: Instant,
    /// The clock stands while any question is open.
    questions: usize,
}

/// Stops the clock while it lives.
pub(crate) struct Pause<'a>(&'a Budget);

impl Budget {
    /// `spent` and `seconds` are those of the earlier passes.
    pub fn new(limits: &Limits, spent: Spending, seconds: f64) -> Self {
        let banked = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let state = Mutex::new(State { spent, banked, since: Instant::now(), questions: 0 });
        Self { tokens: limits.tokens, cost: limits.cost, time: limits.time, state }
    }

    pub fn spend(&self, spending: Spending) {
        self.state.lock().spent += spending;
    }

    pub fn spent(&self) -> Spending {
        self.state.lock().spent
    }

    pub fn elapsed(&self) -> Duration {
        self.state.lock().elapsed()
    }

    pub fn pause(&self) -> Pause<'_> {
        self.state.lock().count_questions(|open| open + 1);
        Pause(self)
    }

    /// The limit that lets no further call start.
    pub fn reached(&self) -> Option<Problem> {
        let state = self.state.lock();
        let usage = state.spent.usage;
        let tokens = self.tokens.filter(|most| usage.tokens() >= *most).map(|most| limit("Tokens", most));
        let cost = || self.cost.filter(|most| usage.cost >= *most).map(|most| limit("Cost", most));
        let time = || self.time.filter(|most| state.elapsed() >= *most);
        tokens.or_else(cost).or_else(|| time().map(|most| limit("Time", humantime::format_duration(most))))
    }

    /// Ends when the time is up, if there is a limit on it.
    pub async fn time_up(&self) {
        let Some(most) = self.time else { return std::future::pending().await };
        while self.elapsed() < most {
            tokio::time::sleep(most.saturating_sub(self.elapsed()).max(GLANCE)).await;
        }
    }
}

impl State {
    fn elapsed(&self) -> Duration {
        self.banked + if self.questions == 0 { self.since.elapsed() } else { Duration::ZERO }
    }

    fn count_questions(&mut self, change: fn(usize) -> usize) {
        self.banked = self.elapsed();
        self.since = Instant::now();
        self.questions = change(self.questions);
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.state.lock().count_questions(|open| open - 1);
    }
}

pub(super) fn limit(key: &str, value: impl std::fmt::Display) -> Problem {
    Problem::past_limit(key, format!("the limit `{key}: {value}` was reached"))
}
