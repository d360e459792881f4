//! Reads from a reply's tokens how likely its model held the answer to be.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;
use swarm_models::{Reply, Token};

fn tokens_in<'a>(reply: &'a Reply, bytes: &Range<usize>) -> impl Iterator<Item = &'a Token> + use<'a> {
    let Range { start, end } = *bytes;
    // An empty one is the first part of a letter.
    let reaches = move |token: &Token| token.bytes.end > start || token.bytes.start == start;
    reply.tokens.iter().filter(move |token| token.bytes.start < end && reaches(token))
}

fn place_of(part: &str, reply: &Reply) -> Option<Range<usize>> {
    reply.text.rfind(part).map(|start| start..start + part.len())
}

/// The sum of the tokens' log-probabilities, and their number. None if there are none.
fn total<'a>(tokens: impl Iterator<Item = &'a Token>) -> Option<(f64, f64)> {
    let each = tokens.map(|token| (f64::from(token.log_probability), 1.0));
    each.reduce(|sum, one| (sum.0 + one.0, sum.1 + one.1)).filter(|(sum, _)| !sum.is_nan())
}

/// The geometric mean over the answer, which leaves out any reasoning before it.
pub(crate) fn of_text(reply: &Reply, answer: &str) -> Option<f64> {
    let (sum, count) = total(tokens_in(reply, &place_of(answer.trim(), reply)?))?;
    Some((sum / count).exp())
}

/// For each top-level field, the probability of its whole value. None unless the answer is an object.
pub(crate) fn of_fields(reply: &Reply, json: &str) -> Option<BTreeMap<String, f64>> {
    let written = &reply.text[place_of(json, reply)?];
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(written).ok()?;
    let of_field = |(name, value): (String, &RawValue)| {
        let value = value.get();
        let start = value.as_ptr().addr() - reply.text.as_ptr().addr();
        // That a string starts is the schema's choice, but where it ends is the model's.
        let bytes = start + usize::from(value.starts_with('"'))..start + value.len();
        Some((name, total(tokens_in(reply, &bytes))?.0.exp()))
    };
    fields.into_iter().map(of_field).collect()
}

/// The chosen one's share of the probability of all choices.
///
/// Where the choices part, each token takes its share among the rivals that lead to a choice. Rivals that lead to
/// none are no answer, and a token that all remaining choices have in common decides nothing.
pub(crate) fn of_choice(reply: &Reply, chosen: &str, choices: &[String]) -> Option<f64> {
    reply.tokens.first()?;
    let text = reply.text.to_ascii_lowercase();
    let others = choices.iter().filter(|choice| *choice != chosen).map(|choice| choice.to_ascii_lowercase());
    let others: Vec<String> = others.collect();
    let chosen = chosen.to_ascii_lowercase();
    let Some(start) = text.rfind(&chosen) else {
        return total(reply.tokens.iter()).map(|(sum, _)| sum.exp());
    };
    let end = start + chosen.len();
    let mut share = 1.0;
    for token in reply.tokens.iter().filter(|token| token.bytes.end > start && token.bytes.start <= end) {
        let written = &text[start..text.floor_char_boundary(token.bytes.start.max(start))];
        let remaining: Vec<&str> = others.iter().filter_map(|other| other.strip_prefix(written)).collect();
        share *= share_of_token(token, &chosen[written.len()..], &remaining, written.is_empty());
    }
    Some(share)
}

/// `chosen` and `others` are what is left to write of each choice.
fn share_of_token(token: &Token, chosen: &str, others: &[&str], is_first: bool) -> f64 {
    let probability = |logarithm: f32| f64::from(logarithm).exp();
    let own = probability(token.log_probability);
    if others.is_empty() {
        return 1.0;
    }
    if token.rivals.is_empty() {
        return own;
    }
    let mut in_favour = own;
    let mut against = 0.0;
    let mut is_heard = vec![false; others.len()];
    for (rival, logarithm) in &token.rivals {
        let rival = rival.to_ascii_lowercase();
        let rival = if is_first { rival.trim_start_matches([' ', '\n', '"', '\'', '*', '`', ':']) } else { &rival };
        let leads_to = |rest: &str| match rival.strip_prefix(rest) {
            Some(after) => !after.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_'),
            None => !rival.is_empty() && rest.starts_with(rival),
        };
        let mut is_against = false;
        for (_, is_heard) in others.iter().zip(&mut is_heard).filter(|(other, _)| leads_to(other)) {
            (*is_heard, is_against) = (true, true);
        }
        if is_against {
            against += probability(*logarithm);
        } else if leads_to(chosen) {
            in_favour += probability(*logarithm);
        }
    }
    // A choice that is not listed may be nearly as likely as the last that is. A model that was forced to its answer
    // then gets no credit for that.
    if is_heard.contains(&false) {
        let listed = token.rivals.iter().map(|(_, logarithm)| probability(*logarithm));
        against += listed.clone().fold(1.0 - own - listed.sum::<f64>(), f64::min).max(0.0);
    }
    in_favour / (in_favour + against).max(f64::MIN_POSITIVE)
}
