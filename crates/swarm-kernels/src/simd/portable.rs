//! The operations in plain Rust, for any processor. The other sets are tested against these.

use std::array::from_fn;

use half::f16;

use super::operations::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Simd for Portable {
    type Words = [u32; 4];
    type Floats = [f32; 4];

    const LANES: usize = 4;
    const REGISTERS: usize = 16;

    fn load_words(self, words: &[u32]) -> [u32; 4] {
        from_fn(|lane| words[lane])
    }

    fn splat_word(self, word: u32) -> [u32; 4] {
        [word; 4]
    }

    fn and(self, one: [u32; 4], other: [u32; 4]) -> [u32; 4] {
        from_fn(|lane| one[lane] & other[lane])
    }

    fn or(self, one: [u32; 4], other: [u32; 4]) -> [u32; 4] {
        from_fn(|lane| one[lane] | other[lane])
    }

    fn xor(self, one: [u32; 4], other: [u32; 4]) -> [u32; 4] {
        from_fn(|lane| one[lane] ^ other[lane])
    }

    fn shift_left(self, words: [u32; 4], bits: u32) -> [u32; 4] {
        words.map(|word| word << bits)
    }

    fn shift_right(self, words: [u32; 4], bits: u32) -> [u32; 4] {
        words.map(|word| word >> bits)
    }

    fn to_floats(self, words: [u32; 4]) -> [f32; 4] {
        words.map(|word| word.cast_signed() as f32)
    }

    fn load(self, floats: &[f32]) -> [f32; 4] {
        from_fn(|lane| floats[lane])
    }

    fn load_halves(self, halves: &[f16]) -> [f32; 4] {
        from_fn(|lane| halves[lane].to_f32())
    }

    fn store(self, floats: [f32; 4], place: &mut [f32]) {
        place[..4].copy_from_slice(&floats);
    }

    fn splat(self, float: f32) -> [f32; 4] {
        [float; 4]
    }

    fn add(self, one: [f32; 4], other: [f32; 4]) -> [f32; 4] {
        from_fn(|lane| one[lane] + other[lane])
    }

    fn multiply(self, one: [f32; 4], other: [f32; 4]) -> [f32; 4] {
        from_fn(|lane| one[lane] * other[lane])
    }

    fn multiply_add(self, one: [f32; 4], other: [f32; 4], sum: [f32; 4]) -> [f32; 4] {
        from_fn(|lane| one[lane].mul_add(other[lane], sum[lane]))
    }

    fn dot(self, sums: [u32; 4], weights: &[[u32; 4]], inputs: &[u32], _: bool) -> [u32; 4] {
        from_fn(|lane| {
            let of_quad = |(weights, inputs): (&[u32; 4], &u32)| {
                let pairs = weights[lane].to_le_bytes().into_iter().zip(inputs.to_le_bytes());
                pairs.map(|(weight, input)| i32::from(weight) * i32::from(input.cast_signed())).sum::<i32>()
            };
            sums[lane].wrapping_add_signed(weights.iter().zip(inputs).map(of_quad).sum())
        })
    }
}

/// This kind of processor has no kernels of its own.
#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
#[derive(Clone, Copy)]
pub(super) enum Set {}

#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
impl Set {
    pub fn available() -> Vec<Self> {
        Vec::new()
    }

    pub fn name(self) -> &'static str {
        match self {}
    }

    pub fn run(self, _: impl super::operations::Kernel) {
        match self {}
    }
}
