//! Gathers the text of a reply as its tokens come, and passes on what is certain.

use swarm_models::{Listener, Progress, Reply, Request, Token};

use crate::chat::END_OF_THOUGHT;

pub(crate) struct Transcript<'a> {
    pub reply: Reply,
    request: &'a Request,
    listener: &'a Listener<'a>,
    is_thinking: bool,
    /// The bytes of the text that the listener has.
    reported: usize,
}

impl<'a> Transcript<'a> {
    pub fn new(request: &'a Request, listener: &'a Listener<'a>, is_thinking: bool) -> Self {
        Self { reply: Reply::default(), request, listener, is_thinking, reported: 0 }
    }

    /// Takes one token's text, and says whether a stop text has ended the reply.
    pub fn add(&mut self, mut text: &str, log_probability: Option<f32>) -> bool {
        self.reply.completion_tokens += 1;
        if self.is_thinking {
            text = self.after_thought(text);
        }
        if self.reply.text.is_empty() && !self.reply.reasoning.is_empty() {
            text = text.trim_start();
            if text.is_empty() {
                return false;
            }
        }
        let reply = &mut self.reply;
        let start = reply.text.len();
        reply.text.push_str(text);
        reply.tokens.extend(log_probability.map(|own| Token::new(start..reply.text.len(), own)));

        let stops = &self.request.settings.stop;
        let unreported = &reply.text[self.reported..];
        if let Some(at) = stops.iter().filter_map(|stop| unreported.find(stop)).min() {
            reply.text.truncate(self.reported + at);
            reply.tokens.retain(|token| token.bytes.start < self.reported + at);
            return true;
        }
        // Text that may yet turn out to be the start of a stop text is held back.
        let may_stop = |at: &usize| stops.iter().any(|stop| stop.starts_with(&unreported[*at..]));
        let certain = unreported.char_indices().map(|(at, _)| at).find(may_stop).unwrap_or(unreported.len());
        self.listener.report(Progress::Text(&unreported[..certain]));
        self.reported += certain;
        false
    }

    /// Adds the text to the reasoning, and gives what of it belongs to the answer.
    fn after_thought<'t>(&mut self, text: &'t str) -> &'t str {
        let reasoning = &mut self.reply.reasoning;
        let searched = reasoning.floor_char_boundary(reasoning.len().saturating_sub(END_OF_THOUGHT.len()));
        reasoning.push_str(text);
        let Some(end) = reasoning[searched..].find(END_OF_THOUGHT).map(|at| searched + at) else { return "" };
        let rest = reasoning.len() - end - END_OF_THOUGHT.len();
        reasoning.truncate(end);
        self.is_thinking = false;
        // A form starts with the next token.
        if self.request.form.is_some() { "" } else { &text[text.len() - rest..] }
    }

    pub fn finish(self) -> Reply {
        self.listener.report(Progress::Text(&self.reply.text[self.reported..]));
        self.reply
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_kept_apart_however_its_end_is_cut_into_tokens() {
        let mut request = Request::default();
        request.settings.stop = vec!["!".into()];
        let listener = Listener::new(&|_| (), 100);
        for tokens in [&["Ha!", "</think>", "\n\n", "Yes", "!"][..], &["Ha", "!</", "think", "> Yes", "!"]] {
            let mut transcript = Transcript::new(&request, &listener, true);
            assert_eq!(tokens.iter().position(|text| transcript.add(text, Some(0.0))), Some(4));
            let reply = transcript.finish();
            assert_eq!((&*reply.reasoning, &*reply.text, reply.tokens.len()), ("Ha!", "Yes", 1));
        }
    }
}
