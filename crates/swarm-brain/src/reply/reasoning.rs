//! Takes a model's reasoning out of its reply.
//!
//! A mark that the prompt itself has is the brain's own business, such as tags that a script will parse or a text
//! that is to be translated, and stays. Only a leading `<think>` block goes in any case.

use serde::de::IgnoredAny;
use swarm_models::{Request, Role};

struct Marks {
    open: &'static str,
    close: &'static str,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    /// A chat template may have written the opening mark, so that the reply has only the closing one.
    Tags,
    /// The same, but the answer has a closing mark of its own, so it cannot be passed on before it is whole.
    Sections,
    /// Ordinary words, which are marks only together.
    Phrases,
}

const fn marks(open: &'static str, close: &'static str, kind: Kind) -> Marks {
    Marks { open, close, kind }
}

const THINK: &str = "<think>";
static REASONING: [Marks; 17] = [
    marks(THINK, "</think>", Kind::Tags),
    marks("<thinking>", "</thinking>", Kind::Tags),
    marks("<thought>", "</thought>", Kind::Tags),
    marks("<reasoning>", "</reasoning>", Kind::Tags),
    marks("<seed:think>", "</seed:think>", Kind::Tags),
    marks("<mm:think>", "</mm:think>", Kind::Tags),
    marks("[THINK]", "[/THINK]", Kind::Tags),
    marks("◁think▷", "◁/think▷", Kind::Tags),
    marks("<|channel>thought", "<channel|>", Kind::Tags),
    marks("<|begin_of_thought|>", "<|end_of_thought|>", Kind::Tags),
    marks("<|START_THINKING|>", "<|END_THINKING|>", Kind::Tags),
    marks("<|open|>think<|sep|>", "<|close|>think<|sep|>", Kind::Tags),
    marks("<|channel|>analysis", "<|channel|>final<|message|>", Kind::Sections),
    marks("assistantanalysis", "assistantfinal", Kind::Sections),
    marks("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", Kind::Sections),
    marks("Here is my thought process:", "Here is my response:", Kind::Phrases),
    marks("Here's my thought process:", "Here's my response:", Kind::Phrases),
];

/// What some models put round the answer that follows their reasoning.
const ANSWER: [(&str, &str); 6] = [
    ("<response>", "</response>"),
    ("<answer>", "</answer>"),
    ("<|begin_of_solution|>", "<|end_of_solution|>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|START_TEXT|>", "<|END_TEXT|>"),
    ("<|open|>response<|sep|>", "<|close|>response<|sep|>"),
];
const SECTION_ENDS: [&str; 3] = ["<|end|>", "<|return|>", "[END FINAL RESPONSE]"];

/// How reasoning nearly always begins. An answer may begin so too, so this only ever delays a stream.
const MUSINGS: [&str; 14] = [
    "Okay", "OK,", "Alright", "Hmm", "Let me", "Let's", "We need", "We are", "We have", "I need", "The user", "First,",
    "So,", "Thinking",
];

/// Reads the replies to one request.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a Request);

/// What the start of a reply that is still arriving shows.
pub(crate) enum Opening {
    /// Too little has come.
    Undecided,
    /// Reasoning, which ends at this mark.
    Reasoning(&'static str),
    /// It starts with another mark, and its answer cannot be told before the reply is whole.
    Wrapped,
    Unmarked,
}

impl Reader<'_> {
    /// Empty if the reasoning never ends.
    pub fn answer(self, reply: &str) -> &str {
        let mut rest = self.after_unopened_reasoning(reply).unwrap_or(reply);
        while let Some((marks, inside)) = self.opened(rest) {
            rest = match inside.split_once(marks.close) {
                Some((_, after)) => after.trim_start(),
                None if marks.kind == Kind::Phrases => break,
                None => "",
            };
        }
        if rest.len() < reply.len() { self.unwrapped(rest) } else { reply }
    }

    /// What follows a closing mark that has no opening one, and that is not being quoted.
    pub fn after_unopened_reasoning(self, reply: &str) -> Option<&str> {
        if self.opened(reply).is_some() {
            return None;
        }
        let closing = |marks: &'static Marks| Some((marks, reply.split_once(marks.close)?));
        let closings = REASONING.iter().filter(|marks| marks.kind != Kind::Phrases).filter_map(closing);
        let (marks, (before, after)) = closings.min_by_key(|(_, (before, _))| before.len())?;
        let is_quoted = ['`', '"', '\''].iter().any(|quote| before.ends_with(*quote) && after.starts_with(*quote));
        let is_in_code = before.matches("```").count() % 2 == 1 && after.contains("```");
        let is_in_json = serde_json::from_str::<IgnoredAny>(reply).is_ok();
        let is_text =
            is_quoted || is_in_code || is_in_json || before.contains(marks.open) || self.mentions(marks.close);
        (!is_text).then(|| after.trim_start())
    }

    pub fn opening(self, start: &str) -> Opening {
        let start = start.trim_start();
        let openings =
            || REASONING.iter().flat_map(|marks| [marks.open, marks.close]).chain(ANSWER.map(|(open, _)| open));
        match self.opened(start) {
            Some((marks, _)) if marks.kind == Kind::Tags => Opening::Reasoning(marks.close),
            Some(_) => Opening::Wrapped,
            None if openings().any(|open| start.starts_with(open)) => Opening::Wrapped,
            None if openings().any(|open| open.starts_with(start)) => Opening::Undecided,
            None => Opening::Unmarked,
        }
    }

    /// The marks of the reasoning that a text starts with, and all that follows the opening one.
    fn opened(self, text: &str) -> Option<(&'static Marks, &str)> {
        let text = text.trim_start();
        let (marks, inside) = REASONING.iter().find_map(|marks| Some((marks, text.strip_prefix(marks.open)?)))?;
        (marks.open == THINK || !self.mentions(marks.open)).then_some((marks, inside))
    }

    fn unwrapped(self, answer: &str) -> &str {
        let answer = SECTION_ENDS
            .iter()
            .fold(answer, |answer, end| answer.trim_end().strip_suffix(end).map_or(answer, str::trim_end));
        let inside = |(open, close): &(&str, &str)| {
            let inside = answer.strip_prefix(open).filter(|_| !self.mentions(open))?.trim();
            // A token cap may have cut the closing mark off.
            inside.strip_suffix(close).map(str::trim_end).or(Some(inside).filter(|inside| !inside.contains(close)))
        };
        ANSWER.iter().find_map(inside).unwrap_or(answer)
    }

    fn mentions(self, mark: &str) -> bool {
        self.0.messages.iter().any(|message| message.role != Role::Assistant && message.content.contains(mark))
    }
}

/// Whether the start of a reply sounds like reasoning that a chat template has opened.
pub(crate) fn sounds_like_musing(start: &str) -> bool {
    MUSINGS.iter().any(|words| start.trim_start().starts_with(words))
}

/// The length of the longest closing mark. Whoever searches a stream for one must look back this far.
pub(crate) fn longest_closing_mark() -> usize {
    REASONING.iter().map(|marks| marks.close.len()).max().unwrap_or(0)
}

/// Whether a piece of a reply holds a mark after which the answer can be passed on as it comes.
pub(crate) fn has_closing_tag(piece: &str) -> bool {
    REASONING.iter().any(|marks| marks.kind == Kind::Tags && piece.contains(marks.close))
}
