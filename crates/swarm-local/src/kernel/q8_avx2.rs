//! The q8_0 matrix product for x86 processors with AVX2.
//!
//! Eight rows are interleaved, four bytes at a time, so that each lane of a register works on a row
//! of its own and a block's scales are applied once for all eight.
#![expect(unsafe_code, reason = "instructions are chosen at run time")]

use std::arch::x86_64::*;
use std::io;

use bytemuck::{Pod, Zeroable, cast};
use memmap2::MmapMut;

use super::{BLOCK, BLOCK_BYTES, in_parallel};

const PANEL_ROWS: usize = 8;
/// The rows of one job.
const STRIP_ROWS: usize = 4 * PANEL_ROWS;

/// One block of each of eight rows.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tile {
    scales: [half::f16; PANEL_ROWS],
    quads: [[u32; PANEL_ROWS]; BLOCK / 4],
}

/// One block of an input vector.
#[derive(Clone, Copy, Default)]
struct Block {
    scale: f32,
    quads: [i32; BLOCK / 4],
}

/// It exists only on a processor that has the instructions.
pub(crate) struct Packed {
    tiles: MmapMut,
    rows: usize,
    blocks: usize,
}

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

impl Packed {
    pub fn read(
        rows: usize,
        width: usize,
        read: &mut impl FnMut(&mut [u8]) -> io::Result<()>,
    ) -> io::Result<Option<Self>> {
        if !is_available() {
            return Ok(None);
        }
        let blocks = width / BLOCK;
        let mut tiles = MmapMut::map_anon(rows.next_multiple_of(STRIP_ROWS) / PANEL_ROWS * blocks * size_of::<Tile>())?;
        // Large pages are only a speed-up, so a refusal does not matter.
        #[cfg(target_os = "linux")]
        let _ = tiles.advise(memmap2::Advice::HugePage);
        let mut buffer = vec![0; PANEL_ROWS * blocks * BLOCK_BYTES];
        let panels = bytemuck::cast_slice_mut::<u8, Tile>(&mut tiles).chunks_exact_mut(blocks);
        for (panel, first) in panels.zip((0..rows).step_by(PANEL_ROWS)) {
            let source = &mut buffer[..(rows - first).min(PANEL_ROWS) * blocks * BLOCK_BYTES];
            read(source)?;
            for (lane, row) in source.chunks_exact(blocks * BLOCK_BYTES).enumerate() {
                for (tile, block) in panel.iter_mut().zip(row.as_chunks::<BLOCK_BYTES>().0) {
                    tile.scales[lane] = half::f16::from_le_bytes([block[0], block[1]]);
                    for (quad, bytes) in tile.quads.iter_mut().zip(block[2..].as_chunks::<4>().0) {
                        quad[lane] = u32::from_le_bytes(*bytes);
                    }
                }
            }
        }
        Ok(Some(Self { tiles, rows, blocks }))
    }

    fn tiles(&self) -> &[Tile] {
        bytemuck::cast_slice(&self.tiles)
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let lane = row % PANEL_ROWS;
        self.tiles()[row / PANEL_ROWS * self.blocks..][..self.blocks].iter().flat_map(move |tile| {
            let bytes = tile.quads.iter().flat_map(move |quad| quad[lane].to_le_bytes());
            bytes.map(move |byte| f32::from(byte.cast_signed()) * tile.scales[lane].to_f32())
        })
    }

