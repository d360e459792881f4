//! The arithmetic of the network, on vector instructions and all cores.
//!
//! A row's result never depends on which other rows share its batch, so a seed gives the same
//! reply however calls happen to be grouped.

mod attention;
mod blocks;
#[cfg(target_arch = "x86_64")]
mod q8_x86;

use std::borrow::Cow;

use candle_core::quantized::{GgmlDType, QMatMul, QStorage, QTensor};
use candle_core::{Device, Module, Result, Tensor};

pub(crate) use self::attention::{HeadPage, PAGE, Queries, attend};
pub(crate) use self::blocks::in_parallel;
use self::blocks::{BLOCK, BLOCK_BYTES};

/// The loops work on this many values at a time, so a head's size must be a multiple of it.
pub(crate) const LANES: usize = 16;

/// A matrix of weights, one row for each output.
pub(crate) enum Matrix {
    Candle(QMatMul),
    /// Candle's quantised x86 kernels are fast only with VNNI, and only at widths that the small models lack.
    #[cfg(target_arch = "x86_64")]
    Packed(q8_x86::Packed),
}

impl Matrix {
    /// A matrix from q8_0 blocks, which `read` delivers in order.
    pub fn q8(rows: usize, width: usize, mut read: impl FnMut(&mut [u8]) -> std::io::Result<()>) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(packed) = q8_x86::Packed::read(rows, width, &mut read)? {
            return Ok(Self::Packed(packed));
        }
        let mut blocks = vec![0; rows * width / BLOCK * BLOCK_BYTES];
        read(&mut blocks)?;
        let storage = QStorage::from_data(Cow::Borrowed(&blocks), &Device::Cpu, GgmlDType::Q8_0)?;
        Ok(Self::Candle(QMatMul::from_qtensor(QTensor::new(storage, (rows, width))?)?))
    }

    /// Its bytes in this processor's own layout, which can be used straight from a file.
    pub fn packed_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Candle(_) => None,
            #[cfg(target_arch = "x86_64")]
            Self::Packed(matrix) => matrix.bytes(),
        }
    }

    /// A matrix from a mapping of such bytes.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86 has a layout of its own"))]
    pub fn mapped(rows: usize, width: usize, bytes: memmap2::Mmap) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(packed) = q8_x86::Packed::mapped(rows, width, bytes) {
            return Ok(Self::Packed(packed));
        }
        candle_core::bail!("it was quantised for another kind of processor")
    }

    /// Moves a mapped matrix from its file's small pages into large ones, which are faster to read. If there is no
    /// memory for that, it stays.
    pub fn settle(&mut self) {
        #[cfg(target_arch = "x86_64")]
        if let Self::Packed(matrix) = self {
            drop(matrix.settle());
        }
    }

    /// Multiplies each of the `count` vectors in `input` by the matrix.
    pub fn apply(&self, input: &[f32], count: usize) -> Result<Vec<f32>> {
        match self {
            Self::Candle(matrix) => {
                let input = Tensor::from_slice(input, (count, input.len() / count), &Device::Cpu)?;
                matrix.forward(&input)?.flatten_all()?.to_vec1()
            }
            #[cfg(target_arch = "x86_64")]
            Self::Packed(matrix) => Ok(matrix.apply(input)),
        }
    }

    /// The given rows, one after another.
    pub fn rows(&self, rows: &[u32]) -> Result<Vec<f32>> {
        match self {
            Self::Candle(matrix) => matrix.embedding(&Tensor::new(rows, &Device::Cpu)?)?.flatten_all()?.to_vec1(),
            #[cfg(target_arch = "x86_64")]
            Self::Packed(matrix) => Ok(rows.iter().flat_map(|&row| matrix.row(row as usize)).collect()),
        }
    }
}

/// A matrix, and the bias that some models add to its product.
pub(crate) struct Linear(pub Matrix, pub Option<Vec<f32>>);

