//! The vectors that a matrix is multiplied by, at eight bits.

use crate::format::BLOCK;
use crate::simd::{Instructions, QUADS};

/// The vectors that pass a block of weights together.
pub const GROUP: usize = 32;

/// Adding this to a small number leaves the nearest integer in the low bits.
pub(crate) const ROUND: f32 = 12_582_912.0;

/// 32 values of one vector, in one line of the processor's cache.
///
/// They are scaled so that no two neighbours add up to more than 128, since x86 without VNNI adds each two products in
/// 16 bits.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct InputBlock {
    pub quads: [u32; QUADS],
    pub scale: f32,
    /// Of the values, with their scale.
    pub sum: f32,
    /// What takes the centre out of a product with weights that have 8, 16 or 128 added.
    pub corrections: [u32; 3],
    /// The same for each half, and weights that have 32 added.
    pub corrections_of_halves: [u32; 2],
}

/// Up to [`GROUP`] vectors, block by block, and within a block vector by vector.
#[derive(Default)]
pub struct Inputs {
    pub(crate) blocks: Vec<InputBlock>,
    pub(crate) count: usize,
}

impl Inputs {
    /// `vectors` lie end to end, and their `width` is a multiple of 32.
    pub fn quantise(instructions: Instructions, vectors: &[f32], width: usize) -> Self {
        let count = vectors.len() / width;
        let mut blocks = vec![InputBlock::default(); vectors.len() / BLOCK];
        let mut sizes = vec![0; width / 2];
        let mut factors = vec![0.0; width];
        let mut bytes = vec![0; width];
        // The compiler vectorises several plain loops over a whole vector, and not one that does it all for a block.
        instructions.vectorised(
            #[inline(always)]
            || {
                for (index, vector) in vectors.chunks_exact(width).enumerate() {
                    for (size, [one, next]) in sizes.iter_mut().zip(vector.as_chunks().0) {
                        // The bits of positive floats are ordered as the floats are.
                        *size = one.abs().to_bits().max(next.abs().to_bits()).max((one + next).abs().to_bits());
                    }
                    let own = blocks[index..].iter_mut().step_by(count).zip(sizes.as_chunks::<{ BLOCK / 2 }>().0);
                    for ((block, sizes), factors) in own.zip(factors.as_chunks_mut::<BLOCK>().0) {
                        let largest = f32::from_bits(sizes.iter().copied().fold(0, u32::max));
                        block.scale = largest / 127.0;
                        factors.fill(if largest > 1e-30 { 127.0 / largest } else { 0.0 });
                    }
                    for ((byte, value), factor) in bytes.iter_mut().zip(vector).zip(&factors) {
                        *byte = (value * factor + ROUND).to_bits() as i8;
                    }
                    for (block, bytes) in blocks[index..].iter_mut().step_by(count).zip(bytes.as_chunks().0) {
                        block.take(bytes);
                    }
                }
            },
        );
        Self { blocks, count }
    }
}

impl InputBlock {
    /// Its scale is already set.
    #[inline(always)]
    fn take(&mut self, bytes: &[i8; BLOCK]) {
        let sum_of = |half: &[i8]| half.iter().map(|byte| i32::from(*byte)).sum::<i32>();
        let halves = [sum_of(&bytes[..BLOCK / 2]), sum_of(&bytes[BLOCK / 2..])];
        let total = halves[0] + halves[1];
        self.quads = bytemuck::cast(*bytes);
        self.sum = self.scale * total as f32;
        self.corrections = bytemuck::cast([-8 * total, -16 * total, -128 * total]);
        self.corrections_of_halves = bytemuck::cast([-32 * halves[0], -32 * halves[1]]);
    }
}
