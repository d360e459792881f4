//! Each set of instructions against plain arithmetic, and against the others. `swarm-local` checks the formats
//! themselves against candle's reading of them.

use fastrand::Rng;
use half::f16;
use swarm_kernels::{Activation, Format, GROUP, HeadPage, Inputs, Instructions, LINE, Pages, Query, STRIP, Strips};

const ROWS: usize = 45;
const WIDTH: usize = 512;

fn floats(random: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.f32() - 0.5).collect()
}

/// Rows as a file has them, with any bytes but for their 16-bit floats.
fn packed(format: Format, mut byte: impl FnMut() -> u8) -> Vec<u32> {
    let unit = format.row_bytes(format.unit_weights());
    let halves = match format {
        Format::Q4_0 | Format::Q5_0 | Format::Q8_0 => 0..2,
        Format::Q6K => unit - 2..unit,
        _ => 0..4,
    };
    let mut rows: Vec<u8> = (0..ROWS * format.row_bytes(WIDTH)).map(|_| byte()).collect();
    for unit in rows.chunks_exact_mut(unit) {
        for half in unit[halves.clone()].as_chunks_mut().0 {
            *half = f16::from_f32(f32::from(byte()) / 4096.0 - 0.02).to_le_bytes();
        }
    }
    let strip = STRIP * format.row_bytes(WIDTH);
    let mut words = vec![0u32; ROWS.div_ceil(STRIP) * strip / 4];
    for (rows, strip) in rows.chunks(strip).zip(bytemuck::cast_slice_mut(&mut words).chunks_mut(strip)) {
        format.pack(rows, strip);
    }
    words
}

fn product(instructions: Instructions, strips: Strips<'_>, vectors: &[f32]) -> Vec<f32> {
    let mut output = vec![0.0; vectors.len() / WIDTH * ROWS];
    let inputs = Inputs::quantise(instructions, vectors, WIDTH);
    strips.multiply(instructions, &inputs, &mut output.chunks_mut(ROWS).collect::<Vec<_>>());
    output
}

fn check_product(strips: Strips<'_>, vectors: &[f32]) {
    let all = Instructions::available();
    let portable = product(all[0], strips, vectors);
    for (vector, results) in vectors.chunks(WIDTH).zip(portable.chunks(ROWS)) {
        for (row, result) in results.iter().enumerate() {
            let mut weights = Vec::new();
            strips.read_row(row, &mut weights);
            let terms = || weights.iter().zip(vector).map(|(weight, value)| weight * value);
            let (exact, size) = (terms().sum::<f32>(), terms().map(f32::abs).sum::<f32>());
            assert!((result - exact).abs() <= size / 100.0, "{:?}: {result} for {exact}", strips.format);
        }
    }
    for instructions in all {
        let what = format!("{:?} in {}", strips.format, instructions.name());
        assert_eq!(product(instructions, strips, vectors), portable, "{what}");
        assert_eq!(product(instructions, strips, &vectors[..WIDTH]), portable[..ROWS], "{what}, alone");
    }
}

#[test]
fn every_product_is_near_the_exact_one_and_the_same_in_any_batch() {
    let mut random = Rng::with_seed(1);
    for format in Format::ALL {
        let words = packed(format, || random.u8(..));
        for count in [1, 2, 5, GROUP] {
            check_product(Strips { format, width: WIDTH, words: &words }, &floats(&mut random, count * WIDTH));
        }
    }
}

#[test]
fn the_largest_weights_and_inputs_do_not_overflow() {
    let pairs = [[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [1.0, 0.0], [0.5, 0.5001], [0.0, 0.0]];
    let vectors: Vec<f32> = pairs.iter().flat_map(|pair| pair.repeat(WIDTH / 2)).collect();
    for format in Format::ALL {
        for byte in [0, 0x7f, 0x80, 0xff] {
            check_product(Strips { format, width: WIDTH, words: &packed(format, || byte) }, &vectors);
        }
    }
}

fn pages_of<T>(cache: &[T], size: usize) -> Vec<HeadPage<'_, T>> {
    let pages = cache.as_chunks::<LINE>().0.chunks_exact(2 * size);
    pages.map(|page| HeadPage { keys: &page[..size], values: &page[size..] }).collect()
}

