//! What each op computes, by other means than ours. For a gradient, that is the slope.

mod activations;
mod elementary;

use super::real::{Real, Wide};

#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub(super) in_f64: fn(f64) -> f64,
    pub(super) wide: fn(f64) -> Wide,
    /// The limit at this infinity.
    pub(super) limit: fn(fn(f64) -> f64, f64) -> f64,
    /// For a slope that crosses 0, the sum of its terms' magnitudes, which its error counts against.
    pub(super) scale: Option<fn(f64) -> f64>,
}

impl Reference {
    /// `name` is an op's, followed by its form if it has several.
    pub(super) fn of(name: &str) -> Option<Reference> {
        Some(match elementary::formula(name) {
            Some(in_f64) => Reference {
                in_f64,
                wide: elementary::formula(name)?,
                limit: |formula, infinity| formula(infinity),
                scale: None,
            },
            None => Reference {
                in_f64: activations::formula(name)?,
                wide: activations::formula(name)?,
                limit: extrapolate,
                scale: activations::scale(name),
            },
        })
    }
}

/// The limit of a formula that cannot take an infinity. One that is still growing far out has none.
fn extrapolate(formula: fn(f64) -> f64, infinity: f64) -> f64 {
    /// Past every `f32`, with room for its seventh power.
    const FAR: f64 = 1e40;
    let value = formula(FAR.copysign(infinity));
    if value.abs() > FAR.sqrt() { infinity.copysign(value) } else { value }
}

fn square<R: Real>(x: R) -> R {
    x.clone() * x
}
