//! The regularised incomplete gamma functions `P(a, x)` and `Q(a, x) = 1 − P(a, x)`.
//!
//! Whichever of the two can be small is computed, and the other follows from it.

use std::f64::consts::TAU;

/// The series and the continued fraction are used only where they need fewer steps than this.
const MOST_STEPS: u32 = 1000;

/// `(1/Γ(1 + a) − 1) / a` for `0 ≤ a ≤ 1`: a minimax fit. Each table has its highest degree first.
const RECIPROCAL_GAMMA: [f64; 15] = [
    1.779894879360513e-8,
    -2.2320456928383488e-7,
    1.1523749430470832e-6,
    -1.2685638170101652e-6,
    -2.0119097714442862e-5,
    0.00012803807715020172,
    -0.00021523417673158316,
    -0.0011651709685807214,
    0.007218944313006068,
    -0.009621971755328983,
    -0.042197734524339836,
    0.1665386113797438,
    -0.042002635033987226,
    -0.6558780715202557,
    0.5772156649015329,
];

/// `a·ln(Γ(1 + a) / (√(2πa)·(a/e)ᵃ))` in `1/a²`: Stirling's series, for `a ≥ 10`.
const STIRLING: [f64; 7] = [
    1.0 / 156.0,
    -691.0 / 360360.0,
    1.0 / 1188.0,
    -1.0 / 1680.0,
    1.0 / 1260.0,
    -1.0 / 360.0,
    1.0 / 12.0,
];

/// The Taylor series in `η` of Temme's `c₂`, `c₁` and `c₀`.
const TEMME: [&[f64]; 3] = [
    &[1.0 / 1296.0, -139.0 / 51840.0, 25.0 / 6048.0],
    &[1.0 / 4860.0, -77.0 / 77760.0, 1.0 / 378.0, -1.0 / 288.0, -1.0 / 540.0],
    &[
        -571.0 / 261273600.0,
        1.0 / 25515.0,
        -139.0 / 777600.0,
        1.0 / 2835.0,
        1.0 / 864.0,
        -2.0 / 135.0,
        1.0 / 12.0,
        -1.0 / 3.0,
    ],
];

/// `P(a, x)` and `Q(a, x)`. Both are NaN where an operand is negative, or where they have no limit.
pub fn incomplete_gamma(a: f64, x: f64) -> (f64, f64) {
    let from_lower = |p: f64| (p, 1.0 - p);
    let from_upper = |q: f64| (1.0 - q, q);
    if is_undefined(a, x) {
        (f64::NAN, f64::NAN)
    } else if x == 0.0 || a.is_infinite() {
        from_lower(0.0)
    } else if a == 0.0 || x.is_infinite() {
        from_upper(0.0)
    } else if a > 5000.0 && (x - a).abs() < 0.05 * a {
        let tail = tail_near_peak(a, x);
        if x < a { from_lower(tail) } else { from_upper(tail) }
    } else if a < 1.0 && x < 1.0 {
        both_near_origin(a, x)
    } else if x < a {
        from_lower(lower_series(a, x))
    } else {
        from_upper(upper_fraction(a, x))
    }
}

/// The slope of `P(a, x)` in `x`: `xᵃ⁻¹·e⁻ˣ / Γ(a)`. It is NaN where `P` is.
pub(super) fn density(a: f64, x: f64) -> f64 {
    if is_undefined(a, x) {
        f64::NAN
    } else if a == 0.0 || a.is_infinite() || x.is_infinite() {
        0.0
    } else if a >= 1.0 {
        leading_term(a - 1.0, x)
    } else if x == 0.0 {
        f64::INFINITY
    } else {
        leading_term(a, x) * a / x
    }
}

fn is_undefined(a: f64, x: f64) -> bool {
    !(a >= 0.0 && x >= 0.0) || (a == x && (a == 0.0 || a.is_infinite()))
}

