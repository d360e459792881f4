//! Ranks passages by their words and, if there are vectors, by their meaning.

use std::collections::{HashMap, HashSet};

use rusqlite::Result;

use super::by_words::{by_words, keep_best};
use super::index::Index;
use crate::world::Piece;

/// The best matches by words whose scores are added to those of the vectors.
const JOINED: usize = 100;
/// What the best match by words gains on a cosine. A name or a code decides which document is meant, and seldom
/// which label.
const WORD_WEIGHT_IN_DOCUMENTS: f64 = 0.5;
const WORD_WEIGHT_IN_EXAMPLES: f64 = 0.1;

#[derive(Clone, Copy)]
pub(super) enum Among {
    Documents,
    /// With so many lines of the taught ones, or all.
    Examples {
        lessons: Option<u32>,
    },
}

/// None if the query's vector does not fit those in the index.
pub(super) fn nearest(
    index: &mut Index,
    query: &str,
    vector: Option<Vec<f32>>,
    top: usize,
    among: Among,
) -> Result<Option<Vec<Piece>>> {
    index.reading(|index| {
        let vocabulary = index.vocabulary()?;
        let (left_out, weight) = match among {
            Among::Documents => (Default::default(), WORD_WEIGHT_IN_DOCUMENTS),
            Among::Examples { lessons } => (index.left_out(lessons)?, WORD_WEIGHT_IN_EXAMPLES),
        };
        let most = if vector.is_some() { JOINED.max(top) } else { top };
        let mut scored = by_words(index, &vocabulary, query, most, &left_out)?;
        if let Some(query) = vector {
            let vectors = index.vectors()?;
            if vectors.iter().any(|(_, vector)| vector.len() != query.len()) {
                return Ok(None);
            }
            scored = with_meaning(scored, weight, vectors, &left_out, &query, top);
        }
        let piece =
            |(id, score): (i64, f64)| Ok(Piece { score: Some((score * 1e4).round() / 1e4), ..index.piece(id)? });
        scored.into_iter().map(piece).collect::<Result<_>>().map(Some)
    })
}

fn with_meaning(
    by_words: Vec<(i64, f64)>,
    weight: f64,
    vectors: &[(i64, Vec<f32>)],
    left_out: &HashSet<i64>,
    query: &[f32],
    top: usize,
) -> Vec<(i64, f64)> {
    let best_by_words = by_words.first().map_or(1.0, |(_, score)| *score);
    let by_words: HashMap<i64, f64> = by_words.into_iter().collect();
    let word_score = |id: &i64| by_words.get(id).copied().unwrap_or(0.0);
    // This undoes the curve of the words' scale, so that a passage gains in proportion to its BM25.
    let straightened = |score: f64| 1.0 - (1.0 - score).sqrt();
    let gain = |id: &i64| weight * straightened(word_score(id)) / straightened(best_by_words).max(f64::MIN_POSITIVE);
    let vectors = vectors.iter().filter(|(id, _)| !left_out.contains(id));
    let mut scored: Vec<_> = vectors.map(|(id, vector)| (*id, f64::from(dot(vector, query)) + gain(id))).collect();
    keep_best(&mut scored, top);
    // The best match by words gains in full however poor it is. That suits the order, but not a score that is to
    // say how near the query is to anything, so all are scaled to what the first has on its own merits.
    let scale = scored
        .first()
        .filter(|(_, joined)| *joined > 0.0)
        .map_or(0.0, |(id, joined)| (joined - gain(id) + weight * word_score(id)).max(0.0) / (1.0 + weight) / joined);
    scored.into_iter().map(|(id, joined)| (id, (joined * scale).clamp(0.0, 1.0))).collect()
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