    pub fn apply(&self, input: &[f32]) -> Vec<f32> {
        let width = self.blocks * BLOCK;
        let count = input.len() / width;
        // Vectors go in groups of up to eight, each with its blocks interleaved.
        let mut quantised = vec![Block::default(); count * self.blocks];
        in_parallel(quantised.chunks_mut(8 * self.blocks).zip(input.chunks(8 * width)), |(group, vectors)| {
            // SAFETY: a `Packed` is only made where the instructions are available.
            unsafe { quantise(group, vectors, width) }
        });

        let strips = self.tiles().chunks_exact(STRIP_ROWS / PANEL_ROWS * self.blocks);
        let mut by_strip = vec![[0.0; STRIP_ROWS]; strips.len() * count];
        in_parallel(by_strip.chunks_exact_mut(count).zip(strips), |(outputs, strip)| {
            for (outputs, group) in outputs.chunks_mut(8).zip(quantised.chunks(8 * self.blocks)) {
                let multiply = [
                    multiply::<1>,
                    multiply::<2>,
                    multiply::<3>,
                    multiply::<4>,
                    multiply::<5>,
                    multiply::<6>,
                    multiply::<7>,
                    multiply::<8>,
                ];
                // SAFETY: as above.
                unsafe { multiply[outputs.len() - 1](strip, group, outputs) }
            }
        });

        let mut output = Vec::with_capacity(count * self.rows + STRIP_ROWS);
        for vector in 0..count {
            by_strip[vector..].iter().step_by(count).for_each(|strip| output.extend_from_slice(strip));
            output.truncate((vector + 1) * self.rows);
        }
        output
    }
}

#[target_feature(enable = "avx2,fma")]
fn quantise(group: &mut [Block], vectors: &[f32], width: usize) {
    let count = vectors.len() / width;
    for (index, vector) in vectors.chunks_exact(width).enumerate() {
        for (block, values) in group[index..].iter_mut().step_by(count).zip(vector.as_chunks::<BLOCK>().0) {
            // The bits of positive floats are ordered as the floats are.
            let largest = f32::from_bits(values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0));
            let factor = _mm256_set1_ps(if largest > 0.0 { 127.0 / largest } else { 0.0 });
            let [a, b, c, d]: [__m256; 4] = cast(*values);
            let round = |values| _mm256_cvtps_epi32(_mm256_mul_ps(values, factor));
            let bytes =
                _mm256_packs_epi16(_mm256_packs_epi32(round(a), round(b)), _mm256_packs_epi32(round(c), round(d)));
            let in_order = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            *block = Block { scale: largest / 127.0, quads: cast(in_order) };
        }
    }
}

/// Multiplies a group of `N` vectors by the rows of a strip.
#[target_feature(enable = "avx2,fma,f16c")]
fn multiply<const N: usize>(strip: &[Tile], group: &[Block], outputs: &mut [[f32; STRIP_ROWS]]) {
    let inputs = group.as_chunks::<N>().0;
    let ones = _mm256_set1_epi16(1);
    for (index, panel) in strip.chunks_exact(inputs.len()).enumerate() {
        let mut sums = [_mm256_setzero_ps(); N];
        for (tile, blocks) in panel.iter().zip(inputs) {
            // With few vectors the product waits for memory, so ask well ahead.
            for line in 0..5 {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(tile).cast::<i8>().wrapping_add(2048 + line * 64));
            }
            let mut dots = [_mm256_setzero_si256(); N];
            for (quad, weights) in tile.quads.iter().enumerate() {
                // The instruction wants one side unsigned, so the weights' signs move to the inputs.
                let weights: __m256i = cast(*weights);
                let sizes = _mm256_abs_epi8(weights);
                for (dot, block) in dots.iter_mut().zip(blocks) {
                    let signed = _mm256_sign_epi8(_mm256_set1_epi32(block.quads[quad]), weights);
                    *dot = _mm256_add_epi32(*dot, _mm256_madd_epi16(_mm256_maddubs_epi16(sizes, signed), ones));
                }
            }
            let scales = _mm256_cvtph_ps(cast(tile.scales));
            for ((sum, dot), block) in sums.iter_mut().zip(dots).zip(blocks) {
                *sum =
                    _mm256_fmadd_ps(_mm256_cvtepi32_ps(dot), _mm256_mul_ps(scales, _mm256_set1_ps(block.scale)), *sum);
            }
        }
        for (output, sum) in outputs.iter_mut().zip(sums) {
            output.as_chunks_mut::<PANEL_ROWS>().0[index] = cast(sum);
        }
    }
}
