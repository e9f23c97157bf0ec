//! The regularised incomplete beta function `Iₓ(a, b)`.

use std::f64::consts::{SQRT_2, TAU};

use crate::elementary::gamma::{incomplete_gamma, leading_term};

/// The continued fraction takes up to `√a` steps, so it serves only below this.
const LARGE: f64 = 1e7;
const MOST_STEPS: u32 = 10_000;

/// For positive `a` and `b`, and `x` from 0 to 1. It is NaN where both `a` and `b` are infinite.
pub(super) fn incomplete_beta(a: f64, b: f64, x: f64) -> f64 {
    let y = 1.0 - x;
    // The error of the gamma distribution is then below what `1 − x` would cost the fraction.
    let dwarfs = |large: f64, small: f64| large > 1e5 * (1.0 + small).powf(1.5);
    if (a + b + x).is_nan() {
        f64::NAN
    } else if x == 0.0 || y == 0.0 {
        x
    } else if dwarfs(b, a) {
        incomplete_gamma(a, -(b + 0.5 * (a - 1.0)) * (-x).ln_1p()).0
    } else if dwarfs(a, b) {
        incomplete_gamma(b, -(a + 0.5 * (b - 1.0)) * x.ln()).1
    } else if a.min(b) > LARGE {
        saddlepoint(a, b, x)
    } else if x < (a + 1.0) / (a + b + 2.0) {
        lower_tail(a, b, x, y)
    } else {
        1.0 - lower_tail(b, a, y, x)
    }
}

/// By the continued fraction, in Lentz's way. `y` is `1 − x`.
fn lower_tail(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let n = a + b;
    let (mut fraction, mut numerators, mut denominators) = (1.0, 1.0, 0.0);
    let mut extend = |term: f64| {
        numerators = 1.0 + term / numerators;
        denominators = 1.0 / (1.0 + term * denominators);
        fraction *= numerators * denominators;
        (numerators * denominators - 1.0).abs()
    };
    extend(-n / (a + 1.0) * x);
    for m in (1..MOST_STEPS).map(f64::from) {
        let middle = a + 2.0 * m;
        let even = extend(m * (b - m) * x / ((middle - 1.0) * middle));
        let odd = extend(-(a + m) * (n + m) * x / (middle * (middle + 1.0)));
        if even.max(odd) <= f64::EPSILON {
            break;
        }
    }
    prefactor(a, b, x, y) / fraction
}

/// The slope of `Iₓ(a, b)` in `x`, which is the density of the beta distribution.
pub(super) fn density(a: f64, b: f64, x: f64) -> f64 {
    match x {
        0.0 => 0_f64.powf(a - 1.0) * b,
        1.0 => 0_f64.powf(b - 1.0) * a,
        _ => prefactor(a, b, x, 1.0 - x) * a / (x * (1.0 - x)),
    }
}

/// `xᵃ·yᵇ / (a·B(a, b))`, from factors that do not overflow or cancel.
fn prefactor(a: f64, b: f64, x: f64, y: f64) -> f64 {
    let n = a + b;
    leading_term(a, n * x) * leading_term(b, n * y) / leading_term(n, n) * (b / n)
}

/// By the approximation of Lugannani and Rice, whose error falls as `min(a, b)^−1.5`.
fn saddlepoint(a: f64, b: f64, x: f64) -> f64 {
    let (mean, rest) = (1.0 / (1.0 + b / a), 1.0 / (1.0 + a / b));
    let deviation = (mean * rest / (a + b)).sqrt();
    let score = if x == mean { 0.0 } else { (x - mean) / deviation };
    if score.abs() > 50.0 {
        return f64::from(score > 0.0);
    }
    // Twice the deviance is score²·(1 + (x − mean)·excess). Its series leaves nothing to cancel.
    let (below, above) = ((mean - x) / mean, (x - mean) / rest);
    let term = |k: i32| {
        (mean / rest * above.powi(k - 3) - rest / mean * below.powi(k - 3)) * 2.0 / f64::from(k)
    };
    let excess: f64 = (3..13).rev().map(term).sum();
    let stretch = (1.0 + (x - mean) * excess).sqrt();
    let (root, skew) = (score * stretch, -deviation * excess / (stretch * (1.0 + stretch)));
    0.5 * libm::erfc(-root / SQRT_2) + (-0.5 * root * root).exp() / TAU.sqrt() * skew
}