/// `P` by its series of positive terms.
fn lower_series(a: f64, x: f64) -> f64 {
    let (mut term, mut sum) = (1.0, 1.0);
    for n in (1..MOST_STEPS).map(f64::from) {
        term *= x / (a + n);
        sum += term;
        if term < sum * (f64::EPSILON / 4.0) {
            break;
        }
    }
    leading_term(a, x) * sum
}

/// `Q` by Legendre's continued fraction, summed as the differences of its convergents.
fn upper_fraction(a: f64, x: f64) -> f64 {
    let mut ratio = 1.0 / (x - a + 1.0);
    let (mut term, mut sum) = (ratio, ratio);
    for n in (1..MOST_STEPS).map(f64::from) {
        let carried = (a - n) * ratio * n;
        ratio = 1.0 / (x - a + 2.0 * n + 1.0 + carried);
        term *= -carried * ratio;
        sum += term;
        if term.abs() <= sum * (f64::EPSILON / 4.0) {
            break;
        }
    }
    leading_term(a, x) * (a * sum)
}

/// `P` and `Q` by the alternating series, for `a` and `x` below 1, where either can be small.
fn both_near_origin(a: f64, x: f64) -> (f64, f64) {
    let (mut power, mut sum) = (1.0, 0.0);
    for n in (1..20).map(f64::from) {
        power *= -x / n;
        sum += power / (a + n);
    }
    // P is xᵃ·(1 + excess), and Q needs the two factors' distances from 1.
    let gamma_excess = a * polynomial(a, &RECIPROCAL_GAMMA);
    let excess = gamma_excess + a * sum * (1.0 + gamma_excess);
    let x_to_the_a = x.powf(a);
    (x_to_the_a * (1.0 + excess), -(a * x.ln()).exp_m1() - x_to_the_a * excess)
}

/// The tail on the side of `x` away from a large `a`, by Temme's uniform expansion. The series
/// would take about `√a` steps here.
fn tail_near_peak(a: f64, x: f64) -> f64 {
    let (deviance, side) = (deviance(a, x), (x - a).signum());
    let eta = side * (2.0 * deviance / a).sqrt();
    let series = polynomial(1.0 / a, &TEMME.map(|c| polynomial(eta, c)));
    // Q(½, z²) is erfc z.
    let (_, erfc) = incomplete_gamma(0.5, deviance);
    0.5 * erfc + side * series * (-deviance).exp() / (TAU * a).sqrt()
}

/// `xᵃ·e⁻ˣ / Γ(1 + a)`, which is also the chance of `a` under a Poisson distribution of mean `x`.
pub(crate) fn leading_term(a: f64, x: f64) -> f64 {
    if a >= 10.0 {
        let stirling = polynomial(1.0 / (a * a), &STIRLING) / a;
        return (-deviance(a, x) - stirling).exp() / (TAU * a).sqrt();
    }
    let fraction = a.fract();
    let rising: f64 = (1..=a as u32).map(|n| fraction + f64::from(n)).product();
    // Half of e⁻ˣ at a time, or it would underflow before the result. That is 0 from 1000 on.
    let (power, half_decay) = (x.min(1000.0).powf(a), (-0.5 * x).exp());
    (1.0 + fraction * polynomial(fraction, &RECIPROCAL_GAMMA)) / rising
        * power
        * half_decay
        * half_decay
}

/// `x − a − a·ln(x/a)`, without the cancellation near `x = a`.
fn deviance(a: f64, x: f64) -> f64 {
    let relative = (x - a) / a;
    let s = relative / (relative + 2.0);
    if s.abs() > 0.5 {
        return x - a - a * (x / a).ln();
    }
    // ln(x/a) is 2·(s + s³/3 + s⁵/5 + …), and 2s is relative − relative·s.
    let series = (1..27).rev().fold(0.0, |sum, n| (sum + 2.0 / f64::from(2 * n + 1)) * (s * s));
    a * s * (relative - series)
}

fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().fold(0.0, |sum, coefficient| sum * x + coefficient)
}
