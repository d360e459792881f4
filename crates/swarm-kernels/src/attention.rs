//! Attention over a paged cache.

use std::ops::Range;

use half::f16;

use crate::elementwise::{exp, fold_lanes};
use crate::simd::{Instructions, Kernel, Simd};

/// The positions in a page, and the values that lie together in it. A head's size must be a multiple of this.
pub const LINE: usize = 16;

/// Each key and value is loaded once for up to so many queries.
const MOST_TOGETHER: usize = 6;

/// One head's part of a page.
#[derive(Clone, Copy)]
pub struct HeadPage<'a, T> {
    /// A line for each dimension, with a key of each position.
    pub keys: &'a [[T; LINE]],
    /// For each [`LINE`] of dimensions, a line for each position.
    pub values: &'a [[T; LINE]],
}

/// All of one head's cache. Every number in it is finite, in the places that are not yet used too.
pub enum Pages<'a> {
    /// At 32 bits.
    Full(Vec<HeadPage<'a, f32>>),
    /// At 16 bits.
    Half(Vec<HeadPage<'a, f16>>),
}

/// One head of one token.
pub struct Query<'a> {
    /// One for each dimension.
    pub values: &'a [f32],
    /// At least one position.
    pub sees: Range<usize>,
    /// As long as `values`.
    pub result: &'a mut [f32],
}

/// Queries that read the same keys and values.
pub struct Queries<'a> {
    /// Neighbours should see nearly the same positions.
    pub queries: Vec<Query<'a>>,
    /// What they read.
    pub pages: Pages<'a>,
    /// What their products with the keys are multiplied by.
    pub scale: f32,
}

impl Queries<'_> {
    /// Fills in each query's result.
    pub fn attend(mut self, instructions: Instructions) {
        let mut scores = Vec::new();
        for queries in self.queries.chunks_mut(MOST_TOGETHER) {
            match &self.pages {
                Pages::Full(pages) => attend(instructions, queries, pages, self.scale, &mut scores),
                Pages::Half(pages) => attend(instructions, queries, pages, self.scale, &mut scores),
            }
        }
    }
}

/// A number in the cache.
trait Stored: Copy {
    fn load<S: Simd>(simd: S, numbers: &[Self]) -> S::Floats;
}

impl Stored for f32 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, numbers: &[Self]) -> S::Floats {
        simd.load(numbers)
    }
}

impl Stored for f16 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, numbers: &[Self]) -> S::Floats {
        simd.load_halves(numbers)
    }
}

fn attend<T: Stored>(
    instructions: Instructions,
    queries: &mut [Query<'_>],
    pages: &[HeadPage<'_, T>],
    scale: f32,
    scores: &mut Vec<f32>,
) {
    let first_page = queries.iter().map(|query| query.sees.start).min().unwrap_or(0) / LINE;
    let end = queries.iter().map(|query| query.sees.end).max().unwrap_or(0);
    let pages = &pages[first_page..end.div_ceil(LINE)];
    let first_position = first_page * LINE;
    scores.resize(MOST_TOGETHER * pages.len() * LINE, 0.0);
    match queries.len() {
        1 => instructions.run(Attention::<T, 1> { queries, pages, first_position, scale, scores }),
        2 => instructions.run(Attention::<T, 2> { queries, pages, first_position, scale, scores }),
        3 | 4 => instructions.run(Attention::<T, 4> { queries, pages, first_position, scale, scores }),
        _ => instructions.run(Attention::<T, MOST_TOGETHER> { queries, pages, first_position, scale, scores }),
    }
}

/// That of `N` queries. If there are fewer, the last is worked out again in the places of the rest.
struct Attention<'a, 'b, T, const N: usize> {
    queries: &'a mut [Query<'b>],
    pages: &'a [HeadPage<'a, T>],
    first_position: usize,
    scale: f32,
    /// For each query, one for each position in `pages`.
    scores: &'a mut [f32],
}

impl<T: Stored, const N: usize> Kernel for Attention<'_, '_, T, N> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        if S::REGISTERS >= 32 { self.with_registers::<S, 4>(simd) } else { self.with_registers::<S, 2>(simd) }
    }
}

impl<T: Stored, const N: usize> Attention<'_, '_, T, N> {
    /// Each query has `ACROSS` registers of sums.
    #[inline(always)]
    fn with_registers<S: Simd, const ACROSS: usize>(mut self, simd: S) {
        let size = self.queries[0].values.len();
        let mut by_dimension = vec![[0.0; N]; size];
        for row in 0..N {
            let query = &self.queries[row.min(self.queries.len() - 1)];
            for (factors, value) in by_dimension.iter_mut().zip(query.values) {
                factors[row] = value * self.scale;
            }
        }
        let positions = self.pages.len() * LINE;
        let in_wide_steps = positions - positions % (ACROSS * S::LANES);
        for first in (0..in_wide_steps).step_by(ACROSS * S::LANES) {
            self.score::<S, ACROSS>(simd, &by_dimension, first);
        }
        for first in (in_wide_steps..positions).step_by(S::LANES) {
            self.score::<S, 1>(simd, &by_dimension, first);
        }

        let totals = self.weigh();
        let in_wide_steps = size - size % (ACROSS * S::LANES);
        for first in (0..in_wide_steps).step_by(ACROSS * S::LANES) {
            self.mix::<S, ACROSS>(simd, totals, first);
        }
        for first in (in_wide_steps..size).step_by(S::LANES) {
            self.mix::<S, 1>(simd, totals, first);
        }
    }

