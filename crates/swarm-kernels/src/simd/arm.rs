//! The operations in NEON: alone, with its dot products, and with the small matrix products of i8mm.
//!
//! Every `unsafe` here rests on two facts. A [`Set`] is made only once its instructions are found, and a [`Neon`] only
//! by a `Set`. And each load or store first takes a slice of a register's length.

#![expect(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "see above")]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use half::f16;

use super::operations::{Kernel, Simd, instructions, take_turns_at_dots};

#[derive(Clone, Copy)]
pub(super) struct Set {
    has_dot: bool,
    has_i8mm: bool,
}

impl Set {
    pub fn available() -> Vec<Self> {
        let dot = is_aarch64_feature_detected!("dotprod");
        let sets = [
            (is_aarch64_feature_detected!("neon"), Self { has_dot: false, has_i8mm: false }),
            (dot, Self { has_dot: true, has_i8mm: false }),
            (dot && is_aarch64_feature_detected!("i8mm"), Self { has_dot: true, has_i8mm: true }),
        ];
        sets.into_iter().filter_map(|(is_there, set)| is_there.then_some(set)).collect()
    }

    pub fn name(self) -> &'static str {
        match (self.has_dot, self.has_i8mm) {
            (false, _) => "neon",
            (true, false) => "neon-dot",
            (true, true) => "neon-i8mm",
        }
    }

    pub fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "neon,dotprod")]
        fn with_dot(kernel: impl Kernel) {
            kernel.run(Neon::<true, false>);
        }
        #[target_feature(enable = "neon,dotprod,i8mm")]
        fn with_i8mm(kernel: impl Kernel) {
            kernel.run(Neon::<true, true>);
        }
        match (self.has_dot, self.has_i8mm) {
            (false, _) => kernel.run(Neon::<false, false>),
            (true, false) => unsafe { with_dot(kernel) },
            (true, true) => unsafe { with_i8mm(kernel) },
        }
    }
}

// Stable Rust has no functions for these two instructions.

