//! The operations in AVX2 and in AVX-512, each with and without the dot products of VNNI.
//!
//! Every `unsafe` here rests on two facts. A [`Set`] is made only once its instructions are found, and the other types
//! only by a `Set`. And each load or store first takes a slice of a register's length.

#![expect(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "see above")]

use std::arch::x86_64::*;

use half::f16;

use super::operations::{Kernel, Simd, instructions};

#[derive(Clone, Copy)]
pub(super) struct Set {
    is_wide: bool,
    has_vnni: bool,
}

impl Set {
    pub fn available() -> Vec<Self> {
        let avx2 =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
        let avx512 = avx2 && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw");
        let sets = [
            (avx2, Self { is_wide: false, has_vnni: false }),
            (avx2 && is_x86_feature_detected!("avxvnni"), Self { is_wide: false, has_vnni: true }),
            (avx512, Self { is_wide: true, has_vnni: false }),
            (avx512 && is_x86_feature_detected!("avx512vnni"), Self { is_wide: true, has_vnni: true }),
        ];
        sets.into_iter().filter_map(|(is_there, set)| is_there.then_some(set)).collect()
    }

    pub fn name(self) -> &'static str {
        match (self.is_wide, self.has_vnni) {
            (false, false) => "avx2",
            (false, true) => "avx2-vnni",
            (true, false) => "avx512",
            (true, true) => "avx512-vnni",
        }
    }

    pub fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn with_avx2(kernel: impl Kernel) {
            kernel.run(Avx2::<false>);
        }
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        fn with_avx2_vnni(kernel: impl Kernel) {
            kernel.run(Avx2::<true>);
        }
        #[target_feature(enable = "avx512f,avx512bw")]
        fn with_avx512(kernel: impl Kernel) {
            kernel.run(Avx512::<false>);
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
        fn with_avx512_vnni(kernel: impl Kernel) {
            kernel.run(Avx512::<true>);
        }
        match (self.is_wide, self.has_vnni) {
            (false, false) => unsafe { with_avx2(kernel) },
            (false, true) => unsafe { with_avx2_vnni(kernel) },
            (true, false) => unsafe { with_avx512(kernel) },
            (true, true) => unsafe { with_avx512_vnni(kernel) },
        }
    }
}

#[derive(Clone, Copy)]
struct Avx2<const HAS_VNNI: bool>;

#[derive(Clone, Copy)]
struct Avx512<const HAS_VNNI: bool>;

impl<const HAS_VNNI: bool> Simd for Avx2<HAS_VNNI> {
    type Words = __m256i;
    type Floats = __m256;

    const LANES: usize = 8;
    const REGISTERS: usize = 16;
    const HAS_DOT_PRODUCTS: bool = HAS_VNNI;

