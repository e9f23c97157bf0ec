//! Chooses the next token from its logits.

use anyhow::{Context, Result, ensure};
use nd4rs::{View, ops};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

/// Nucleus sampling.
#[derive(Debug)]
pub struct Sampler {
    temperature: f32,
    top_p: f32,
    random: SmallRng,
}

impl Sampler {
    /// With a `temperature` of 0 it takes the likeliest token. Otherwise it draws among the fewest of the likeliest
    /// whose probabilities reach `top_p`.
    pub fn new(temperature: f32, top_p: f32, seed: u64) -> Result<Sampler> {
        ensure!(
            (0.0..f32::INFINITY).contains(&temperature),
            "the temperature must be 0 or more, but is {temperature}"
        );
        ensure!(top_p > 0.0 && top_p <= 1.0, "top-p must be above 0 and at most 1, but is {top_p}");
        Ok(Sampler { temperature, top_p, random: SmallRng::seed_from_u64(seed) })
    }

    /// The next token.
    pub fn choose(&mut self, logits: &[f32]) -> Result<u32> {
        let best =
            ops::argmax(View::from_slice(logits, [logits.len()])?).run()?.view().item::<i64>()?
                as usize;
        ensure!(logits[best].is_finite(), "the model's logits are not finite");
        if self.temperature == 0.0 {
            return Ok(best as u32);
        }
        let mut tokens: Vec<_> = logits
            .iter()
            .map(|logit| ((logit - logits[best]) / self.temperature).exp())
            .zip(0..)
            .collect();
        let total = tokens.iter().map(|token| f64::from(token.0)).sum::<f64>() as f32;
        // Those that are less likely cannot add up to what is left out, so they need no sorting.
        let least = ((1.0 - self.top_p) * total / logits.len() as f32).min(1.0);
        tokens.retain(|token| token.0 >= least);
        if self.top_p < 1.0 {
            tokens.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut missing = self.top_p * total;
            tokens.retain(|token| {
                let is_needed = missing > 0.0;
                missing -= token.0;
                is_needed
            });
        }
        Ok(tokens
            .choose_weighted(&mut self.random, |token| token.0)
            .ok()
            .context("no token has a probability")?
            .1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(temperature: f32, top_p: f32) -> [f32; 4] {
        let (mut sampler, mut shares) = (Sampler::new(temperature, top_p, 0).unwrap(), [0.0; 4]);
        for _ in 0..10_000 {
            shares[sampler.choose(&[0.1_f32, 0.5, 0.1, 0.3].map(f32::ln)).unwrap() as usize] +=
                1e-4;
        }
        shares
    }

    #[test]
    fn tokens_come_as_often_as_the_settings_say() {
        let cases = [
            (shares(0.0, 0.9), [0.0, 1.0, 0.0, 0.0]),
            (shares(1.0, 1.0), [0.1, 0.5, 0.1, 0.3]),
            (shares(1.0, 0.6), [0.0, 0.625, 0.0, 0.375]),
            (shares(0.5, 1.0), [1.0, 25.0, 1.0, 9.0].map(|weight| weight / 36.0)),
        ];
        for (found, expected) in cases {
            assert!(
                found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02),
                "{found:?} is not {expected:?}"
            );
        }
    }
}