#[inline]
#[target_feature(enable = "neon,dotprod")]
fn add_quads(mut sums: uint32x4_t, weights: uint32x4_t, inputs: uint32x4_t) -> uint32x4_t {
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {weights:v}.16b, {inputs:v}.16b",
            sums = inout(vreg) sums,
            weights = in(vreg) weights,
            inputs = in(vreg) inputs,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// Each register has two rows of eight bytes. The sums are those of each row of weights with each row of inputs.
#[inline]
#[target_feature(enable = "neon,i8mm")]
fn add_matrix_product(mut sums: uint32x4_t, weights: uint32x4_t, inputs: uint32x4_t) -> uint32x4_t {
    unsafe {
        asm!(
            "smmla {sums:v}.4s, {weights:v}.16b, {inputs:v}.16b",
            sums = inout(vreg) sums,
            weights = in(vreg) weights,
            inputs = in(vreg) inputs,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// The sums and the weights have a row in each lane, and are regrouped for the instruction.
#[inline]
#[target_feature(enable = "neon,i8mm")]
fn add_dots_of_pair([one, other]: [uint32x4_t; 2], weights: &[uint32x4_t], inputs: [&[u32]; 2]) -> [uint32x4_t; 2] {
    let (mut first_rows, mut last_rows) = (vzip1q_u32(one, other), vzip2q_u32(one, other));
    let inputs = inputs[0].as_chunks::<2>().0.iter().zip(inputs[1].as_chunks::<2>().0);
    for ([early, late], (one, other)) in weights.as_chunks().0.iter().zip(inputs) {
        let inputs = unsafe { vcombine_u32(vld1_u32(one.as_ptr()), vld1_u32(other.as_ptr())) };
        first_rows = add_matrix_product(first_rows, vzip1q_u32(*early, *late), inputs);
        last_rows = add_matrix_product(last_rows, vzip2q_u32(*early, *late), inputs);
    }
    [vuzp1q_u32(first_rows, last_rows), vuzp2q_u32(first_rows, last_rows)]
}

#[inline]
#[target_feature(enable = "neon")]
fn add_quads_slowly(sums: uint32x4_t, weights: uint32x4_t, inputs: uint32x4_t) -> uint32x4_t {
    let (weights, inputs) = (vreinterpretq_s8_u32(weights), vreinterpretq_s8_u32(inputs));
    let low = vpaddlq_s16(vmull_s8(vget_low_s8(weights), vget_low_s8(inputs)));
    let high = vpaddlq_s16(vmull_high_s8(weights, inputs));
    vaddq_u32(sums, vreinterpretq_u32_s32(vpaddq_s32(low, high)))
}

#[derive(Clone, Copy)]
struct Neon<const HAS_DOT: bool, const HAS_I8MM: bool>;

impl<const HAS_DOT: bool, const HAS_I8MM: bool> Simd for Neon<HAS_DOT, HAS_I8MM> {
    type Words = uint32x4_t;
    type Floats = float32x4_t;

    const LANES: usize = 4;
    const REGISTERS: usize = 32;
    const TAKES_SIGNED_WEIGHTS: bool = true;
    const HAS_DOT_PRODUCTS: bool = HAS_DOT;

    instructions! {
        and(one: Words, other: Words) -> Words = vandq_u32;
        or(one: Words, other: Words) -> Words = vorrq_u32;
        xor(one: Words, other: Words) -> Words = veorq_u32;
        add(one: Floats, other: Floats) -> Floats = vaddq_f32;
        multiply(one: Floats, other: Floats) -> Floats = vmulq_f32;
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> uint32x4_t {
        unsafe { vld1q_u32(words[..4].as_ptr()) }
    }

    #[inline(always)]
    fn splat_word(self, word: u32) -> uint32x4_t {
        unsafe { vdupq_n_u32(word) }
    }

    #[inline(always)]
    fn shift_left(self, words: uint32x4_t, bits: u32) -> uint32x4_t {
        unsafe { vshlq_u32(words, vdupq_n_s32(bits.cast_signed())) }
    }

    #[inline(always)]
    fn shift_right(self, words: uint32x4_t, bits: u32) -> uint32x4_t {
        unsafe { vshlq_u32(words, vdupq_n_s32(-bits.cast_signed())) }
    }

    #[inline(always)]
    fn to_floats(self, words: uint32x4_t) -> float32x4_t {
        unsafe { vcvtq_f32_s32(vreinterpretq_s32_u32(words)) }
    }

    #[inline(always)]
    fn load(self, floats: &[f32]) -> float32x4_t {
        unsafe { vld1q_f32(floats[..4].as_ptr()) }
    }

    #[inline(always)]
    fn load_halves(self, halves: &[f16]) -> float32x4_t {
        let floats;
        unsafe {
            asm!(
                "fcvtl {floats:v}.4s, {halves:v}.4h",
                floats = lateout(vreg) floats,
                halves = in(vreg) vld1_u16(halves[..4].as_ptr().cast()),
                options(pure, nomem, nostack),
            );
        }
        floats
    }

    #[inline(always)]
    fn store(self, floats: float32x4_t, place: &mut [f32]) {
        unsafe { vst1q_f32(place[..4].as_mut_ptr(), floats) }
    }

    #[inline(always)]
    fn splat(self, float: f32) -> float32x4_t {
        unsafe { vdupq_n_f32(float) }
    }

    #[inline(always)]
    fn multiply_add(self, one: float32x4_t, other: float32x4_t, sum: float32x4_t) -> float32x4_t {
        unsafe { vfmaq_f32(sum, one, other) }
    }

    #[inline(always)]
    fn dot(self, mut sums: uint32x4_t, weights: &[uint32x4_t], inputs: &[u32], _: bool) -> uint32x4_t {
        for (weights, input) in weights.iter().zip(inputs) {
            let input = self.splat_word(*input);
            sums = match HAS_DOT {
                true => unsafe { add_quads(sums, *weights, input) },
                false => unsafe { add_quads_slowly(sums, *weights, input) },
            };
        }
        sums
    }

    #[inline(always)]
    fn add_dots<const ACROSS: usize, const VECTORS: usize>(
        self,
        sums: &mut [[uint32x4_t; ACROSS]; VECTORS],
        weights: [&[uint32x4_t]; ACROSS],
        inputs: [&[u32]; VECTORS],
        are_small: bool,
    ) {
        if !HAS_I8MM || !VECTORS.is_multiple_of(2) {
            return take_turns_at_dots(self, sums, weights, inputs, are_small);
        }
        for ([one, other], inputs) in sums.as_chunks_mut().0.iter_mut().zip(inputs.as_chunks().0) {
            for (register, weights) in weights.into_iter().enumerate() {
                let pair = [one[register], other[register]];
                [one[register], other[register]] = unsafe { add_dots_of_pair(pair, weights, *inputs) };
            }
        }
    }
}
