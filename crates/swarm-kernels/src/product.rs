//! Multiplies quantised weights by quantised vectors.
//!
//! A block of weights is unpacked once, and stays in registers while a group of vectors passes it.

use crate::format::{BLOCK, Format, STRIP};
use crate::inputs::{GROUP, InputBlock, Inputs};
use crate::simd::{Instructions, Kernel, Portable, QUADS, Simd};
use crate::unpacking::{CENTRES, Meaning, Units, Unpacker, WeightBlock};

/// With few vectors the product waits for memory, so it asks for the weights that are this many bytes ahead.
const PREFETCHED_BYTES: usize = 4096;
const CACHE_LINE: usize = 64;

/// Some neighbouring strips of a matrix.
#[derive(Clone, Copy)]
pub struct Strips<'a> {
    /// Of its weights.
    pub format: Format,
    /// The weights in a row.
    pub width: usize,
    /// What [`Format::pack`] has made.
    pub words: &'a [u32],
}

impl Strips<'_> {
    fn strip_words(&self) -> usize {
        self.format.row_bytes(self.width) * STRIP / 4
    }

    /// Fills one of `outputs` for each vector, with a value for each row. The last strip may have rows to spare.
    pub fn multiply(self, instructions: Instructions, inputs: &Inputs, outputs: &mut [&mut [f32]]) {
        assert_eq!((inputs.count, inputs.blocks.len()), (outputs.len(), outputs.len() * self.width / BLOCK));
        let multiply = match self.format {
            Format::Q4_0 => multiply::<{ Format::Q4_0 as usize }>,
            Format::Q4_1 => multiply::<{ Format::Q4_1 as usize }>,
            Format::Q5_0 => multiply::<{ Format::Q5_0 as usize }>,
            Format::Q5_1 => multiply::<{ Format::Q5_1 as usize }>,
            Format::Q8_0 => multiply::<{ Format::Q8_0 as usize }>,
            Format::Q4K => multiply::<{ Format::Q4K as usize }>,
            Format::Q5K => multiply::<{ Format::Q5K as usize }>,
            Format::Q6K => multiply::<{ Format::Q6K as usize }>,
        };
        let mut sums = [Sums([0.0; STRIP]); GROUP];
        let sums = &mut sums[..inputs.count];
        for (number, strip) in self.words.chunks_exact(self.strip_words()).enumerate() {
            multiply(instructions, strip, &inputs.blocks, sums);
            for (output, Sums(sums)) in outputs.iter_mut().zip(&mut *sums) {
                let own = &mut output[number * STRIP..];
                let rows = own.len().min(STRIP);
                own[..rows].copy_from_slice(&sums[..rows]);
                sums.fill(0.0);
            }
        }
    }

    /// Adds the weights of one row to the end of `values`.
    pub fn read_row(self, row: usize, values: &mut Vec<f32>) {
        let format = self.format;
        let strip = &self.words[row / STRIP * self.strip_words()..][..self.strip_words()];
        let lane = row % Portable::LANES;
        for packed in strip.chunks_exact(format.unit_bytes() * STRIP / 4) {
            let unpacker =
                Unpacker { simd: Portable, units: Units::new(format, packed), first_row: row % STRIP - lane };
            for number in 0..format.unit_weights() / BLOCK {
                let block = unpacker.block(format, number);
                let (scale, other) = (block.scale[lane], block.other[lane]);
                let bytes = block.quads.iter().flat_map(|quad| quad[lane].to_le_bytes()).map(f32::from);
                values.extend(bytes.enumerate().map(|(place, byte)| match Meaning::of(format) {
                    Meaning::Centred(centre) => scale * (byte - CENTRES[centre]),
                    Meaning::WithMinimum => scale * byte + other,
                    Meaning::InHalves => (byte - 32.0) * if place < BLOCK / 2 { scale } else { other },
                }));
            }
        }
    }
}

/// Those of one vector. Aligned, so that no store straddles two lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sums([f32; STRIP]);

fn multiply<const FORMAT: usize>(instructions: Instructions, strip: &[u32], inputs: &[InputBlock], sums: &mut [Sums]) {
    instructions.run(Product::<FORMAT> { strip, inputs, sums });
}

/// That of one strip, in the format of this number.
struct Product<'a, const FORMAT: usize> {
    strip: &'a [u32],
    inputs: &'a [InputBlock],
    sums: &'a mut [Sums],
}

impl<const FORMAT: usize> Kernel for Product<'_, FORMAT> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // A block takes eight registers for each register of rows.
        if S::REGISTERS >= 32 { self.with_registers::<S, 2>(simd) } else { self.with_registers::<S, 1>(simd) }
    }
}

