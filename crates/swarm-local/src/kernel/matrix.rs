//! Multiplies vectors by matrices of weights.

use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Result, Tensor};
use swarm_kernels::{GROUP, Inputs, Instructions, add};

use super::packed::Packed;
use super::threads::in_parallel;

/// The weights of one job. They stay in a core's own cache while one group of vectors after another passes them.
const BYTES_OF_A_JOB: usize = 128 << 10;

/// One row for each output.
pub(crate) enum Matrix {
    /// Unquantised, or in a format for which we have no kernel.
    Candle(QMatMul),
    Packed(Packed),
}

impl Matrix {
    /// Makes it faster to read. If there is no memory for that, it stays as it is.
    pub fn settle(&mut self) {
        if let Self::Packed(matrix) = self {
            drop(matrix.settle());
        }
    }

    pub fn packed(&self) -> Option<&Packed> {
        if let Self::Packed(matrix) = self { Some(matrix) } else { None }
    }

    /// Multiplies each of the `count` vectors in `input` by the matrix.
    pub fn apply(&self, input: &[f32], count: usize) -> Result<Vec<f32>> {
        match self {
            Self::Candle(matrix) => {
                let input = Tensor::from_slice(input, (count, input.len() / count), &Device::Cpu)?;
                matrix.forward(&input)?.flatten_all()?.to_vec1()
            }
            Self::Packed(matrix) => Ok(multiply(&[matrix], input, count)),
        }
    }

    /// The given rows, one after another.
    pub fn rows(&self, rows: &[u32]) -> Result<Vec<f32>> {
        match self {
            Self::Candle(matrix) => matrix.embedding(&Tensor::new(rows, &Device::Cpu)?)?.flatten_all()?.to_vec1(),
            Self::Packed(matrix) => {
                let mut values = Vec::new();
                rows.iter().for_each(|row| matrix.strips().read_row(*row as usize, &mut values));
                Ok(values)
            }
        }
    }
}

/// A matrix, and the bias that some models add to its product.
pub(crate) struct Linear(pub Matrix, pub Option<Vec<f32>>);

impl Linear {
    pub fn apply(&self, input: &[f32], count: usize) -> Result<Vec<f32>> {
        let mut output = self.0.apply(input, count)?;
        self.add_bias(&mut output, count, 0);
        Ok(output)
    }

    /// Within each of the `count` vectors of `output`, its own values start at `first`.
    fn add_bias(&self, output: &mut [f32], count: usize, first: usize) {
        if let Some(bias) = &self.1 {
            output.chunks_exact_mut(output.len() / count).for_each(|vector| add(&mut vector[first..], bias, 1.0));
        }
    }
}

/// Applies several to the same vectors. Each vector's outputs lie together, as if they were those of one matrix.
pub(crate) fn apply_all(linears: &[Linear], input: &[f32], count: usize) -> Result<Vec<f32>> {
    let Some(matrices) = linears.iter().map(|linear| linear.0.packed()).collect::<Option<Vec<_>>>() else {
        let outputs = linears.iter().map(|linear| linear.apply(input, count)).collect::<Result<Vec<_>>>()?;
        let of_vector = |vector| outputs.iter().filter_map(move |all| all.chunks(all.len() / count).nth(vector));
        return Ok((0..count).flat_map(of_vector).collect::<Vec<_>>().concat());
    };
    let mut output = multiply(&matrices, input, count);
    let mut first = 0;
    for (linear, matrix) in linears.iter().zip(matrices) {
        linear.add_bias(&mut output, count, first);
        first += matrix.rows;
    }
    Ok(output)
}

fn multiply(matrices: &[&Packed], input: &[f32], count: usize) -> Vec<f32> {
    let instructions = Instructions::chosen();
    let width = input.len() / count;
    let vectors_in_a_group = count.div_ceil(count.div_ceil(GROUP));
    let mut groups: Vec<_> = input.chunks(vectors_in_a_group * width).map(|group| (group, Inputs::default())).collect();
    in_parallel(groups.iter_mut(), |(vectors, inputs)| *inputs = Inputs::quantise(instructions, vectors, width));

    let length = matrices.iter().map(|matrix| matrix.rows).sum();
    let mut output = vec![0.0; count * length];
    let mut unassigned: Vec<&mut [f32]> = output.chunks_exact_mut(length).collect();
    let jobs = matrices.iter().flat_map(|matrix| matrix.pieces(BYTES_OF_A_JOB)).map(|(strips, rows)| {
        let outputs: Vec<_> = unassigned.iter_mut().filter_map(|rest| rest.split_off_mut(..rows)).collect();
        (strips, outputs)
    });
    in_parallel(jobs, |(strips, mut outputs)| {
        for ((_, inputs), outputs) in groups.iter().zip(outputs.chunks_mut(vectors_in_a_group)) {
            strips.multiply(instructions, inputs, outputs);
        }
    });
    output
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::{GgmlDType, QTensor};

    use super::*;
    use crate::kernel::format_of;

    #[test]
    fn each_format_is_read_as_candle_reads_it_and_multiplied_alike_in_any_batch() {
        use GgmlDType::*;
        let mut random = fastrand::Rng::with_seed(1);
        let mut values = |count| (0..count).map(|_| random.f32() - 0.4).collect::<Vec<_>>();
        let (rows, width) = (493, 512);
        let tensor = Tensor::from_vec(values(rows * width), (rows, width), &Device::Cpu).unwrap();
        let bias = values(rows);
        let close = |ours: &[f32], theirs: &[f32], by: f32| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < by)
        };
        for kind in [Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4K, Q5K, Q6K] {
            let quantised = QTensor::quantize(&tensor, kind).unwrap();
            let bytes = quantised.data().unwrap();
            let exact = || Matrix::Candle(QMatMul::Tensor(quantised.dequantize(&Device::Cpu).unwrap()));
            let packed = || {
                let mut unread = &bytes[..];
                let next_rows = |count| Ok(unread.split_off(..count * bytes.len() / rows).unwrap().into());
                Matrix::Packed(Packed::read(format_of(kind).unwrap(), (rows, width), next_rows).unwrap())
            };
            let all: Vec<u32> = (0..rows as u32).rev().collect();
            assert!(close(&packed().rows(&all).unwrap(), &exact().rows(&all).unwrap(), 1e-6), "{kind:?}");

            let ours = [Linear(packed(), None), Linear(packed(), Some(bias.clone()))];
            let theirs = [Linear(exact(), None), Linear(exact(), Some(bias.clone()))];
            for count in [2, 33, 70] {
                let input = values(count * width);
                let got = apply_all(&ours, &input, count).unwrap();
                assert!(close(&got, &apply_all(&theirs, &input, count).unwrap(), 0.1), "{kind:?}, {count} vectors");
                assert_eq!(got[..2 * rows], apply_all(&ours, &input[..width], 1).unwrap(), "{kind:?} among others");
            }
        }
    }
}
