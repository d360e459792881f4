//! Turns the bits of each format into whole bytes and scales, for as many rows as a register has lanes.

use half::f16;

use crate::format::{Format, STRIP};
use crate::simd::{QUADS, Simd};

/// The same unit of each row of a strip.
#[derive(Clone, Copy)]
pub(crate) struct Units<'a> {
    halves: &'a [[f16; STRIP]],
    words: &'a [[u32; STRIP]],
}

impl<'a> Units<'a> {
    #[inline(always)]
    pub fn new(format: Format, packed: &'a [u32]) -> Self {
        let (halves, words) = format.halves_and_words();
        let (first, rest) = packed.split_at(halves * STRIP / 2);
        Self { halves: bytemuck::cast_slice(first), words: &rest.as_chunks().0[..words] }
    }
}

/// What the bytes of a [`WeightBlock`] stand for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    /// `scale * (byte - centre)`, with the centre of this number among [`CENTRES`].
    Centred(usize),
    /// `scale * byte + other`.
    WithMinimum,
    /// `scale * (byte - 32)` in the first half, and `other * (byte - 32)` in the second.
    InHalves,
}

pub(crate) const CENTRES: [f32; 3] = [8.0, 16.0, 128.0];

impl Meaning {
    pub const fn of(format: Format) -> Self {
        match format {
            Format::Q4_0 => Self::Centred(0),
            Format::Q5_0 => Self::Centred(1),
            Format::Q8_0 => Self::Centred(2),
            Format::Q4_1 | Format::Q5_1 | Format::Q4K | Format::Q5K => Self::WithMinimum,
            Format::Q6K => Self::InHalves,
        }
    }
}

/// 32 weights of each of some rows. Each word has four of one row.
#[derive(Clone, Copy)]
pub(crate) struct WeightBlock<S: Simd> {
    pub quads: [S::Words; QUADS],
    pub scale: S::Floats,
    pub other: S::Floats,
}

/// Reads the rows of one register.
#[derive(Clone, Copy)]
pub(crate) struct Unpacker<'a, S> {
    pub simd: S,
    pub units: Units<'a>,
    pub first_row: usize,
}

impl<S: Simd> Unpacker<'_, S> {
    /// The block of this number within the unit.
    #[inline(always)]
    pub fn block(self, format: Format, number: usize) -> WeightBlock<S> {
        match format {
            Format::Q8_0 => self.of_eight_bits(),
            Format::Q4_0 | Format::Q4_1 => self.of_small_unit(false),
            Format::Q5_0 | Format::Q5_1 => self.of_small_unit(true),
            Format::Q4K => self.of_large_unit(number, false),
            Format::Q5K => self.of_large_unit(number, true),
            Format::Q6K => self.of_six_bits(number),
        }
    }

    #[inline(always)]
    fn half(self, index: usize) -> S::Floats {
        self.simd.load_halves(&self.units.halves[index][self.first_row..])
    }

    #[inline(always)]
    fn word(self, index: usize) -> S::Words {
        self.simd.load_words(&self.units.words[index][self.first_row..])
    }

    /// The bits of a word from `lowest` on, as far as `mask` lets them through.
    #[inline(always)]
    fn bits(self, index: usize, lowest: usize, mask: u32) -> S::Words {
        let simd = self.simd;
        simd.and(simd.shift_right(self.word(index), lowest as u32), simd.splat_word(mask))
    }

    /// Puts `high` above the four bits of `low`.
    #[inline(always)]
    fn above(self, low: S::Words, high: S::Words) -> S::Words {
        self.simd.or(low, self.simd.shift_left(high, 4))
    }

    #[inline(always)]
    fn no_quads(self) -> [S::Words; QUADS] {
        [self.simd.splat_word(0); QUADS]
    }

    #[inline(always)]
    fn of_eight_bits(self) -> WeightBlock<S> {
        let mut quads = self.no_quads();
        for (index, quad) in quads.iter_mut().enumerate() {
            *quad = self.word(index);
        }
        WeightBlock { quads, scale: self.half(0), other: self.half(0) }
    }

    /// The low halves of its bytes are the first 16 weights. A word of fifth bits may come before them.
    #[inline(always)]
    fn of_small_unit(self, has_fifth_bits: bool) -> WeightBlock<S> {
        let mut quads = self.no_quads();
        for (index, quad) in quads.iter_mut().enumerate() {
            *quad = self.bits(usize::from(has_fifth_bits) + index % 4, index / 4 * 4, 0x0f0f_0f0f);
            if has_fifth_bits {
                *quad = self.above(*quad, self.bits(0, index, 0x0101_0101));
            }
        }
        WeightBlock { quads, scale: self.half(0), other: self.half(self.units.halves.len() - 1) }
    }

    /// Three words have the scales and minimums, at six bits each. Eight of fifth bits may follow. Each two blocks then
    /// share eight words.
    #[inline(always)]
    fn of_large_unit(self, number: usize, has_fifth_bits: bool) -> WeightBlock<S> {
        let simd = self.simd;
        let first_word = if has_fifth_bits { 11 } else { 3 } + number / 2 * QUADS;
        let mut quads = self.no_quads();
        for (index, quad) in quads.iter_mut().enumerate() {
            *quad = self.bits(first_word + index, number % 2 * 4, 0x0f0f_0f0f);
            if has_fifth_bits {
                *quad = self.above(*quad, self.bits(3 + index, number, 0x0101_0101));
            }
        }
        let byte = number % 4 * 8;
        let (scale, minimum) = match number {
            0..4 => (self.bits(0, byte, 63), self.bits(1, byte, 63)),
            _ => (
                self.above(self.bits(2, byte, 15), self.bits(0, byte + 6, 3)),
                self.above(self.bits(2, byte + 4, 15), self.bits(1, byte + 6, 3)),
            ),
        };
        let scale = simd.multiply(self.half(0), simd.to_floats(scale));
        let minimum = simd.multiply(self.half(1), simd.to_floats(minimum));
        WeightBlock { quads, scale, other: simd.multiply(minimum, simd.splat(-1.0)) }
    }

    /// 32 words have the low four bits, 16 the high two, and the last four a signed byte for each scale.
    #[inline(always)]
    fn of_six_bits(self, number: usize) -> WeightBlock<S> {
        let (half, quarter) = (number / 4, number % 4);
        let mut quads = self.no_quads();
        for (index, quad) in quads.iter_mut().enumerate() {
            let low = self.bits(half * 16 + quarter % 2 * QUADS + index, quarter / 2 * 4, 0x0f0f_0f0f);
            *quad = self.above(low, self.bits(32 + half * QUADS + index, quarter * 2, 0x0303_0303));
        }
        WeightBlock { quads, scale: self.signed_scale(2 * number), other: self.signed_scale(2 * number + 1) }
    }

    #[inline(always)]
    fn signed_scale(self, number: usize) -> S::Floats {
        let simd = self.simd;
        let plus_128 = simd.xor(self.bits(48 + number / 4, number % 4 * 8, 255), simd.splat_word(128));
        simd.multiply(self.half(0), simd.add(simd.to_floats(plus_128), simd.splat(-128.0)))
    }
}