impl<const FORMAT: usize> Product<'_, FORMAT> {
    const FORMAT: Format = Format::ALL[FORMAT];
    const BLOCKS: usize = Self::FORMAT.unit_weights() / BLOCK;
    const UNIT_BYTES: usize = Self::FORMAT.unit_bytes() * STRIP;

    #[inline(always)]
    fn with_registers<S: Simd, const ACROSS: usize>(self, simd: S) {
        let count = self.sums.len();
        let all_units = self.strip.chunks_exact(Self::UNIT_BYTES / 4);
        for (packed, inputs) in all_units.zip(self.inputs.chunks_exact(Self::BLOCKS * count)) {
            let units = Units::new(Self::FORMAT, packed);
            for number in 0..Self::BLOCKS {
                let share = Self::UNIT_BYTES / Self::BLOCKS;
                let ahead =
                    packed.as_ptr().cast::<u8>().wrapping_add(PREFETCHED_BYTES + (Self::BLOCKS - 1 + number) * share);
                for line in 0..share.div_ceil(CACHE_LINE) {
                    simd.prefetch(ahead.wrapping_add(line * CACHE_LINE));
                }
                let inputs = &inputs[number * count..][..count];
                for part in 0..STRIP / (ACROSS * S::LANES) {
                    let first_row = part * ACROSS * S::LANES;
                    let mut weights = [Self::unpack(Unpacker { simd, units, first_row }, number); ACROSS];
                    for (register, weights) in weights.iter_mut().enumerate().skip(1) {
                        let first_row = first_row + register * S::LANES;
                        *weights = Self::unpack(Unpacker { simd, units, first_row }, number);
                    }
                    Self::pass(simd, &weights, inputs, self.sums, first_row);
                }
            }
        }
    }

    #[inline(always)]
    fn unpack<S: Simd>(unpacker: Unpacker<'_, S>, number: usize) -> WeightBlock<S> {
        let mut block = unpacker.block(Self::FORMAT, number);
        if Self::is_signed::<S>() {
            for quad in &mut block.quads {
                *quad = unpacker.simd.xor(*quad, unpacker.simd.splat_word(0x8080_8080));
            }
        }
        block
    }

    /// Whether the centre is taken out of the weights themselves. Smaller ones are the same with a sign and without.
    #[inline(always)]
    fn is_signed<S: Simd>() -> bool {
        S::TAKES_SIGNED_WEIGHTS && matches!(Self::FORMAT, Format::Q8_0)
    }

    /// Lets all vectors pass the weights.
    #[inline(always)]
    fn pass<S: Simd, const ACROSS: usize>(
        simd: S,
        weights: &[WeightBlock<S>; ACROSS],
        inputs: &[InputBlock],
        sums: &mut [Sums],
        first_row: usize,
    ) {
        let in_fours = if S::HAS_DOT_PRODUCTS { inputs.len() / 4 * 4 } else { 0 };
        let (fours, singles) = sums.split_at_mut(in_fours);
        for (inputs, sums) in inputs.as_chunks::<4>().0.iter().zip(fours.as_chunks_mut().0) {
            Self::add_products(simd, weights, inputs, sums, first_row);
        }
        for (inputs, sums) in inputs[in_fours..].as_chunks::<1>().0.iter().zip(singles.as_chunks_mut().0) {
            Self::add_products(simd, weights, inputs, sums, first_row);
        }
    }

    #[inline(always)]
    fn add_products<S: Simd, const ACROSS: usize, const VECTORS: usize>(
        simd: S,
        weights: &[WeightBlock<S>; ACROSS],
        inputs: &[InputBlock; VECTORS],
        sums: &mut [Sums; VECTORS],
        first_row: usize,
    ) {
        let meaning = Meaning::of(Self::FORMAT);
        let first = Self::dots(simd, weights, inputs, 0);
        let second = if meaning == Meaning::InHalves { Self::dots(simd, weights, inputs, 1) } else { first };
        for (vector, input) in inputs.iter().enumerate() {
            let (scale, sum_of_input) = (simd.splat(input.scale), simd.splat(input.sum));
            for (register, weights) in weights.iter().enumerate() {
                let place = &mut sums[vector].0[first_row + register * S::LANES..];
                let mut product = simd.multiply(simd.to_floats(first[vector][register]), weights.scale);
                if meaning == Meaning::InHalves {
                    product = simd.multiply_add(simd.to_floats(second[vector][register]), weights.other, product);
                }
                let mut sum = simd.multiply_add(product, scale, simd.load(place));
                if meaning == Meaning::WithMinimum {
                    sum = simd.multiply_add(weights.other, sum_of_input, sum);
                }
                simd.store(sum, place);
            }
        }
    }

    /// Those of a whole block, or of one half where each has a scale.
    #[inline(always)]
    fn dots<S: Simd, const ACROSS: usize, const VECTORS: usize>(
        simd: S,
        weights: &[WeightBlock<S>; ACROSS],
        inputs: &[InputBlock; VECTORS],
        half: usize,
    ) -> [[S::Words; ACROSS]; VECTORS] {
        let meaning = Meaning::of(Self::FORMAT);
        let own = if meaning == Meaning::InHalves { half * QUADS / 2..(half + 1) * QUADS / 2 } else { 0..QUADS };
        let mut dots = [[simd.splat_word(0); ACROSS]; VECTORS];
        let mut own_inputs = [&[][..]; VECTORS];
        for (vector, input) in inputs.iter().enumerate() {
            let correction = match meaning {
                Meaning::Centred(centre) if !Self::is_signed::<S>() => input.corrections[centre],
                Meaning::InHalves => input.corrections_of_halves[half],
                _ => 0,
            };
            dots[vector] = [simd.splat_word(correction); ACROSS];
            own_inputs[vector] = &input.quads[own.clone()];
        }
        let mut own_weights = [&[][..]; ACROSS];
        for (register, weights) in weights.iter().enumerate() {
            own_weights[register] = &weights.quads[own.clone()];
        }
        simd.add_dots(&mut dots, own_weights, own_inputs, Self::FORMAT != Format::Q8_0);
        dots
    }
}
