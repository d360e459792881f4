//! Tells a model why its answer was refused.

use swarm_models::{Message, Role};

use crate::text::Text;

/// An answer that was refused, and why.
pub(crate) struct Correction {
    /// The tool calls that led to it, which the model sees again so that it need not repeat them.
    pub tool_turns: Vec<Message>,
    pub answer: Text,
    pub reason: String,
}

impl Correction {
    pub fn request(&self) -> String {
        format!("That answer was not accepted: {}\nGive the whole answer again, corrected.", self.reason)
    }

    pub fn exchange(&self) -> impl Iterator<Item = Message> + use<> {
        let told = [Message::new(Role::Assistant, self.answer.clone()), Message::new(Role::User, self.request())];
        self.tool_turns.clone().into_iter().chain(told)
    }
}
