//! Causal attention over a paged cache.

use std::ops::Range;

use super::{exp, fold_lanes, vectorised};
use crate::kernel::LANES;

/// Queries that read the same keys and values.
pub(crate) struct Queries<'a> {
    /// For each query: its values, the positions that it sees, and where its result goes.
    pub rows: Vec<(&'a [f32], Range<usize>, &'a mut [f32])>,
    pub pages: Vec<HeadPage<'a>>,
}

pub(crate) fn attend(mut queries: Queries<'_>) {
    vectorised(
        #[inline(always)]
        || {
            for rows in queries.rows.chunks_mut(4) {
                match rows.len() {
                    1 => attend_together::<1>(rows, &queries.pages),
                    2 => attend_together::<2>(rows, &queries.pages),
                    3 => attend_together::<3>(rows, &queries.pages),
                    _ => attend_together::<4>(rows, &queries.pages),
                }
            }
        },
    );
}

/// Each key and value is loaded once for `N` queries.
#[inline(always)]
fn attend_together<const N: usize>(rows: &mut [(&[f32], Range<usize>, &mut [f32])], pages: &[HeadPage<'_>]) {
    let size = rows[0].0.len();
    let scale = 1.0 / (size as f32).sqrt();
    let seen = rows.iter().map(|row| row.1.end).max().unwrap_or(0);
    let pages = &pages[..seen.div_ceil(PAGE)];
    let queries: Vec<[f32; N]> = (0..size).map(|at| std::array::from_fn(|row| rows[row].0[at] * scale)).collect();

    let mut scores: [Vec<[f32; PAGE]>; N] = std::array::from_fn(|_| Vec::with_capacity(pages.len()));
    for page in pages {
        let mut sums = [[0.0; PAGE]; N];
        for (keys, query) in page.keys.as_chunks::<PAGE>().0.iter().zip(&queries) {
            accumulate(&mut sums, keys, query);
        }
        scores.iter_mut().zip(sums).for_each(|(scores, sums)| scores.push(sums));
    }

    let mut totals = [0.0f32; N];
    for ((scores, row), total) in scores.iter_mut().zip(&*rows).zip(&mut totals) {
        let (earlier, hidden) = scores.as_flattened_mut().split_at_mut(row.1.end);
        let (forgotten, visible) = earlier.split_at_mut(row.1.start);
        forgotten.fill(0.0);
        let larger = |a: f32, b: f32| if b > a { b } else { a };
        let largest = fold_lanes(visible, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
        visible.iter_mut().for_each(|score| *score = exp(*score - largest));
        hidden.fill(0.0);
        *total = fold_lanes(visible, 0.0, |sum, value| sum + value).iter().sum();
    }

    let weights: Vec<[f32; N]> =
        (0..pages.len() * PAGE).map(|at| std::array::from_fn(|row| scores[row].as_flattened()[at])).collect();
    for part in 0..size / LANES {
        let mut sums = [[0.0; LANES]; N];
        for (page, weights) in pages.iter().zip(weights.as_chunks::<PAGE>().0) {
            for (values, weight) in page.values.as_chunks::<LANES>().0[part * PAGE..][..PAGE].iter().zip(weights) {
                accumulate(&mut sums, values, weight);
            }
        }
        for ((row, sums), total) in rows.iter_mut().zip(sums).zip(totals) {
            row.2.as_chunks_mut::<LANES>().0[part] = sums.map(|sum| sum / total);
        }
    }
}

#[inline(always)]
fn accumulate<const N: usize>(sums: &mut [[f32; LANES]; N], values: &[f32; LANES], factors: &[f32; N]) {
    for row in 0..N {
        for lane in 0..LANES {
            sums[row][lane] = values[lane].mul_add(factors[row], sums[row][lane]);
        }
    }
}

/// The positions in a page.
pub(crate) const PAGE: usize = LANES;

/// One head's part of a page, laid out as attention reads it.
#[derive(Clone, Copy)]
pub(crate) struct HeadPage<'a> {
    /// By dimension, then by position.
    pub keys: &'a [f32],
    /// By group of dimensions, then by position, then by dimension.
    pub values: &'a [f32],
}
