//! Hurwitz's zeta function, `ζ(s, q) = Σ (q + k)⁻ˢ`.

use super::BERNOULLI;

/// For `s > 1` and `q > 0`.
pub(super) fn zeta(s: f64, q: f64) -> f64 {
    if q == f64::INFINITY && !s.is_nan() {
        return 0.0;
    }
    // Half of the power at a time, or it would underflow before the result.
    let half_power = q.powf(-0.5 * s);
    if half_power == 0.0 { 0.0 } else { in_first_terms(s, q) * half_power * half_power }
}

/// `ζ(s, q)·qˢ`: some terms, and the rest by the Euler–Maclaurin formula.
pub(super) fn in_first_terms(s: f64, q: f64) -> f64 {
    let (mut sum, mut term, mut k) = (0.0, 1.0, 0.0);
    // From there on, each term of the formula is about a fortieth of the one before.
    while q + k < s + 12.0 {
        sum += term;
        k += 1.0;
        term = (-s * (k / q).ln_1p()).exp();
        if term < f64::EPSILON / 64.0 {
            return sum;
        }
    }
    let start = q + k;
    let (mut rest, mut factor) = (start / (s - 1.0) + 0.5, 0.5 * s / start);
    for (order, bernoulli) in (2..).step_by(2).map(f64::from).zip(BERNOULLI) {
        rest += bernoulli * factor;
        factor *=
            (s + order - 1.0) / start * ((s + order) / start) / ((order + 1.0) * (order + 2.0));
    }
    sum + term * rest
}
