//! What is done to each value of a vector. The compiler vectorises these loops.

use crate::inputs::ROUND;
use crate::simd::Instructions;

/// Sums are made in so many lanes on every processor, so that they round in the same way.
const LANES: usize = 16;

/// `e^x` to within two units in the last place.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    let x = x.clamp(-87.0, 88.0);
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUND);
    let power = shifted - ROUND;
    let rest = power.mul_add(-1.428_606_8e-6, power.mul_add(-0.693_145_75, x));
    let mut series = 1.0 / 5040.0f32;
    for factorial in [720.0f32, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        series = series.mul_add(rest, 1.0 / factorial);
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Folds `values` lane by lane, which lets the compiler use vectors for a sum of floats.
#[inline(always)]
pub(crate) fn fold_lanes(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for group in groups {
        for lane in 0..LANES {
            lanes[lane] = step(lanes[lane], group[lane]);
        }
    }
    for (lane, value) in lanes.iter_mut().zip(rest) {
        *lane = step(*lane, *value);
    }
    lanes
}

/// Scales each vector in `values` to a root mean square of one, and then by `weights`.
pub fn normalise(values: &mut [f32], weights: &[f32], epsilon: f32) {
    Instructions::chosen().vectorised(
        #[inline(always)]
        || {
            for vector in values.chunks_exact_mut(weights.len()) {
                let squares: f32 = fold_lanes(vector, 0.0, |sum, value| value.mul_add(value, sum)).iter().sum();
                let scale = 1.0 / (squares / weights.len() as f32 + epsilon).sqrt();
                for (value, weight) in vector.iter_mut().zip(weights) {
                    *value = *value * scale * weight;
                }
            }
        },
    );
}

/// Adds each value, times `factor`, to its sum.
pub fn add(sums: &mut [f32], values: &[f32], factor: f32) {
    Instructions::chosen().vectorised(
        #[inline(always)]
        || {
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += value * factor;
            }
        },
    );
}

/// How far a gate opens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    /// The value times its logistic function.
    Silu,
    /// GELU in its approximation by `tanh`.
    Gelu,
}

impl Activation {
    /// Each output is its gate's activation times its value.
    pub fn gate(self, gates: &[f32], values: &[f32], outputs: &mut [f32]) {
        // Half of one plus `tanh(x)` is the logistic function of `2x`.
        let (linear, cubic) = match self {
            Self::Silu => (1.0, 0.0),
            Self::Gelu => (1.595_769_2, 1.595_769_2 * 0.044_715f32),
        };
        Instructions::chosen().vectorised(
            #[inline(always)]
            || {
                for ((output, gate), value) in outputs.iter_mut().zip(gates).zip(values) {
                    let opening = (cubic * gate).mul_add(*gate, linear) * gate;
                    *output = gate / (1.0 + exp(-opening)) * value;
                }
            },
        );
    }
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
}
