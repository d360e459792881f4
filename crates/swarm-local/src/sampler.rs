//! Picks the next token from logits.

use swarm_models::Settings;

const DEFAULT_TEMPERATURE: f64 = 0.7;
const DEFAULT_TOP_P: f64 = 0.9;
/// A token less likely than the best by more than `e` to this power is never picked.
const HOPELESS: f32 = 12.0;

pub(crate) struct Sampler {
    temperature: f32,
    top_p: f32,
    random: fastrand::Rng,
}

impl Sampler {
    pub fn new(settings: &Settings) -> Self {
        Self {
            temperature: settings.temperature.unwrap_or(DEFAULT_TEMPERATURE) as f32,
            top_p: settings.top_p.unwrap_or(DEFAULT_TOP_P) as f32,
            random: settings.seed.map_or_else(fastrand::Rng::new, |seed| fastrand::Rng::with_seed(seed.into())),
        }
    }

    /// None when no logit is a finite number, which only damaged weights cause.
    pub fn pick(&mut self, logits: &[f32]) -> Option<u32> {
        let best = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        if !best.is_finite() {
            return None;
        }
        let floor = best - HOPELESS * self.temperature;
        let mut candidates: Vec<(u32, f32)> =
            (0..).zip(logits.iter().copied()).filter(|&(_, logit)| logit >= floor).collect();
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        if self.temperature == 0.0 {
            return candidates.first().map(|candidate| candidate.0);
        }
        // Each logit becomes the running total of the weights.
        let mut total = 0.0;
        for (_, value) in &mut candidates {
            total += ((*value - best) / self.temperature).exp();
            *value = total;
        }
        let reaching = |amount: f32| candidates.iter().find(|candidate| candidate.1 >= amount).or(candidates.last());
        let nucleus = reaching(total * self.top_p)?.1;
        reaching(nucleus * self.random.f32()).map(|candidate| candidate.0)
    }
}

/// The logarithm of the sum of the logits' powers. A logit less this is the logarithm of its probability.
pub(crate) fn log_sum(logits: &[f32]) -> f32 {
    let best = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    best + logits.iter().map(|logit| (logit - best).exp()).sum::<f32>().ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(temperature: f64, top_p: f64) -> [f32; 3] {
        let mut settings = Settings::default();
        settings.temperature = Some(temperature);
        settings.top_p = Some(top_p);
        settings.seed = Some(7);
        let mut sampler = Sampler::new(&settings);
        let mut shares = [0.0; 3];
        for _ in 0..10_000 {
            shares[sampler.pick(&[0.1f32, 0.6, 0.3].map(f32::ln)).unwrap() as usize] += 1e-4;
        }
        shares
    }

    #[test]
    fn tokens_come_as_often_as_temperature_and_top_p_say() {
        for (got, wanted) in [
            (shares(1.0, 1.0), [0.1, 0.6, 0.3]),
            (shares(1.0, 0.8), [0.0, 0.667, 0.333]),
            (shares(0.5, 1.0), [0.022, 0.783, 0.196]),
            (shares(0.0, 1.0), [0.0, 1.0, 0.0]),
        ] {
            assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() < 0.015), "{got:?} for {wanted:?}");
        }
    }
}