impl Linear {
    pub fn apply(&self, input: &[f32], count: usize) -> Result<Vec<f32>> {
        let mut output = self.0.apply(input, count)?;
        if let Some(bias) = &self.1 {
            output.chunks_exact_mut(bias.len()).for_each(|row| add(row, bias));
        }
        Ok(output)
    }
}

/// Runs `work`, which must be marked `#[inline(always)]`, compiled for the best instructions here.
#[inline(always)]
#[cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "instructions are chosen at run time"))]
fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(instructions) = *q8_x86::BEST {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx512f")]
        fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        let run = if instructions == q8_x86::Instructions::Avx512 { with_avx512 } else { with_avx2 };
        // SAFETY: the processor has these features.
        return unsafe { run(work) };
    }
    work()
}

/// `e^x` to within two units in the last place, in a form that the compiler can vectorise.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-87.0, 88.0);
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUND);
    let power = shifted - ROUND;
    let rest = power.mul_add(-1.428_606_8e-6, power.mul_add(-0.693_145_75, x));
    let series =
        [720.0f32, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0].iter().fold(1.0 / 5040.0f32, |sum, n| sum.mul_add(rest, 1.0 / n));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Folds `values` lane by lane, which lets the compiler use vectors for a sum of floats.
#[inline(always)]
fn fold_lanes(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for group in groups {
        lanes = std::array::from_fn(|lane| step(lanes[lane], group[lane]));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = step(*lane, value));
    lanes
}

/// Scales each vector in `values` to a root mean square of one, and then by `weights`.
pub(crate) fn normalise(values: &mut [f32], weights: &[f32], epsilon: f32) {
    vectorised(
        #[inline(always)]
        || {
            for vector in values.chunks_exact_mut(weights.len()) {
                let squares: f32 = fold_lanes(vector, 0.0, |sum, value| value.mul_add(value, sum)).iter().sum();
                let scale = 1.0 / (squares / weights.len() as f32 + epsilon).sqrt();
                vector.iter_mut().zip(weights).for_each(|(value, weight)| *value = *value * scale * weight);
            }
        },
    );
}

/// The gated activation: `gates` becomes `silu(gates) * values`.
pub(crate) fn gate(gates: &mut [f32], values: &[f32]) {
    const JOB: usize = 16 * 1024;
    in_parallel(gates.chunks_mut(JOB).zip(values.chunks(JOB)), |(gates, values)| {
        vectorised(
            #[inline(always)]
            || gates.iter_mut().zip(values).for_each(|(gate, value)| *gate = *gate / (1.0 + exp(-*gate)) * value),
        );
    });
}

pub(crate) fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in -8000..8000 {
            let x = step as f32 / 100.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 3e-7, "at {x}");
        }
    }

    #[test]
    fn the_quantised_product_matches_the_exact_one_at_every_batch_size() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut values = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
        let rows = 45;
        let width = 96;
        let tensor = Tensor::from_vec(values(rows * width), (rows, width), &Device::Cpu).unwrap();
        let quantised = QTensor::quantize(&tensor, GgmlDType::Q8_0).unwrap();
        let exact = Matrix::Candle(QMatMul::Tensor(quantised.dequantize(&Device::Cpu).unwrap()));
        let bytes = quantised.data().unwrap();
        let mut unread = &bytes[..];
        let matrix = Matrix::q8(rows, width, |buffer| std::io::Read::read_exact(&mut unread, buffer)).unwrap();

        assert_eq!(matrix.rows(&[44, 3]).unwrap(), exact.rows(&[44, 3]).unwrap());
        for count in 1..=19 {
            let input = values(count * width);
            let got = matrix.apply(&input, count).unwrap();
            let wanted = exact.apply(&input, count).unwrap();
            assert_eq!(got.len(), wanted.len());
            assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 0.02), "{count} vectors");
            assert_eq!(got[..rows], matrix.apply(&input[..width], 1).unwrap(), "neighbours changed a result");
        }
    }
}
