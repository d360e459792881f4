//! Ranks passages by their words and, if there are vectors, by their meaning.

use std::collections::{BTreeSet, HashMap};

use rusqlite::Result;

use super::index::Index;
use crate::world::Piece;

const MOST_WORDS: usize = 64;
/// The matches that are scored for one query. Its commonest words, which say least, are left out to keep to it.
const MOST_MATCHES: u32 = 5000;
/// The best matches by words whose scores are added to those of the vectors.
const JOINED: usize = 100;
/// What the best match by words gains on a cosine. A name or a code decides which document is meant, and seldom
/// which label.
const WORD_WEIGHT_IN_DOCUMENTS: f64 = 0.5;
const WORD_WEIGHT_IN_EXAMPLES: f64 = 0.1;

/// None if the query's vector does not fit those in the index.
pub(super) fn nearest(
    index: &mut Index,
    query: &str,
    vector: Option<Vec<f32>>,
    top: usize,
    examples: bool,
) -> Result<Option<Vec<Piece>>> {
    let mut scored = by_words(index, query, if vector.is_some() { JOINED.max(top) } else { top })?;
    if let Some(query) = vector {
        let best = scored.first().map_or(1.0, |(_, score)| *score);
        let weight = if examples { WORD_WEIGHT_IN_EXAMPLES } else { WORD_WEIGHT_IN_DOCUMENTS } / best;
        let (words, vectors): (HashMap<_, _>, _) = (scored.into_iter().collect(), index.vectors()?);
        if vectors.iter().any(|(_, vector)| vector.len() != query.len()) {
            return Ok(None);
        }
        let score = |(id, vector): &(i64, Vec<f32>)| {
            (*id, f64::from(dot(vector, &query)) + words.get(id).map_or(0.0, |score| score * weight))
        };
        let order = |a: &(i64, f64), b: &(i64, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        scored = vectors.iter().map(score).collect();
        if scored.len() > top {
            scored.select_nth_unstable_by(top, order);
            scored.truncate(top);
        }
        scored.sort_by(order);
    }
    scored.into_iter().map(|(id, _)| index.piece(id)).collect::<Result<_>>().map(Some)
}

/// Each word is quoted and holds only letters and digits, so nothing in a query is an operator.
fn by_words(index: &Index, query: &str, most: usize) -> Result<Vec<(i64, f64)>> {
    let mut words = BTreeSet::new();
    for word in query.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if words.insert(format!("\"{}\"", word.to_lowercase())) && words.len() == MOST_WORDS {
            break;
        }
    }
    let mut counted =
        words.into_iter().map(|word| Ok((index.count(&word, MOST_MATCHES)?, word))).collect::<Result<Vec<_>>>()?;
    counted.retain(|(count, _)| *count > 0);
    counted.sort();
    let mut kept = Vec::new();
    let mut matches = 0;
    for (count, word) in &counted {
        matches += count;
        // If even the rarest is common, they can only tell together.
        if matches <= MOST_MATCHES || counted[0].0 == MOST_MATCHES {
            kept.push(word.as_str());
        }
    }
    if kept.is_empty() { Ok(Vec::new()) } else { index.matches(&kept.join(" OR "), most) }
}

/// In lanes, which the compiler turns into vector instructions.
fn dot(one: &[f32], other: &[f32]) -> f32 {
    let (ones, one_rest) = one.as_chunks::<16>();
    let (others, other_rest) = other.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for (one, other) in ones.iter().zip(others) {
        sums = std::array::from_fn(|lane| sums[lane] + one[lane] * other[lane]);
    }
    sums.iter().sum::<f32>() + one_rest.iter().zip(other_rest).map(|(a, b)| a * b).sum::<f32>()
}
