//! The operations in which kernels are written.

use half::f16;

/// The words of four bytes in a block of 32 values.
pub(crate) const QUADS: usize = 8;

/// Work that is compiled for each set of instructions.
///
/// `run` and all that it calls must be marked `#[inline(always)]`, and use no closure round an operation. What is not
/// inlined is compiled without the instructions, and is many times slower.
pub(crate) trait Kernel {
    fn run<S: Simd>(self, simd: S);
}

/// A value of such a type proves that the processor has its instructions.
///
/// Loads and stores use the start of their slice, and panic if it is shorter than a register.
pub(crate) trait Simd: Copy {
    type Words: Copy;
    type Floats: Copy;

    const LANES: usize;
    const REGISTERS: usize;
    /// Whether [`dot`](Self::dot) takes the weights' bytes as signed. Those of the inputs always are.
    const TAKES_SIGNED_WEIGHTS: bool = false;
    /// Whether one instruction multiplies a quad and adds it up.
    const HAS_DOT_PRODUCTS: bool = false;

    fn load_words(self, words: &[u32]) -> Self::Words;
    fn splat_word(self, word: u32) -> Self::Words;
    fn and(self, one: Self::Words, other: Self::Words) -> Self::Words;
    fn or(self, one: Self::Words, other: Self::Words) -> Self::Words;
    fn xor(self, one: Self::Words, other: Self::Words) -> Self::Words;
    fn shift_left(self, words: Self::Words, bits: u32) -> Self::Words;
    fn shift_right(self, words: Self::Words, bits: u32) -> Self::Words;
    /// Takes the words as signed.
    fn to_floats(self, words: Self::Words) -> Self::Floats;

    fn load(self, floats: &[f32]) -> Self::Floats;
    fn load_halves(self, halves: &[f16]) -> Self::Floats;
    fn store(self, floats: Self::Floats, place: &mut [f32]);
    fn splat(self, float: f32) -> Self::Floats;
    fn add(self, one: Self::Floats, other: Self::Floats) -> Self::Floats;
    fn multiply(self, one: Self::Floats, other: Self::Floats) -> Self::Floats;
    /// It rounds once.
    fn multiply_add(self, one: Self::Floats, other: Self::Floats, sum: Self::Floats) -> Self::Floats;

    /// Adds to each lane of `sums` the products of its bytes in `weights` with the bytes of `inputs`. `are_small` promises
    /// that the largest weight, times the number of quads, is below 256.
    fn dot(self, sums: Self::Words, weights: &[Self::Words], inputs: &[u32], are_small: bool) -> Self::Words;

    /// The same for each of several registers of weights with each of several inputs.
    #[inline(always)]
    fn add_dots<const ACROSS: usize, const VECTORS: usize>(
        self,
        sums: &mut [[Self::Words; ACROSS]; VECTORS],
        weights: [&[Self::Words]; ACROSS],
        inputs: [&[u32]; VECTORS],
        are_small: bool,
    ) {
        take_turns_at_dots(self, sums, weights, inputs, are_small);
    }

    /// The address need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}
}

/// A dot product waits several cycles for the one before it in its sum, so the sums take turns at each quad.
#[inline(always)]
pub(super) fn take_turns_at_dots<S: Simd, const ACROSS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::Words; ACROSS]; VECTORS],
    weights: [&[S::Words]; ACROSS],
    inputs: [&[u32]; VECTORS],
    are_small: bool,
) {
    let quads_in_a_turn = if S::HAS_DOT_PRODUCTS { 1 } else { inputs[0].len() };
    for turn in 0..inputs[0].len() / quads_in_a_turn {
        let own = turn * quads_in_a_turn..(turn + 1) * quads_in_a_turn;
        for vector in 0..VECTORS {
            for register in 0..ACROSS {
                let sum = &mut sums[vector][register];
                *sum = simd.dot(*sum, &weights[register][own.clone()], &inputs[vector][own.clone()], are_small);
            }
        }
    }
}

/// Defines the operations that are one instruction each.
#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
macro_rules! instructions {
    ($($name:ident($($argument:ident: $kind:ident),*) -> $result:ident = $instruction:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::$kind),*) -> Self::$result {
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { $instruction($($argument),*) }
        }
    )*};
}

#[cfg(any(target_arch = "aarch64", target_arch = "x86_64"))]
pub(super) use instructions;
