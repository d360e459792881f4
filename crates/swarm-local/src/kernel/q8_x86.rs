//! The q8_0 matrix product for x86 processors with AVX2 or AVX-512. Both give the same bits.
//!
//! Rows are interleaved, four bytes at a time, so that each lane of a register works on a row of its own. One
//! block of weights stays in registers while a group of input vectors passes it.
//!
//! The processor multiplies unsigned bytes by signed ones, and adds each two products in 16 bits. So weights are
//! kept with 128 added, which a block's `offset` takes out again, and inputs are scaled so that no two neighbours
//! add up to more than 128. Nothing can then overflow, and no signs need moving.

#![expect(unsafe_code, reason = "instructions are chosen at run time")]

use std::arch::x86_64::*;
use std::io;
use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable, cast, cast_ref};
use memmap2::{Mmap, MmapMut};

use super::blocks::{BLOCK, BLOCK_BYTES, in_parallel};

/// The rows of one job.
const ROWS: usize = 32;
const QUADS: usize = BLOCK / 4;
/// The input vectors that pass a block together.
const GROUP: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Instructions {
    Avx2,
    Avx512,
}

/// The best that this processor has. `SWARM_LOCAL_SIMD=avx2` holds it to those, to measure them.
pub(super) static BEST: LazyLock<Option<Instructions>> = LazyLock::new(|| {
    let narrow =
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
    let wide = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
    let held = std::env::var_os("SWARM_LOCAL_SIMD").is_some_and(|name| name.eq_ignore_ascii_case("avx2"));
    narrow.then_some(if wide && !held { Instructions::Avx512 } else { Instructions::Avx2 })
});

/// One block of each of the rows of a job.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tile {
    scales: [half::f16; ROWS],
    quads: [[u32; ROWS]; QUADS],
}

/// One block of an input vector.
#[derive(Clone, Copy, Default)]
struct Block {
    scale: f32,
    offset: i32,
    quads: [i32; QUADS],
}

pub(crate) struct Packed {
    tiles: Mmap,
    in_file: bool,
    rows: usize,
    blocks: usize,
    /// The processor has these.
    instructions: Instructions,
}

fn large_pages(bytes: usize) -> io::Result<MmapMut> {
    let pages = MmapMut::map_anon(bytes)?;
    // They are only a speed-up, so a refusal does not matter.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Ok(pages)
}

impl Packed {
    pub fn read(
        rows: usize,
        width: usize,
        read: &mut impl FnMut(&mut [u8]) -> io::Result<()>,
    ) -> io::Result<Option<Self>> {
        let (Some(instructions), blocks) = (*BEST, width / BLOCK) else { return Ok(None) };
        let mut tiles = large_pages(rows.div_ceil(ROWS) * blocks * size_of::<Tile>())?;
        let mut buffer = vec![0; ROWS * blocks * BLOCK_BYTES];
        let strips = bytemuck::cast_slice_mut::<u8, Tile>(&mut tiles).chunks_exact_mut(blocks);
        for (strip, first) in strips.zip((0..rows).step_by(ROWS)) {
            read(&mut buffer[..(rows - first).min(ROWS) * blocks * BLOCK_BYTES])?;
            for (index, tile) in strip.iter_mut().enumerate() {
                for (lane, block) in
                    buffer.as_chunks::<BLOCK_BYTES>().0[index..].iter().step_by(blocks).take(ROWS).enumerate()
                {
                    tile.scales[lane] = half::f16::from_le_bytes([block[0], block[1]]);
                    for (quad, bytes) in tile.quads.iter_mut().zip(block[2..].as_chunks::<4>().0) {
                        quad[lane] = u32::from_le_bytes(*bytes) ^ 0x8080_8080;
                    }
                }
            }
        }
        Ok(Some(Self { tiles: tiles.make_read_only()?, in_file: false, rows, blocks, instructions }))
    }

