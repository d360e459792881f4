//! Arithmetic on rows of numbers, in forms that the compiler turns into vector instructions.

pub(crate) fn dot(one: &[f32], other: &[f32]) -> f32 {
    let (ones, one_rest) = one.as_chunks::<16>();
    let (others, other_rest) = other.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for (one, other) in ones.iter().zip(others) {
        lanes = std::array::from_fn(|lane| lanes[lane] + one[lane] * other[lane]);
    }
    lanes.iter().sum::<f32>() + one_rest.iter().zip(other_rest).map(|(one, other)| one * other).sum::<f32>()
}

pub(crate) fn add_scaled(sum: &mut [f32], scale: f32, row: &[f32]) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += scale * value);
}

/// Makes the numbers add up to 1, and gives what they added up to.
pub(crate) fn normalise(numbers: &mut [f32]) -> f32 {
    let sum = numbers.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    numbers.iter_mut().for_each(|number| *number /= sum);
    sum
}

/// Turns scores into probabilities.
pub(crate) fn softmax(scores: &mut [f32]) {
    // What is smaller than this makes no difference, and slows the processor down.
    const LOWEST: f32 = -40.0;
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - best).max(LOWEST).exp());
    normalise(scores);
}
