//! A signal's position in its run's tree.

use std::fmt;
use std::sync::Arc;

const TAG_SHIFT: u32 = 28;
/// The greatest number that a segment holds.
pub(crate) const MOST_SIBLINGS: usize = (1 << TAG_SHIFT) - 1;

/// What a segment counts. The order is that of the tree: a signal's own work, its tasks, their reducer.
#[derive(Clone, Copy)]
pub(crate) enum Segment {
    Sample,
    Call,
    Batch,
    Task,
    Reducer,
}

const PREFIXES: [&str; 5] = ["s", "c", "b", "", "r"];

/// Paths sort as the tree reads, from top to bottom.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SignalPath(Arc<[u32]>);

impl SignalPath {
    /// `index` counts from 0, and is written from 1.
    pub fn child(&self, segment: Segment, index: usize) -> Self {
        let last = (segment as u32) << TAG_SHIFT | (index + 1).min(MOST_SIBLINGS) as u32;
        Self(self.0.iter().copied().chain([last]).collect())
    }

    /// Whether each split on the way gave its first task, and none of the way is part of another signal's work.
    pub fn is_first(&self) -> bool {
        let first_task = (Segment::Task as u32) << TAG_SHIFT | 1;
        self.0.iter().all(|&segment| segment == first_task || segment >> TAG_SHIFT == Segment::Reducer as u32)
    }

    pub fn order(&self) -> Arc<[u32]> {
        self.0.clone()
    }

    /// Bytes that sort as the paths do.
    pub fn position(&self) -> Vec<u8> {
        self.0.iter().flat_map(|segment| segment.to_be_bytes()).collect()
    }
}

/// The [`SignalPath::position`] of a path as it is written.
pub(crate) fn position(path: &str) -> Option<Vec<u8>> {
    let segment = |text: &str| {
        let (prefix, number) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
        let tag = PREFIXES.iter().position(|known| *known == prefix)? as u32;
        number
            .parse::<u32>()
            .ok()
            .filter(|number| *number as usize <= MOST_SIBLINGS)
            .map(|number| tag << TAG_SHIFT | number)
    };
    path.split('.').map(segment).collect::<Option<_>>().map(|segments| SignalPath(segments).position())
}

impl fmt::Display for SignalPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, segment) in self.0.iter().enumerate() {
            out.write_str(if depth == 0 { "" } else { "." })?;
            out.write_str(PREFIXES[(segment >> TAG_SHIFT) as usize])?;
            (segment & MOST_SIBLINGS as u32).fmt(out)?;
        }
        Ok(())
    }
}

/// The number of the row that a path, as it is written, belongs to.
pub(crate) fn row_of(path: &str) -> u32 {
    path.split('.').next().and_then(|row| row.parse().ok()).unwrap_or(0)
}
