//! The derivatives of `ln Γ`.

use std::f64::consts::PI;

use super::BERNOULLI;
use super::zeta::{in_first_terms, zeta};

/// The positive zero of the digamma function, and what rounding took from it.
const ROOT: [f64; 2] = [1.4616321449683622, 9.549995429965697e-17];
/// The steps of the recurrence that lead to where the asymptotic series holds.
const STEPS: u32 = 10;

/// `ψ(x)`. It is `∓∞` at `±0`, and NaN at the negative integers.
pub fn digamma(x: f64) -> f64 {
    match x {
        0.0 => -1.0 / x,
        f64::INFINITY => x,
        ..0.0 if x == x.round() => f64::NAN,
        ..0.0 => positive_digamma(1.0 - x) - PI / (PI * (x - x.round())).tan(),
        _ => positive_digamma(x),
    }
}

/// It is taken as `ψ(x) − ψ(ROOT)` with `x − ROOT` factored out, so nothing cancels near the root.
fn positive_digamma(x: f64) -> f64 {
    let distance = x - ROOT[0] - ROOT[1];
    let steps = (0..STEPS).rev().map(f64::from);
    let recurrence: f64 = steps.map(|k| distance / (x + k) / (ROOT[0] + k)).sum();

    let [u, v] = [x, ROOT[0]].map(|start| 1.0 / (start + f64::from(STEPS)));
    // Horner's rule for Σ B₂ₖ/(2k)·t²ᵏ at v, and for its divided difference between u² and v².
    let (mut at_v, mut difference) = (0.0, 0.0);
    for (index, bernoulli) in BERNOULLI.iter().enumerate().rev() {
        at_v = at_v * v * v + bernoulli / (2 * index + 2) as f64;
        difference = difference * u * u + at_v;
    }
    recurrence + (distance * v).ln_1p() + distance * u * v * (0.5 + (u + v) * difference)
}

/// `ψ′(x)`. It is infinite at 0 and the negative integers.
pub fn trigamma(x: f64) -> f64 {
    match x {
        ..=0.0 => (PI / (PI * (x - x.round())).sin()).powi(2) - zeta(2.0, 1.0 - x),
        _ => zeta(2.0, x),
    }
}

/// `ψ⁽ⁿ⁾(x) = (−1)ⁿ⁺¹·n!·ζ(n + 1, x)`, for a whole `n` and a positive `x`.
pub(super) fn polygamma(n: f64, x: f64) -> f64 {
    if n == 0.0 {
        return digamma(x);
    }
    let (s, sign) = (n + 1.0, if n % 2.0 == 0.0 { -1.0 } else { 1.0 });
    let (factorial, zeta) = (libm::tgamma(s), zeta(s, x));
    if x == f64::INFINITY {
        sign * zeta
    } else if factorial.is_finite() && zeta.is_normal() {
        sign * factorial * zeta
    } else {
        sign * (libm::lgamma(s) - s * x.ln() + in_first_terms(s, x).ln()).exp()
    }
}
