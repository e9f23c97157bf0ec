//! Distributions beyond the uniform and the normal. Each value is drawn in `f64`.

use std::f64::consts::TAU;

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::generate;

use super::Stream;
use crate::Result;
use crate::domain::{Domain, refuse_any};
use crate::elementary::gamma::leading_term;
use crate::reshaped::Reshaped;

/// Fills `z` with 1 by the given chance, and else with 0.
pub fn bernoulli(launch: &LaunchContext, z: &mut ViewMut, seed: u64, probability: f64) -> Result {
    Domain::FRACTION.require("probability", probability)?;
    let stream = Stream::new(seed);
    generate(launch, z, |index| stream.unit(index as u64) < probability)
}

/// Fills `z` with waiting times of mean `1 / rate`.
pub fn exponential(launch: &LaunchContext, z: &mut ViewMut, seed: u64, rate: f64) -> Result {
    Domain::POSITIVE.require("rate", rate)?;
    let stream = Stream::new(seed);
    generate(launch, z, |index| -(-stream.unit(index as u64)).ln_1p() / rate)
}

/// `draws`, and then the shape that the parameters of a distribution broadcast to.
pub fn shape_of_draws(draws: &[usize], first: SpecRef, second: Option<SpecRef>) -> Result<Shape> {
    let parameters = Shape::broadcast(first.shape(), second.map_or(&[], SpecRef::shape))?;
    Ok(draws.iter().chain(&*parameters).copied().collect())
}

/// Fills `z`, whose last axes are the parameters', with gamma variates of shape `alpha` and rate `beta`.
pub fn gamma(
    launch: &LaunchContext,
    alpha: &View,
    beta: Option<&View>,
    z: &mut ViewMut,
    seed: u64,
) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    let one = View::from_slice(&[1.0], [])?;
    let beta = beta.unwrap_or(&one);
    let shape = Shape::broadcast(alpha.shape(), beta.shape())?;
    let read = |name: &str, parameter| {
        let is_faulty = |value: f64| !(value > 0.0 && value.is_finite());
        refuse_any(name, parameter, is_faulty, "not positive and finite")?;
        Reshaped::contiguous(launch, &View::broadcast(parameter, &shape)?, DType::F64)
    };
    let (alpha, beta) = (read("alpha", alpha)?, read("beta", beta)?);
    let (alpha, beta) = (alpha.view().as_slice::<f64>()?, beta.view().as_slice::<f64>()?);
    let stream = Stream::new(seed);
    generate(launch, z, |index| {
        let at = index % alpha.len();
        draw_gamma(alpha[at], &mut stream.fork(index)) / beta[at]
    })
}

/// Fills `z`, whose last axes are those of `lambda`, with Poisson variates of those means.
pub fn poisson(launch: &LaunchContext, lambda: &View, z: &mut ViewMut, seed: u64) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    let is_faulty = |value: f64| !(value >= 0.0 && value.is_finite());
    refuse_any("lambda", lambda, is_faulty, "negative or not finite")?;
    let means = Reshaped::contiguous(launch, lambda, DType::F64)?;
    let (means, stream) = (means.view().as_slice::<f64>()?, Stream::new(seed));
    generate(launch, z, |index| draw_poisson(means[index % means.len()], &mut stream.fork(index)))
}

/// By the rejection method of Marsaglia and Tsang, which needs a shape from 1 up.
fn draw_gamma(shape: f64, unit: &mut impl FnMut() -> f64) -> f64 {
    if shape < 1.0 {
        return draw_gamma(shape + 1.0, unit) * (1.0 - unit()).powf(1.0 / shape);
    }
    let mode = shape - 1.0 / 3.0;
    loop {
        let normal = (-2.0 * (1.0 - unit()).ln()).sqrt() * (TAU * unit()).cos();
        let (cube, level) = ((1.0 + normal / (3.0 * mode.sqrt())).powi(3), unit());
        let is_surely_under = level < 1.0 - 0.0331 * normal.powi(4);
        let is_under = || level.ln() < 0.5 * normal * normal + mode * (1.0 - cube + cube.ln());
        if cube > 0.0 && (is_surely_under || is_under()) {
            return mode * cube;
        }
    }
}

/// By counting arrivals for a small mean, and else by Hörmann's transformed rejection with squeeze.
fn draw_poisson(mean: f64, unit: &mut impl FnMut() -> f64) -> f64 {
    if mean < 10.0 {
        let (bound, mut product, mut count) = ((-mean).exp(), unit(), 0.0);
        while product > bound {
            product *= unit();
            count += 1.0;
        }
        return count;
    }
    let b = 0.931 + 2.53 * mean.sqrt();
    let a = 0.02483 * b - 0.059;
    let (hat_area, squeeze) = (1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2.0));
    loop {
        let (offset, level) = (unit() - 0.5, unit());
        let margin = 0.5 - offset.abs();
        let count = ((2.0 * a / margin + b) * offset + mean + 0.43).floor();
        let is_under =
            || level * hat_area / (a / (margin * margin) + b) <= leading_term(count, mean);
        if (margin >= 0.07 && level <= squeeze) || (count >= 0.0 && is_under()) {
            return count;
        }
    }
}