    /// Multiplies the queries by the keys of the positions from `first` on.
    #[inline(always)]
    fn score<S: Simd, const ACROSS: usize>(&mut self, simd: S, by_dimension: &[[f32; N]], first: usize) {
        let size = by_dimension.len();
        let mut keys = [&self.pages[0].keys[..size]; ACROSS];
        for (register, keys) in keys.iter_mut().enumerate() {
            *keys = &self.pages[(first + register * S::LANES) / LINE].keys[..size];
        }
        let mut sums = [[simd.splat(0.0); ACROSS]; N];
        for (dimension, factors) in by_dimension.iter().enumerate() {
            let mut loaded = [simd.splat(0.0); ACROSS];
            for register in 0..ACROSS {
                loaded[register] = T::load(simd, &keys[register][dimension][place_in_line::<S>(first, register)..]);
            }
            accumulate(simd, &mut sums, &loaded, factors);
        }
        for (scores, sums) in self.scores.chunks_exact_mut(self.pages.len() * LINE).zip(sums) {
            for (register, sum) in sums.into_iter().enumerate() {
                simd.store(sum, &mut scores[first + register * S::LANES..]);
            }
        }
    }

    /// Turns the scores into weights, and gives each query's total of those.
    #[inline(always)]
    fn weigh(&mut self) -> [f32; N] {
        let mut totals = [1.0; N];
        let rows = self.scores.chunks_exact_mut(self.pages.len() * LINE).zip(&*self.queries);
        for ((scores, query), total) in rows.zip(&mut totals) {
            let (earlier, hidden) = scores.split_at_mut(query.sees.end - self.first_position);
            let (forgotten, visible) = earlier.split_at_mut(query.sees.start - self.first_position);
            forgotten.fill(0.0);
            hidden.fill(0.0);
            let larger = |one: f32, other: f32| if other > one { other } else { one };
            let largest = fold_lanes(visible, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
            for score in &mut *visible {
                // A smaller weight changes nothing, and would make products so small that x86 is slow at them.
                *score = exp((*score - largest).max(-50.0));
            }
            *total = fold_lanes(visible, 0.0, |sum, value| sum + value).iter().sum();
        }
        totals
    }

    /// Adds up the weighted values of the dimensions from `first` on.
    #[inline(always)]
    fn mix<S: Simd, const ACROSS: usize>(&mut self, simd: S, totals: [f32; N], first: usize) {
        let all_weights = self.scores.as_chunks::<LINE>().0;
        let mut sums = [[simd.splat(0.0); ACROSS]; N];
        for (number, page) in self.pages.iter().enumerate() {
            let parts = page.values.as_chunks::<LINE>().0;
            let mut values = [&parts[0]; ACROSS];
            for (register, values) in values.iter_mut().enumerate() {
                *values = &parts[(first + register * S::LANES) / LINE];
            }
            let mut weights = [&all_weights[0]; N];
            for (row, weights) in weights.iter_mut().enumerate() {
                *weights = &all_weights[row * self.pages.len() + number];
            }
            for position in 0..LINE {
                let mut loaded = [simd.splat(0.0); ACROSS];
                for register in 0..ACROSS {
                    loaded[register] =
                        T::load(simd, &values[register][position][place_in_line::<S>(first, register)..]);
                }
                let mut factors = [0.0; N];
                for row in 0..N {
                    factors[row] = weights[row][position];
                }
                accumulate(simd, &mut sums, &loaded, &factors);
            }
        }
        for ((query, sums), total) in self.queries.iter_mut().zip(sums).zip(totals) {
            for (register, sum) in sums.into_iter().enumerate() {
                let result = simd.multiply(sum, simd.splat(1.0 / total));
                simd.store(result, &mut query.result[first + register * S::LANES..]);
            }
        }
    }
}

/// In a form from which the compiler can tell that a whole register fits there.
#[inline(always)]
fn place_in_line<S: Simd>(first: usize, register: usize) -> usize {
    (first / S::LANES + register) % (LINE / S::LANES) * S::LANES
}

#[inline(always)]
fn accumulate<S: Simd, const ACROSS: usize, const N: usize>(
    simd: S,
    sums: &mut [[S::Floats; ACROSS]; N],
    loaded: &[S::Floats; ACROSS],
    factors: &[f32; N],
) {
    for row in 0..N {
        let factor = simd.splat(factors[row]);
        for register in 0..ACROSS {
            sums[row][register] = simd.multiply_add(loaded[register], factor, sums[row][register]);
        }
    }
}
