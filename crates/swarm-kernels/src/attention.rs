//! Attention over a paged cache.
//!
//! A page that several queries read is loaded once for them, whether they are of one sequence or of several. Each query
//! adds up its own products in the order of their positions, so its result does not depend on its neighbours.

use std::ops::Range;

use half::f16;

use crate::elementwise::{exp, fold_lanes};
use crate::simd::{Instructions, Kernel, Simd};

/// The positions in a page, and the values that lie together in it. A head's size must be a multiple of this.
pub const LINE: usize = 16;

/// Each key and value is loaded once for up to so many queries.
pub const MOST_TOGETHER: usize = 6;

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

impl Pages<'_> {
    /// Tells whether two sequences share a page.
    fn address(&self, number: usize) -> Option<usize> {
        match self {
            Self::Full(pages) => pages.get(number).map(|page| page.keys.as_ptr().addr()),
            Self::Half(pages) => pages.get(number).map(|page| page.keys.as_ptr().addr()),
        }
    }
}

/// One head of one token.
pub struct Query<'a> {
    /// One for each dimension.
    pub values: &'a [f32],
    /// What it reads.
    pub pages: &'a Pages<'a>,
    /// At least one position.
    pub sees: Range<usize>,
    /// As long as `values`.
    pub result: &'a mut [f32],
}

/// Fills in each query's result. Their products with the keys are multiplied by `scale`.
///
/// It is fastest where neighbours read the same pages.
pub fn attend(instructions: Instructions, queries: &mut [Query<'_>], scale: f32) {
    let mut scores = Vec::new();
    for queries in queries.chunks_mut(MOST_TOGETHER) {
        let pages = pages_seen(queries);
        scores.resize(queries.len() * pages.len() * LINE, 0.0);
        let mut stretches = Vec::new();
        find_stretches(queries, 0..queries.len(), pages.start, &mut stretches);
        let mut attention = Attention { instructions, queries, scale, pages, scores: &mut scores };
        attention.fill_in_results(&stretches);
    }
}

fn pages_seen(queries: &[Query<'_>]) -> Range<usize> {
    let start = queries.iter().map(|query| query.sees.start).min().unwrap_or(0);
    let end = queries.iter().map(|query| query.sees.end).max().unwrap_or(0);
    start / LINE..end.div_ceil(LINE)
}

/// Neighbouring queries, and pages that they all read.
struct Stretch {
    rows: Range<usize>,
    pages: Range<usize>,
}

/// Covers all that these rows see from `first_page` on. Each row's stretches are in the order of their pages.
fn find_stretches(queries: &[Query<'_>], rows: Range<usize>, first_page: usize, stretches: &mut Vec<Stretch>) {
    let own = &queries[rows.clone()];
    let seen = pages_seen(own);
    let first_page = first_page.max(seen.start);
    let share = |page, one: &Query<'_>, other: &Query<'_>| one.pages.address(page) == other.pages.address(page);
    let parting = (first_page..seen.end).find(|page| own.iter().any(|query| !share(*page, query, &own[0])));
    let common = first_page..parting.unwrap_or(seen.end);
    if !common.is_empty() {
        stretches.push(Stretch { rows: rows.clone(), pages: common });
    }
    let Some(parting) = parting else { return };
    let mut first_row = rows.start;
    for branch in own.chunk_by(|one, other| share(parting, one, other)) {
        find_stretches(queries, first_row..first_row + branch.len(), parting, stretches);
        first_row += branch.len();
    }
}

/// That of up to [`MOST_TOGETHER`] queries.
struct Attention<'a, 'b> {
    instructions: Instructions,
    queries: &'a mut [Query<'b>],
    scale: f32,
    pages: Range<usize>,
    /// For each query, one for each position in `pages`.
    scores: &'a mut [f32],
}

#[derive(Clone, Copy)]
enum Pass {
    /// Multiplies the queries by the keys.
    Score,
    /// Adds the weighted values to the results.
    Mix,
}

impl Attention<'_, '_> {
    fn fill_in_results(&mut self, stretches: &[Stretch]) {
        stretches.iter().for_each(|stretch| self.pass_over(stretch, Pass::Score));

        let mut totals = [1.0; MOST_TOGETHER];
        let rows = self.scores.chunks_exact_mut(self.pages.len() * LINE).zip(&mut *self.queries);
        for ((scores, query), total) in rows.zip(&mut totals) {
            let first_position = self.pages.start * LINE;
            let visible = query.sees.start - first_position..query.sees.end - first_position;
            self.instructions.run(Weighing { scores, visible, total });
            query.result.fill(0.0);
        }

        stretches.iter().for_each(|stretch| self.pass_over(stretch, Pass::Mix));
        for (query, total) in self.queries.iter_mut().zip(totals) {
            query.result.iter_mut().for_each(|sum| *sum *= 1.0 / total);
        }
    }

    fn pass_over(&mut self, stretch: &Stretch, pass: Pass) {
        match self.queries[stretch.rows.start].pages {
            Pages::Full(pages) => self.pass_over_pages(&pages[stretch.pages.clone()], stretch, pass),
            Pages::Half(pages) => self.pass_over_pages(&pages[stretch.pages.clone()], stretch, pass),
        }
    }

    fn pass_over_pages<T: Stored>(&mut self, pages: &[HeadPage<'_, T>], stretch: &Stretch, pass: Pass) {
        let row_length = self.pages.len() * LINE;
        let first_score = stretch.rows.start * row_length + (stretch.pages.start - self.pages.start) * LINE;
        let scores = &mut self.scores[first_score..];
        let queries = &mut self.queries[stretch.rows.clone()];
        let (instructions, scale) = (self.instructions, self.scale);
        match queries.len() {
            1 => instructions.run(Products::<T, 1> { pass, queries, pages, scale, scores, row_length }),
            2 => instructions.run(Products::<T, 2> { pass, queries, pages, scale, scores, row_length }),
            3 | 4 => instructions.run(Products::<T, 4> { pass, queries, pages, scale, scores, row_length }),
            _ => instructions.run(Products::<T, MOST_TOGETHER> { pass, queries, pages, scale, scores, row_length }),
        }
    }
}

/// Turns a query's scores into weights, and gives their total.
struct Weighing<'a> {
    scores: &'a mut [f32],
    visible: Range<usize>,
    total: &'a mut f32,
}

impl Kernel for Weighing<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let (earlier, hidden) = self.scores.split_at_mut(self.visible.end);
        let (forgotten, visible) = earlier.split_at_mut(self.visible.start);
        forgotten.fill(0.0);
        hidden.fill(0.0);
        let larger = |one: f32, other: f32| if other > one { other } else { one };
        let largest = fold_lanes(visible, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
        for score in &mut *visible {
            // A smaller weight changes nothing, and would make products so small that x86 is slow at them.
            *score = exp((*score - largest).max(-50.0));
        }
        *self.total = fold_lanes(visible, 0.0, |sum, value| sum + value).iter().sum();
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

/// One pass of `N` queries over pages that they share. If there are fewer, the last is worked out again in the places of
/// the rest.
struct Products<'a, 'b, T, const N: usize> {
    pass: Pass,
    queries: &'a mut [Query<'b>],
    pages: &'a [HeadPage<'a, T>],
    scale: f32,
    /// It starts with the first query's score of the first position in `pages`.
    scores: &'a mut [f32],
    /// How far apart the scores of two queries lie.
    row_length: usize,
}

impl<T: Stored, const N: usize> Kernel for Products<'_, '_, T, N> {
    /// Each query has four registers of sums, or two where there are few.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match (self.pass, S::REGISTERS >= 32) {
            (Pass::Score, true) => self.score_all::<S, 4>(simd),
            (Pass::Score, false) => self.score_all::<S, 2>(simd),
            (Pass::Mix, true) => self.mix_all::<S, 4>(simd),
            (Pass::Mix, false) => self.mix_all::<S, 2>(simd),
        }
    }
}

