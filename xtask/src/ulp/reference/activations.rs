//! The activations, with their default arguments.

use super::{Real, square};

pub(super) fn formula<R: Real>(op: &str) -> Option<fn(f64) -> R> {
    Some(match op {
        "identity" | "identity_n" | "stop_gradient" => R::from,
        "identity_bp" => |_| R::from(1.0),
        "relu" | "thresholdedrelu" => |x| R::from(x.max(0.0)),
        "relu_bp" | "thresholdedrelu_bp" => |x| one_where(x > 0.0),
        "relu6" => |x| R::from(x.clamp(0.0, 6.0)),
        "relu6_bp" => |x| one_where(0.0 < x && x < 6.0),
        "hardtanh" => |x| R::from(x.clamp(-1.0, 1.0)),
        "hardtanh_bp" => |x| one_where(x.abs() <= 1.0),
        "hardsigmoid" => |x| (R::from(x.clamp(-2.5, 2.5)) + R::from(2.5)) / R::from(5.0),
        "hardsigmoid_bp" => |x| one_where::<R>(x.abs() <= 2.5) / R::from(5.0),
        "hardswish" => |x| (R::from(x.clamp(-3.0, 3.0)) + R::from(3.0)) / R::from(6.0) * R::from(x),
        "hardswish_bp" => |x| match x.abs() < 3.0 {
            true => (R::from(x) + R::from(1.5)) / R::from(3.0),
            false => one_where(x > 0.0),
        },
        "lrelu" => |x| R::from(x) * R::from(if x < 0.0 { 0.01 } else { 1.0 }),
        "lrelu_bp" => |x| R::from(if x < 0.0 { 0.01 } else { 1.0 }),
        "cube" => |x| R::from(x) * R::from(x) * R::from(x),
        "cube_bp" => |x| R::from(3.0) * R::from(x) * R::from(x),
        "elu" => |x| if x < 0.0 { R::expm1(x) } else { R::from(x) },
        "elu_bp" => |x| R::exp(x.min(0.0)),
        "selu" => {
            |x| R::from(LAMBDA) * if x > 0.0 { R::from(x) } else { R::from(ALPHA) * R::expm1(x) }
        }
        "selu_bp" => {
            |x| R::from(LAMBDA) * if x > 0.0 { R::from(1.0) } else { R::from(ALPHA) * R::exp(x) }
        }
        "softplus" => softplus,
        "logsigmoid" => |x| -softplus::<R>(-x),
        "logsigmoid_bp" => |x| sigmoid(-x),
        "gelu erf" => |x| gated(x, normal_gate),
        "gelu_bp erf" => |x| gated_slope(x, normal_gate),
        "gelu tanh" => |x| gated(x, cubic_gate),
        "gelu_bp tanh" => |x| gated_slope(x, cubic_gate),
        "gelu sigmoid" => |x| gated(x, steep_gate),
        "gelu_bp sigmoid" => |x| gated_slope(x, steep_gate),
        "swish" => |x| gated(x, swish_gate),
        "swish_bp" => |x| gated_slope(x, swish_gate),
        "mish" => |x| gated(x, mish_gate),
        "mish_bp" => |x| gated_slope(x, mish_gate),
        "sigmoid" | "softplus_bp" => sigmoid,
        "sigmoid_bp" => sigmoid_slope,
        "tanh" => tanh,
        "tanh_bp" => tanh_slope,
        "rectifiedtanh" => |x| tanh(x.max(0.0)),
        "rectifiedtanh_bp" => |x| if x > 0.0 { tanh_slope(x) } else { R::from(0.0) },
        "softsign" => |x| R::from(x) / (R::from(x.abs()) + R::from(1.0)),
        "softsign_bp" => |x| R::from(1.0) / square(R::from(x.abs()) + R::from(1.0)),
        "rationaltanh" => |x| {
            let (growth, _) = rational_growth::<R>(x);
            R::from(x.signum()) * amplitude() * growth.clone() / (growth + R::from(1.0))
        },
        "rationaltanh_bp" => |x| {
            let (growth, slope) = rational_growth::<R>(x);
            amplitude::<R>() * slope / square(growth + R::from(1.0))
        },
        _ => return None,
    })
}

pub(super) fn scale(op: &str) -> Option<fn(f64) -> f64> {
    Some(match op {
        "gelu_bp erf" => |x| gated_scale(x, normal_gate),
        "gelu_bp tanh" => |x| gated_scale(x, cubic_gate),
        "gelu_bp sigmoid" => |x| gated_scale(x, steep_gate),
        "swish_bp" => |x| gated_scale(x, swish_gate),
        "mish_bp" => |x| gated_scale(x, mish_gate),
        _ => return None,
    })
}

