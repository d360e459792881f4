//! GGUF's quantised formats, and our layout of them.
//!
//! A file holds each row as a series of *units*, each with its own scales. We keep a *strip* of 32 rows together, and
//! interleave their units field by field, so that each lane of a register works on a row of its own. A strip is as long
//! as its rows were, and is the same on every processor.

use std::ops::Range;

/// The rows of a strip.
pub const STRIP: usize = 32;
/// The values that share a scale in an input.
pub(crate) const BLOCK: usize = 32;

/// A way to store weights, by its name in GGUF.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Four bits, and a scale for each 32 weights.
    Q4_0,
    /// The same with a minimum.
    Q4_1,
    /// Five bits, and a scale for each 32 weights.
    Q5_0,
    /// The same with a minimum.
    Q5_1,
    /// Eight bits, and a scale for each 32 weights.
    Q8_0,
    /// Four bits, in units of 256 weights whose scales and minimums are quantised too.
    Q4K,
    /// The same with five bits.
    Q5K,
    /// Six bits, in units of 256 weights with a quantised scale for each 16.
    Q6K,
}

impl Format {
    /// In the order of their numbers.
    pub const ALL: [Self; 8] =
        [Self::Q4_0, Self::Q4_1, Self::Q5_0, Self::Q5_1, Self::Q8_0, Self::Q4K, Self::Q5K, Self::Q6K];

    /// The weights of a unit. A matrix's width is a multiple of this.
    pub const fn unit_weights(self) -> usize {
        match self {
            Self::Q4K | Self::Q5K | Self::Q6K => 256,
            _ => BLOCK,
        }
    }

    /// How many 16-bit floats and how many 32-bit words make a unit.
    pub(crate) const fn halves_and_words(self) -> (usize, usize) {
        match self {
            Self::Q4_0 => (1, 4),
            Self::Q4_1 => (2, 4),
            Self::Q5_0 => (1, 5),
            Self::Q5_1 => (2, 5),
            Self::Q8_0 => (1, 8),
            Self::Q4K => (2, 35),
            Self::Q5K => (2, 43),
            Self::Q6K => (1, 52),
        }
    }

    pub(crate) const fn unit_bytes(self) -> usize {
        let (halves, words) = self.halves_and_words();
        2 * halves + 4 * words
    }

    /// The bytes of a row.
    pub const fn row_bytes(self, width: usize) -> usize {
        width / self.unit_weights() * self.unit_bytes()
    }

    /// Where a file's unit has its floats and its words.
    fn places_in_file(self) -> (Range<usize>, Range<usize>) {
        let (halves, words) = self.halves_and_words();
        match self {
            Self::Q6K => (4 * words..self.unit_bytes(), 0..4 * words),
            _ => (0..2 * halves, 2 * halves..self.unit_bytes()),
        }
    }

    /// Lays out up to [`STRIP`] rows, which are as a file has them. The rest of `strip` is left as it is.
    pub fn pack(self, rows: &[u8], strip: &mut [u8]) {
        let (place_of_halves, place_of_words) = self.places_in_file();
        let row_bytes = strip.len() / STRIP;
        for (number, units) in strip.chunks_exact_mut(STRIP * self.unit_bytes()).enumerate() {
            let (halves, words) = units.split_at_mut(STRIP * place_of_halves.len());
            let halves = halves.as_chunks_mut::<2>().0.as_chunks_mut::<STRIP>().0;
            let words = words.as_chunks_mut::<4>().0.as_chunks_mut::<STRIP>().0;
            for (lane, row) in rows.chunks_exact(row_bytes).take(STRIP).enumerate() {
                let unit = &row[number * self.unit_bytes()..];
                for (lanes, half) in halves.iter_mut().zip(unit[place_of_halves.clone()].as_chunks().0) {
                    lanes[lane] = *half;
                }
                let own_words = unit[place_of_words.clone()].as_chunks().0.iter().enumerate();
                for (lanes, (index, word)) in words.iter_mut().zip(own_words) {
                    lanes[lane] = self.as_packed(index, u32::from_le_bytes(*word)).to_le_bytes();
                }
            }
        }
    }

    fn as_packed(self, index: usize, word: u32) -> u32 {
        match self {
            // x86 multiplies unsigned bytes by signed ones, so 128 is added to each weight.
            Self::Q8_0 => word ^ 0x8080_8080,
            // The fifth bit of each weight moves into the byte that the weight has within its four.
            Self::Q5_0 | Self::Q5_1 if index == 0 => {
                (0..32).map(|weight| ((word >> weight) & 1) << (weight % 4 * 8 + weight / 4)).sum()
            }
            _ => word,
        }
    }
}
