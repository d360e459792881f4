//! Rotary position embedding, which turns each pair of a head's values by an angle that grows with the position.

use std::f32::consts::TAU;

use swarm_models::Fault;

use crate::config::{Config, Rope};
use crate::weights::Weights;

pub(crate) struct Rotation {
    /// The angle by which each pair turns from one position to the next.
    frequencies: Vec<f32>,
    /// What the turned values are multiplied by.
    magnitude: f32,
    /// Whether the values that turn together are neighbours, and not half of the turned ones apart.
    turns_neighbours: bool,
    head_size: usize,
}

/// The sine and the cosine for each pair, at one position.
pub(crate) struct Turns(Vec<(f32, f32)>);

impl Rotation {
    /// That of the layers with a window, or that of the others.
    pub fn load(config: &Config, has_window: bool, weights: &Weights) -> Result<Self, Fault> {
        let rope = config.rope(has_window);
        let size = config.turned_size();
        let plain = |pair: usize| 1.0 / rope.theta().powf((2 * pair) as f32 / size as f32);
        let mut frequencies: Vec<_> = (0..size / 2).map(|pair| scaled(rope, pair, plain(pair))).collect();
        // A GGUF file holds Llama 3's scaling and Phi's as a divisor for each frequency.
        for name in ["rope_freqs.weight", "rope_factors_short.weight"] {
            let divisors = weights.optional(name, frequencies.len())?.unwrap_or_default();
            frequencies.iter_mut().zip(divisors).for_each(|(frequency, divisor)| *frequency /= divisor);
        }
        Ok(Self {
            frequencies,
            magnitude: magnitude(config, rope),
            turns_neighbours: config.is_converted && config.family.gguf_turns_neighbours,
            head_size: config.head_size(),
        })
    }

    pub fn turns_at(&self, position: usize) -> Turns {
        let angles = self.frequencies.iter().map(|frequency| (position as f32 * frequency).sin_cos());
        Turns(angles.map(|(sin, cos)| (sin * self.magnitude, cos * self.magnitude)).collect())
    }

    pub fn apply(&self, heads: &mut [f32], Turns(turns): &Turns) {
        let turn = |first: &mut f32, second: &mut f32, (sin, cos): &(f32, f32)| {
            (*first, *second) = (*first * cos - *second * sin, *second * cos + *first * sin);
        };
        for head in heads.chunks_exact_mut(self.head_size) {
            if self.turns_neighbours {
                let pairs = head.as_chunks_mut().0.iter_mut();
                pairs.zip(turns).for_each(|([first, second], by)| turn(first, second, by));
            } else {
                let (firsts, seconds) = head.split_at_mut(turns.len());
                firsts.iter_mut().zip(seconds).zip(turns).for_each(|((first, second), by)| turn(first, second, by));
            }
        }
    }
}

fn scaled(rope: Rope<'_>, pair: usize, frequency: f32) -> f32 {
    let number = |key| rope.number(key).unwrap_or(1.0);
    match rope.scaling() {
        "linear" => frequency / number("factor"),
        // Slow turns are stretched, fast ones are kept, and those between are blended.
        "llama3" => {
            let (low, high) = (number("low_freq_factor"), number("high_freq_factor"));
            let turns_in_window = number("original_max_position_embeddings") * frequency / TAU;
            let kept = ((turns_in_window - low) / (high - low)).clamp(0.0, 1.0);
            frequency * (kept + (1.0 - kept) / number("factor"))
        }
        "longrope" => frequency / rope.settings["short_factor"][pair].as_f64().unwrap_or(1.0) as f32,
        _ => frequency,
    }
}

fn magnitude(config: &Config, rope: Rope<'_>) -> f32 {
    if rope.scaling() != "longrope" {
        return 1.0;
    }
    let first_length = config.window() as f32;
    let stretch = rope.number("factor").unwrap_or(config.max_position_embeddings as f32 / first_length);
    rope.number("attention_factor").unwrap_or((1.0 + stretch.max(1.0).ln() / first_length.ln()).sqrt())
}