const ALPHA: f64 = 1.6732632423543772;
const LAMBDA: f64 = 1.0507009873554805;

fn one_where<R: Real>(condition: bool) -> R {
    R::from(f64::from(condition))
}

fn softplus<R: Real>(x: f64) -> R {
    R::from(x.max(0.0)) + R::log1p(R::exp(-x.abs()))
}

fn sigmoid<R: Real>(x: f64) -> R {
    let decay = R::exp(-x.abs());
    (if x < 0.0 { decay.clone() } else { R::from(1.0) }) / (decay + R::from(1.0))
}

fn sigmoid_slope<R: Real>(x: f64) -> R {
    let decay = R::exp(-x.abs());
    decay.clone() / square(decay + R::from(1.0))
}

fn tanh<R: Real>(x: f64) -> R {
    let decay = R::expm1(-2.0 * x.abs());
    R::from(-x.signum()) * decay.clone() / (decay + R::from(2.0))
}

fn tanh_slope<R: Real>(x: f64) -> R {
    R::from(4.0) * sigmoid_slope(2.0 * x)
}

fn amplitude<R: Real>() -> R {
    R::from(17159.0) / R::from(1e4)
}

/// `d + d² + 1.41645d⁴` at `d = 2|x|/3`, and its derivative in `|x|`.
fn rational_growth<R: Real>(x: f64) -> (R, R) {
    let two_thirds = R::from(2.0) / R::from(3.0);
    // The curve is flat by 1e70, where d⁴ still fits an f64.
    let d = R::from(x.abs().min(1e70)) * two_thirds.clone();
    let cubic = R::from(141645.0) / R::from(1e5) * square(d.clone()) * d.clone();
    let slope = R::from(1.0) + R::from(2.0) * d.clone() + R::from(4.0) * cubic.clone();
    (d.clone() * (R::from(1.0) + d + cubic), slope * two_thirds)
}

/// The value and slope of what a gated activation multiplies `x` by.
type Gate<R> = fn(f64) -> (R, R);

/// Every gate has settled by here. Further out, `x` would magnify the floor of a wide exponential.
const FAR: f64 = 1e3;

fn gated<R: Real>(x: f64, gate: Gate<R>) -> R {
    R::from(x.max(-FAR)) * gate(x.clamp(-FAR, FAR)).0
}

fn gated_slope<R: Real>(x: f64, gate: Gate<R>) -> R {
    let x = x.clamp(-FAR, FAR);
    let (value, slope) = gate(x);
    value + R::from(x) * slope
}

fn gated_scale(x: f64, gate: Gate<f64>) -> f64 {
    let x = x.clamp(-FAR, FAR);
    let (value, slope) = gate(x);
    value + x.abs() * slope
}

fn normal_gate<R: Real>(x: f64) -> (R, R) {
    let (scaled, two) = (R::from(x) / R::sqrt(2.0), || R::from(2.0));
    let density = R::exp(-square(scaled.clone())) / R::sqrt(two() * R::pi());
    (R::erfc(-scaled) / two(), density)
}

fn cubic_gate<R: Real>(x: f64) -> (R, R) {
    let factor = R::sqrt(R::from(8.0) / R::pi());
    let quadratic = R::from(44715.0) / R::from(1e6) * square(R::from(x));
    let size = factor.clone() * R::from(x.abs()) * (R::from(1.0) + quadratic.clone());
    logistic_gate(x, size, factor * (R::from(1.0) + R::from(3.0) * quadratic))
}

fn steep_gate<R: Real>(x: f64) -> (R, R) {
    let factor = R::from(1702.0) / R::from(1e3);
    logistic_gate(x, factor.clone() * R::from(x.abs()), factor)
}

fn swish_gate<R: Real>(x: f64) -> (R, R) {
    logistic_gate(x, R::from(x.abs()), R::from(1.0))
}

/// The sigmoid of an argument that has the sign of `x`, and this size and slope.
fn logistic_gate<R: Real>(x: f64, size: R, slope: R) -> (R, R) {
    let decay = R::exp(-size);
    let sum = decay.clone() + R::from(1.0);
    let value = if x < 0.0 { decay.clone() } else { R::from(1.0) } / sum.clone();
    (value, slope * decay / square(sum))
}

/// `exp(softplus x)` is `1 + eˣ`, so the gate is `n/(n + 2)` with `n = eˣ·(eˣ + 2)`.
fn mish_gate<R: Real>(x: f64) -> (R, R) {
    let growth = R::exp(x.min(100.0));
    let n = growth.clone() * (growth.clone() + R::from(2.0));
    let sum = n.clone() + R::from(2.0);
    (n / sum.clone(), R::from(4.0) * growth.clone() * (growth + R::from(1.0)) / square(sum))
}