impl<T: Stored, const N: usize> Products<'_, '_, T, N> {
    #[inline(always)]
    fn score_all<S: Simd, const ACROSS: usize>(mut self, simd: S) {
        let mut by_dimension = vec![[0.0; N]; self.queries[0].values.len()];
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
    }

    #[inline(always)]
    fn mix_all<S: Simd, const ACROSS: usize>(mut self, simd: S) {
        let size = self.queries[0].values.len();
        let in_wide_steps = size - size % (ACROSS * S::LANES);
        for first in (0..in_wide_steps).step_by(ACROSS * S::LANES) {
            self.mix::<S, ACROSS>(simd, first);
        }
        for first in (in_wide_steps..size).step_by(S::LANES) {
            self.mix::<S, 1>(simd, first);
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
        for (row, sums) in sums.into_iter().enumerate().take(self.queries.len()) {
            for (register, sum) in sums.into_iter().enumerate() {
                simd.store(sum, &mut self.scores[row * self.row_length + first + register * S::LANES..]);
            }
        }
    }

    /// Adds the weighted values of the dimensions from `first` on.
    #[inline(always)]
    fn mix<S: Simd, const ACROSS: usize>(&mut self, simd: S, first: usize) {
        let mut sums = [[simd.splat(0.0); ACROSS]; N];
        let mut all_weights: [&[[f32; LINE]]; N] = [&[]; N];
        for row in 0..N {
            let own = row.min(self.queries.len() - 1);
            all_weights[row] = &self.scores[own * self.row_length..].as_chunks().0[..self.pages.len()];
            for (register, sum) in sums[row].iter_mut().enumerate() {
                *sum = simd.load(&self.queries[own].result[first + register * S::LANES..]);
            }
        }
        for (number, page) in self.pages.iter().enumerate() {
            let parts = page.values.as_chunks::<LINE>().0;
            let mut values = [&parts[0]; ACROSS];
            for (register, values) in values.iter_mut().enumerate() {
                *values = &parts[(first + register * S::LANES) / LINE];
            }
            let mut weights = [&all_weights[0][number]; N];
            for (weights, all) in weights.iter_mut().zip(all_weights) {
                *weights = &all[number];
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
        for (query, sums) in self.queries.iter_mut().zip(sums) {
            for (register, sum) in sums.into_iter().enumerate() {
                simd.store(sum, &mut query.result[first + register * S::LANES..]);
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