fn exact_attention(query: &[f32], sees: std::ops::Range<usize>, pages: &[HeadPage<'_, f32>], scale: f32) -> Vec<f32> {
    let key = |position: usize, dimension: usize| pages[position / LINE].keys[dimension][position % LINE];
    let value = |position: usize, dimension: usize| {
        pages[position / LINE].values[dimension / LINE * LINE + position % LINE][dimension % LINE]
    };
    let weight = |position| (scale * (0..query.len()).map(|at| query[at] * key(position, at)).sum::<f32>()).exp();
    let weights: Vec<f32> = sees.clone().map(weight).collect();
    let total: f32 = weights.iter().sum();
    let mixed = |at| sees.clone().zip(&weights).map(|(position, weight)| weight * value(position, at)).sum::<f32>();
    (0..query.len()).map(|at| mixed(at) / total).collect()
}

#[test]
fn attention_is_near_the_exact_one_and_the_same_in_any_batch() {
    let mut random = Rng::with_seed(2);
    for (size, count) in [(16, 1), (64, 2), (80, 3), (32, 5), (128, 13)] {
        let halves: Vec<f16> = floats(&mut random, 7 * 2 * LINE * size).into_iter().map(f16::from_f32).collect();
        let cache: Vec<f32> = halves.iter().map(|half| half.to_f32()).collect();
        let values = floats(&mut random, count * size);
        let sights: Vec<_> = (0..count).map(|_| random.usize(..40)..random.usize(41..=7 * LINE)).collect();
        let attend = |instructions, pages, count: usize| {
            let mut results = vec![0.0; count * size];
            let own = values.chunks(size).zip(results.chunks_mut(size)).zip(sights.clone());
            let mut queries: Vec<_> =
                own.map(|((values, result), sees)| Query { values, pages: &pages, sees, result }).collect();
            swarm_kernels::attend(instructions, &mut queries, 3.0);
            results
        };

        let portable = attend(Instructions::available()[0], Pages::Full(pages_of(&cache, size)), count);
        for ((query, sees), results) in values.chunks(size).zip(sights.clone()).zip(portable.chunks(size)) {
            let exact = exact_attention(query, sees, &pages_of(&cache, size), 3.0);
            assert!(results.iter().zip(exact).all(|(result, exact)| (result - exact).abs() < 1e-5), "size {size}");
        }
        for instructions in Instructions::available() {
            let name = instructions.name();
            assert_eq!(attend(instructions, Pages::Full(pages_of(&cache, size)), count), portable, "{name}");
            assert_eq!(attend(instructions, Pages::Half(pages_of(&halves, size)), count), portable, "{name}");
            assert_eq!(attend(instructions, Pages::Half(pages_of(&halves, size)), 1), portable[..size], "{name}");
        }
    }
}

#[test]
fn sequences_that_share_pages_get_the_results_that_each_gets_alone() {
    const SIZE: usize = 32;
    const KINDS_OF_PAGE: usize = 5;
    let mut random = Rng::with_seed(3);
    let cache = floats(&mut random, KINDS_OF_PAGE * 2 * LINE * SIZE);
    let kinds = pages_of(&cache, SIZE);
    for _ in 0..200 {
        // Each sequence takes over a start of the one before it, and goes on in its own way.
        let mut pages = Vec::new();
        let mut sequences = Vec::new();
        for _ in 0..random.usize(1..14) {
            pages.truncate(random.usize(..8));
            pages.extend((0..random.usize(1..4)).map(|_| kinds[random.usize(..KINDS_OF_PAGE)]));
            let end = random.usize(1..=pages.len() * LINE);
            let start = if random.bool() { 0 } else { random.usize(..end) };
            sequences.push((Pages::Full(pages.clone()), start..end));
        }
        let values = floats(&mut random, sequences.len() * SIZE);
        let in_groups_of = |count| {
            let mut results = vec![f32::NAN; values.len()];
            let own = values.chunks(SIZE).zip(results.chunks_mut(SIZE)).zip(&sequences);
            let mut queries: Vec<_> = own
                .map(|((values, result), (pages, sees))| Query { values, pages, sees: sees.clone(), result })
                .collect();
            queries.chunks_mut(count).for_each(|group| swarm_kernels::attend(Instructions::chosen(), group, 3.0));
            results
        };
        assert_eq!(in_groups_of(sequences.len()), in_groups_of(1));
    }
}

#[test]
fn the_activations_match_their_definitions() {
    let gates: Vec<f32> = (-200..200).map(|step| step as f32 / 10.0).collect();
    let silu = |x: f32| x / (1.0 + (-x).exp());
    let gelu = |x: f32| x / 2.0 * (1.0 + ((2.0 / std::f32::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3))).tanh());
    for (activation, exact) in [(Activation::Silu, silu as fn(f32) -> f32), (Activation::Gelu, gelu)] {
        let mut outputs = vec![0.0; gates.len()];
        activation.gate(&gates, &vec![2.0; gates.len()], &mut outputs);
        assert!(gates.iter().zip(outputs).all(|(gate, output)| (output - 2.0 * exact(*gate)).abs() < 1e-5));
    }
}

/// Under emulation, which has them all, this shows that the tests above have run each.
#[test]
#[cfg(target_arch = "aarch64")]
#[ignore = "needs a processor with i8mm, such as that of .ci/arm"]
fn every_set_of_arm_is_there() {
    let names: Vec<_> = Instructions::available().into_iter().map(Instructions::name).collect();
    assert_eq!(names, ["portable", "neon", "neon-dot", "neon-i8mm"]);
}