    instructions! {
        and(one: Words, other: Words) -> Words = _mm256_and_si256;
        or(one: Words, other: Words) -> Words = _mm256_or_si256;
        xor(one: Words, other: Words) -> Words = _mm256_xor_si256;
        to_floats(words: Words) -> Floats = _mm256_cvtepi32_ps;
        add(one: Floats, other: Floats) -> Floats = _mm256_add_ps;
        multiply(one: Floats, other: Floats) -> Floats = _mm256_mul_ps;
        multiply_add(one: Floats, other: Floats, sum: Floats) -> Floats = _mm256_fmadd_ps;
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> __m256i {
        unsafe { _mm256_loadu_si256(words[..8].as_ptr().cast()) }
    }

    #[inline(always)]
    fn splat_word(self, word: u32) -> __m256i {
        unsafe { _mm256_set1_epi32(word.cast_signed()) }
    }

    #[inline(always)]
    fn shift_left(self, words: __m256i, bits: u32) -> __m256i {
        unsafe { _mm256_sllv_epi32(words, self.splat_word(bits)) }
    }

    #[inline(always)]
    fn shift_right(self, words: __m256i, bits: u32) -> __m256i {
        unsafe { _mm256_srlv_epi32(words, self.splat_word(bits)) }
    }

    #[inline(always)]
    fn load(self, floats: &[f32]) -> __m256 {
        unsafe { _mm256_loadu_ps(floats[..8].as_ptr()) }
    }

    #[inline(always)]
    fn load_halves(self, halves: &[f16]) -> __m256 {
        unsafe { _mm256_cvtph_ps(_mm_loadu_si128(halves[..8].as_ptr().cast())) }
    }

    #[inline(always)]
    fn store(self, floats: __m256, place: &mut [f32]) {
        unsafe { _mm256_storeu_ps(place[..8].as_mut_ptr(), floats) }
    }

    #[inline(always)]
    fn splat(self, float: f32) -> __m256 {
        unsafe { _mm256_set1_ps(float) }
    }

    #[inline(always)]
    fn dot(self, mut sums: __m256i, weights: &[__m256i], inputs: &[u32], are_small: bool) -> __m256i {
        unsafe {
            let ones = _mm256_set1_epi16(1);
            let mut narrow_sums = _mm256_setzero_si256();
            for (weights, input) in weights.iter().zip(inputs) {
                let input = self.splat_word(*input);
                if HAS_VNNI {
                    sums = _mm256_dpbusd_avx_epi32(sums, *weights, input);
                } else if are_small {
                    narrow_sums = _mm256_add_epi16(narrow_sums, _mm256_maddubs_epi16(*weights, input));
                } else {
                    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(*weights, input), ones));
                }
            }
            if are_small && !HAS_VNNI { _mm256_add_epi32(sums, _mm256_madd_epi16(narrow_sums, ones)) } else { sums }
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

impl<const HAS_VNNI: bool> Simd for Avx512<HAS_VNNI> {
    type Words = __m512i;
    type Floats = __m512;

    const LANES: usize = 16;
    const REGISTERS: usize = 32;
    const HAS_DOT_PRODUCTS: bool = HAS_VNNI;

    instructions! {
        and(one: Words, other: Words) -> Words = _mm512_and_si512;
        or(one: Words, other: Words) -> Words = _mm512_or_si512;
        xor(one: Words, other: Words) -> Words = _mm512_xor_si512;
        to_floats(words: Words) -> Floats = _mm512_cvtepi32_ps;
        add(one: Floats, other: Floats) -> Floats = _mm512_add_ps;
        multiply(one: Floats, other: Floats) -> Floats = _mm512_mul_ps;
        multiply_add(one: Floats, other: Floats, sum: Floats) -> Floats = _mm512_fmadd_ps;
    }

    #[inline(always)]
    fn load_words(self, words: &[u32]) -> __m512i {
        unsafe { _mm512_loadu_si512(words[..16].as_ptr().cast()) }
    }

    #[inline(always)]
    fn splat_word(self, word: u32) -> __m512i {
        unsafe { _mm512_set1_epi32(word.cast_signed()) }
    }

    #[inline(always)]
    fn shift_left(self, words: __m512i, bits: u32) -> __m512i {
        unsafe { _mm512_sllv_epi32(words, self.splat_word(bits)) }
    }

    #[inline(always)]
    fn shift_right(self, words: __m512i, bits: u32) -> __m512i {
        unsafe { _mm512_srlv_epi32(words, self.splat_word(bits)) }
    }

    #[inline(always)]
    fn load(self, floats: &[f32]) -> __m512 {
        unsafe { _mm512_loadu_ps(floats[..16].as_ptr()) }
    }

    #[inline(always)]
    fn load_halves(self, halves: &[f16]) -> __m512 {
        unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(halves[..16].as_ptr().cast())) }
    }

    #[inline(always)]
    fn store(self, floats: __m512, place: &mut [f32]) {
        unsafe { _mm512_storeu_ps(place[..16].as_mut_ptr(), floats) }
    }

    #[inline(always)]
    fn splat(self, float: f32) -> __m512 {
        unsafe { _mm512_set1_ps(float) }
    }

    #[inline(always)]
    fn dot(self, mut sums: __m512i, weights: &[__m512i], inputs: &[u32], are_small: bool) -> __m512i {
        unsafe {
            let ones = _mm512_set1_epi16(1);
            let mut narrow_sums = _mm512_setzero_si512();
            for (weights, input) in weights.iter().zip(inputs) {
                let input = self.splat_word(*input);
                if HAS_VNNI {
                    sums = _mm512_dpbusd_epi32(sums, *weights, input);
                } else if are_small {
                    narrow_sums = _mm512_add_epi16(narrow_sums, _mm512_maddubs_epi16(*weights, input));
                } else {
                    sums = _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_maddubs_epi16(*weights, input), ones));
                }
            }
            if are_small && !HAS_VNNI { _mm512_add_epi32(sums, _mm512_madd_epi16(narrow_sums, ones)) } else { sums }
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}
