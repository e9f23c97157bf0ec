//! The optimisers.
//!
//! An updater takes a gradient `g` and its state, and gives the `update` to subtract from the
//! parameters and its next state. It is one pass, and works in place. Each state keeps its own type,
//! so gradients in a half type can have `f32` states.

mod adaptive;
mod moments;
mod plain;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use adaptive::*;
pub use moments::*;
pub use plain::*;

use nd4rs_loops::math::by_type;
use nd4rs_loops::{Mask, Vector, power_of_two};

const IS_A_STEP: &str = "it is an optimiser's step, which comes after the gradients";

/// `average` moved towards `value` by `1 − decay`.
#[inline(always)]
fn blend<V: Vector>(average: V, decay: f64, value: V) -> V {
    value.mul_add(1.0 - decay, average * decay)
}

/// `base + weight·value²`, and its root. The root is right even where the sum overflows, and where
/// it underflows unless the `epsilon` that is added to it hides that.
#[inline(always)]
fn sum_and_root<V: Vector>(base: V, weight: f64, value: V, epsilon: f64) -> (V, V) {
    let (least, shift) = by_type::<V, _>((-126, 80), (-1022, 600));
    let least = if epsilon < power_of_two(least / 3) { power_of_two(least) } else { 0.0 };
    let sum = (value * weight).mul_add(value, base);
    let (is_large, is_small) = (sum.eq(f64::INFINITY), sum.abs().lt(least));
    if !(is_large | is_small).any() {
        return (sum, sum.sqrt());
    }
    rarely();
    let unit: V = is_large.select(power_of_two(-shift), is_small.select(power_of_two(shift), 1.0));
    (sum, (value * weight * unit).mul_add(value * unit, base * unit * unit).sqrt() / unit)
}

/// Marks a branch as rare, so that the registers go to the other.
#[cold]
#[inline]
fn rarely() {}