    /// The matrix as it lies in memory, if that is as long as its q8_0 blocks and so can take their place in a file.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.rows.is_multiple_of(ROWS).then_some(&self.tiles)
    }

    /// A matrix from what `bytes` gave.
    pub fn mapped(rows: usize, width: usize, tiles: Mmap) -> Option<Self> {
        let count = bytemuck::try_cast_slice::<u8, Tile>(&tiles).ok()?.len();
        let blocks = width / BLOCK;
        (count * ROWS == rows * blocks).then_some(Self { tiles, in_file: true, rows, blocks, instructions: (*BEST)? })
    }

    pub fn settle(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.in_file) {
            let mut tiles = large_pages(self.tiles.len())?;
            tiles.copy_from_slice(&self.tiles);
            self.tiles = tiles.make_read_only()?;
        }
        Ok(())
    }

    fn tiles(&self) -> &[Tile] {
        bytemuck::cast_slice(&self.tiles)
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let lane = row % ROWS;
        self.tiles()[row / ROWS * self.blocks..][..self.blocks].iter().flat_map(move |tile| {
            let bytes = tile.quads.iter().flat_map(move |quad| quad[lane].to_le_bytes());
            bytes.map(move |byte| (f32::from(byte) - 128.0) * tile.scales[lane].to_f32())
        })
    }

    pub fn apply(&self, input: &[f32]) -> Vec<f32> {
        let width = self.blocks * BLOCK;
        let count = input.len() / width;
        let mut quantised = vec![Block::default(); count * self.blocks];
        in_parallel(quantised.chunks_mut(GROUP * self.blocks).zip(input.chunks(GROUP * width)), |(group, vectors)| {
            // SAFETY: a `Packed` is only made where AVX2 is available.
            unsafe { quantise(group, vectors, width) }
        });

        let multiply = if self.instructions == Instructions::Avx512 { multiply_avx512 } else { multiply_avx2 };
        let strips = self.tiles().chunks_exact(self.blocks);
        let mut by_strip = vec![[0.0; ROWS]; strips.len() * count];
        in_parallel(by_strip.chunks_exact_mut(count).zip(strips), |(outputs, strip)| {
            for (outputs, group) in outputs.chunks_mut(GROUP).zip(quantised.chunks(GROUP * self.blocks)) {
                let mut sums = Sums([[0.0; ROWS]; GROUP]);
                // SAFETY: the processor has the instructions that `multiply` was chosen by.
                unsafe { multiply(strip, group, &mut sums.0[..outputs.len()]) };
                outputs.copy_from_slice(&sums.0[..outputs.len()]);
            }
        });

        let mut output = Vec::with_capacity(count * self.rows + ROWS);
        for vector in 0..count {
            by_strip[vector..].iter().step_by(count).for_each(|strip| output.extend_from_slice(strip));
            output.truncate((vector + 1) * self.rows);
        }
        output
    }
}

/// Aligned, so that no store straddles two cache lines.
#[repr(align(64))]
struct Sums([[f32; ROWS]; GROUP]);

/// Lays a group out block by block, and within a block vector by vector.
#[target_feature(enable = "avx2,fma")]
fn quantise(group: &mut [Block], vectors: &[f32], width: usize) {
    let count = vectors.len() / width;
    let size = |values| _mm256_andnot_ps(_mm256_set1_ps(-0.0), values);
    for (index, vector) in vectors.chunks_exact(width).enumerate() {
        for (block, values) in group[index..].iter_mut().step_by(count).zip(vector.as_chunks::<BLOCK>().0) {
            let parts: [__m256; 4] = cast(*values);
            let mut most = _mm256_setzero_ps();
            for part in parts {
                let pairs = _mm256_add_ps(part, _mm256_permute_ps::<0b10_11_00_01>(part));
                most = _mm256_max_ps(most, _mm256_max_ps(size(part), size(pairs)));
            }
            // The bits of positive floats are ordered as the floats are.
            let largest = f32::from_bits(cast::<_, [u32; 8]>(most).into_iter().fold(0, u32::max));
            let factor = _mm256_set1_ps(if largest > 1e-30 { 127.0 / largest } else { 0.0 });
            let round = |values| _mm256_cvtps_epi32(_mm256_mul_ps(values, factor));
            let a = round(parts[0]);
            let b = round(parts[1]);
            let c = round(parts[2]);
            let d = round(parts[3]);
            let totals: [i32; 8] = cast(_mm256_add_epi32(_mm256_add_epi32(a, b), _mm256_add_epi32(c, d)));
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let in_order = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            let offset = totals.into_iter().fold(0, i32::wrapping_add).wrapping_mul(-128);
            *block = Block { scale: largest / 127.0, offset, quads: cast(in_order) };
        }
    }
}

