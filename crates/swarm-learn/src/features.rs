//! Numbers the features that texts have.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A hash of a feature's kind and its words.
pub(crate) type Feature = u64;

/// FNV-1a, which is the same on every machine and in every release.
pub(crate) fn feature(kind: u8, words: &[&str]) -> Feature {
    let bytes = words.iter().flat_map(|word| word.bytes().chain([0xff]));
    [kind]
        .into_iter()
        .chain(bytes)
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The most weights in one model, which bounds its memory.
const MOST_WEIGHTS: usize = 16_000_000;

/// The features that a model has weights for.
#[derive(Serialize, Deserialize)]
pub(crate) struct Vocabulary {
    numbers: FxHashMap<Feature, u32>,
}

impl Vocabulary {
    /// Keeps the commonest features, each of which will have `weights_each`. Also gives how often each was seen.
    pub fn of(seen: impl Iterator<Item = Feature>, weights_each: usize) -> (Self, Vec<u32>) {
        Self::by_worth(seen, weights_each, FxHashMap::default)
    }

    /// The same, but if there is no room for all, those of the highest worth are kept first.
    pub fn by_worth(
        seen: impl Iterator<Item = Feature>,
        weights_each: usize,
        worths: impl FnOnce() -> FxHashMap<Feature, f32>,
    ) -> (Self, Vec<u32>) {
        let mut counts = FxHashMap::<Feature, u32>::default();
        seen.for_each(|feature| *counts.entry(feature).or_default() += 1);
        let mut counted: Vec<_> = counts.into_iter().collect();
        counted.sort_unstable_by_key(|(feature, count)| (std::cmp::Reverse(*count), *feature));
        let room = MOST_WEIGHTS / weights_each;
        if counted.len() > room {
            let worths = worths();
            let worth_of = |feature: &Feature| worths.get(feature).copied().unwrap_or_default();
            counted.sort_by(|one, other| worth_of(&other.0).total_cmp(&worth_of(&one.0)));
            counted.truncate(room);
        }
        let numbers = counted.iter().map(|(feature, _)| *feature).zip(0..).collect();
        (Self { numbers }, counted.into_iter().map(|(_, count)| count).collect())
    }

    pub fn number(&self, feature: Feature) -> Option<usize> {
        self.numbers.get(&feature).map(|number| *number as usize)
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }
}
