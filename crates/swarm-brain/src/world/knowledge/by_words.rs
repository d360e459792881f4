//! Scores passages by the words of a query, with BM25.

use std::collections::{HashMap, HashSet};

use rusqlite::Result;

use super::index::{Index, MOST_PROMINENCE};
use super::vocabulary::{Term, Vocabulary};
use super::words::{TermKind, terms};

const MOST_TERMS: usize = 256;
/// Only this many of a query's words are looked for in other forms too, each in this many.
const MOST_WIDENED_WORDS: usize = 32;
const MOST_RELATIVES: usize = 24;
/// The matches that are scored for one query. Its commonest words, which say least, are left out to keep to it.
const MOST_MATCHES: usize = 5000;
/// What a match is worth beside one of the word itself.
const WEIGHT_OF_A_RELATIVE: f64 = 0.8;
const WEIGHT_OF_A_LAST_PART: f64 = 0.5;
const WEIGHT_OF_A_SIGN: f64 = 0.5;

/// One term of a query.
struct Sought<'a> {
    /// What a match of the term itself is worth.
    worth: f64,
    /// The terms that stand for it, each with its worth. The term itself is the first, if the index has it.
    forms: Vec<(Term<'a>, f64)>,
}

/// The `most` best passages, each with its score from 0 to 1.
pub(super) fn by_words(
    index: &Index,
    vocabulary: &Vocabulary,
    query: &str,
    most: usize,
    left_out: &HashSet<i64>,
) -> Result<Vec<(i64, f64)>> {
    let sought = sought_in(query, vocabulary);
    let whole_worth: f64 = sought.iter().map(|sought| sought.worth).sum();
    let mut scores = HashMap::<i64, f64>::new();
    for forms in affordable(sought) {
        let mut best = HashMap::<i64, f64>::new();
        for (term, worth) in forms {
            for (passage, prominence) in index.prominence(term.text, vocabulary.passages)? {
                let score = best.entry(passage).or_default();
                *score = score.max(worth * prominence);
            }
        }
        best.into_iter().for_each(|(passage, score)| *scores.entry(passage).or_default() += score);
    }
    let mut scored: Vec<(i64, f64)> = scores.into_iter().filter(|(passage, _)| !left_out.contains(passage)).collect();
    keep_best(&mut scored, most);
    // A passage that has each word once gets about 0.7.
    let on_scale = |score: f64| 1.0 - (1.0 - (score / whole_worth / MOST_PROMINENCE).min(1.0)).powi(2);
    Ok(scored.into_iter().map(|(passage, score)| (passage, on_scale(score))).collect())
}

/// Leaves the `most` best, in their order. Of two that are equal, the earlier passage is the better.
pub(super) fn keep_best(scored: &mut Vec<(i64, f64)>, most: usize) {
    let order = |one: &(i64, f64), other: &(i64, f64)| other.1.total_cmp(&one.1).then(one.0.cmp(&other.0));
    if scored.len() > most {
        scored.select_nth_unstable_by(most, order);
        scored.truncate(most);
    }
    scored.sort_by(order);
}

fn sought_in<'a>(query: &str, vocabulary: &'a Vocabulary) -> Vec<Sought<'a>> {
    let rarity = |passages: usize| {
        let passages = passages.clamp(1, vocabulary.passages.max(1)) as f64;
        (1.0 + (vocabulary.passages as f64 - passages + 0.5) / (passages + 0.5)).ln()
    };
    let mut seen = HashSet::new();
    let mut sought = Vec::new();
    terms(query, |text, kind| {
        if sought.len() == MOST_TERMS || !seen.insert(text.to_owned()) {
            return;
        }
        let itself = vocabulary.find(text);
        let own_passages = itself.map_or(0, |term| term.passages);
        let worth = rarity(own_passages) * if kind == TermKind::Sign { WEIGHT_OF_A_SIGN } else { 1.0 };
        let mut forms = Vec::from_iter(itself.map(|term| (term, worth)));
        if kind == TermKind::Word && sought.len() < MOST_WIDENED_WORDS {
            let mut relatives = vocabulary.relatives(text);
            let family_passages = own_passages + relatives.iter().map(|term| term.passages).sum::<usize>();
            relatives.sort_by_key(|term| (!term.text.contains(text), term.text.len().abs_diff(text.len())));
            let relatives = relatives.into_iter().take(MOST_RELATIVES);
            forms.extend(relatives.map(|term| (term, WEIGHT_OF_A_RELATIVE * rarity(family_passages))));
            let last_part = vocabulary.last_part(text);
            forms.extend(last_part.map(|term| (term, WEIGHT_OF_A_LAST_PART * rarity(own_passages + term.passages))));
        }
        sought.push(Sought { worth, forms });
    });
    sought
}

/// The forms of each term that fit into the matches of one query. Other forms get what the first ones leave.
fn affordable(mut sought: Vec<Sought<'_>>) -> Vec<Vec<(Term<'_>, f64)>> {
    sought.retain(|sought| !sought.forms.is_empty());
    sought.sort_by_key(|sought| sought.forms[0].0.passages);
    // If even the rarest is common, they can only tell together.
    let are_all_common = sought.first().is_some_and(|rarest| rarest.forms[0].0.passages >= MOST_MATCHES);
    let mut room = MOST_MATCHES;
    let mut takes_room = |term: Term<'_>| room.checked_sub(term.passages).map(|left| room = left).is_some();
    sought.retain(|sought| are_all_common || takes_room(sought.forms[0].0));
    for sought in &mut sought {
        let others = sought.forms.split_off(1);
        sought.forms.extend(others.into_iter().filter(|(term, _)| takes_room(*term)));
    }
    sought.into_iter().map(|sought| sought.forms).collect()
}