/// With few vectors the product waits for memory, so it asks well ahead.
#[inline]
#[target_feature(enable = "sse")]
fn prefetch(tile: &Tile) {
    for line in 0..size_of::<Tile>() / 64 {
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(tile).wrapping_add(3).cast::<i8>().wrapping_add(line * 64));
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn multiply_avx2(strip: &[Tile], group: &[Block], sums: &mut [[f32; ROWS]]) {
    let ones = _mm256_set1_epi16(1);
    for (tile, blocks) in strip.iter().zip(group.chunks_exact(sums.len())) {
        prefetch(tile);
        for part in 0..ROWS / 8 {
            let weights: [[u32; 8]; QUADS] = std::array::from_fn(|quad| tile.quads[quad].as_chunks().0[part]);
            let scales = _mm256_cvtph_ps(cast(tile.scales.as_chunks::<8>().0[part]));
            for (sums, block) in sums.iter_mut().zip(blocks) {
                let mut dot = _mm256_set1_epi32(block.offset);
                for (weights, quad) in weights.iter().zip(&block.quads) {
                    let pairs = _mm256_maddubs_epi16(cast(*weights), _mm256_set1_epi32(*quad));
                    dot = _mm256_add_epi32(dot, _mm256_madd_epi16(pairs, ones));
                }
                let sum = &mut sums.as_chunks_mut::<8>().0[part];
                let scales = _mm256_mul_ps(scales, _mm256_set1_ps(block.scale));
                *sum = cast(_mm256_fmadd_ps(_mm256_cvtepi32_ps(dot), scales, cast(*sum)));
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw")]
fn multiply_avx512(strip: &[Tile], group: &[Block], sums: &mut [[f32; ROWS]]) {
    let ones = _mm512_set1_epi16(1);
    for (tile, blocks) in strip.iter().zip(group.chunks_exact(sums.len())) {
        prefetch(tile);
        // SAFETY: any bits are a valid vector.
        let weights: [[__m512i; 2]; QUADS] = unsafe { std::mem::transmute(tile.quads) };
        let halves: &[[u16; 16]; 2] = cast_ref(&tile.scales);
        let scales = [_mm512_cvtph_ps(cast(halves[0])), _mm512_cvtph_ps(cast(halves[1]))];
        for (sums, block) in sums.iter_mut().zip(blocks) {
            let mut dots = [_mm512_set1_epi32(block.offset); 2];
            for (weights, quad) in weights.iter().zip(&block.quads) {
                for (dot, weights) in dots.iter_mut().zip(weights) {
                    let pairs = _mm512_maddubs_epi16(*weights, _mm512_set1_epi32(*quad));
                    *dot = _mm512_add_epi32(*dot, _mm512_madd_epi16(pairs, ones));
                }
            }
            for ((sum, dot), scales) in sums.as_chunks_mut::<16>().0.iter_mut().zip(dots).zip(scales) {
                let scales = _mm512_mul_ps(scales, _mm512_set1_ps(block.scale));
                let sum = sum.as_mut_ptr();
                let dot = _mm512_cvtepi32_ps(dot);
                // SAFETY: `sum` points to sixteen floats.
                unsafe { _mm512_storeu_ps(sum, _mm512_fmadd_ps(dot, scales, _mm512_loadu_ps(sum))) };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_weights_and_inputs_do_not_overflow_with_any_instructions() {
        for (weight, pair) in
            [(127, [1.0, 1.0]), (127, [-1.0, -1.0]), (127, [1.0, -1.0]), (-128, [1.0, 0.0]), (127, [0.5, 0.5001])]
        {
            let block = [&half::f16::ONE.to_le_bytes()[..], &[i8::cast_unsigned(weight); BLOCK]].concat();
            let Some(mut matrix) =
                Packed::read(1, BLOCK, &mut |buffer| io::Read::read_exact(&mut &block[..], buffer)).unwrap()
            else {
                return assert_eq!(*BEST, None);
            };
            let input = pair.repeat(BLOCK / 2);
            let exact = 16.0 * f32::from(weight) * (pair[0] + pair[1]);
            let best = matrix.apply(&input);
            matrix.instructions = Instructions::Avx2;
            assert!(
                (best[0] - exact).abs() <= exact.abs() / 100.0 && matrix.apply(&input) == best,
                "{best:?} for {exact}"
            );
        }
    }
}
