//! What work has spent.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// What calls have spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Calls that a model answered.
    pub calls: u64,
    /// Tokens read.
    pub prompt_tokens: u64,
    /// Tokens written.
    pub completion_tokens: u64,
    /// In the currency of `PromptCost` and `CompCost`.
    pub cost: f64,
}

impl Usage {
    /// Tokens read and written.
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
        self.cost += other.cost;
    }
}

/// How long work took.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seconds {
    /// By the clock.
    pub wall: f64,
    /// The time of all its calls, added up.
    pub model: f64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Spending {
    pub usage: Usage,
    pub seconds: f64,
}

impl Spending {
    /// What falls to one of so many texts that were embedded together.
    pub fn share_of(mut self, texts: usize) -> Self {
        let texts = texts.max(1);
        self.usage.prompt_tokens /= texts as u64;
        self.usage.cost /= texts as f64;
        Self { seconds: self.seconds / texts as f64, ..self }
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.seconds += other.seconds;
    }
}
