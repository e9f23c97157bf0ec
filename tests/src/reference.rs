//! The textbook form of each kernel, one `f64` at a time, and how near a result must come to it.

use std::f64::consts::{PI, SQRT_2};

use nd4rs::ndarray::ArrayD;
use nd4rs::{DType, Element, View, match_dtype};

use crate::random::to_f64;

/// An activation's value and its slope, as functions of `x` and the op's one argument.
pub type Curve = (fn(f64, f64) -> f64, fn(f64, f64) -> f64);

const ALPHA: f64 = 1.6732632423543772;
const LAMBDA: f64 = 1.0507009873554805;

/// Every element-wise activation.
pub const ACTIVATIONS: [(&str, Curve); 21] = [
    ("identity", (|x, _| x, |_, _| 1.0)),
    ("relu", (f64::max, |x, cutoff| f64::from(x > cutoff))),
    ("relu6", (|x, cutoff| x.max(cutoff).min(6.0), |x, cutoff| f64::from(cutoff < x && x < 6.0))),
    (
        "thresholdedrelu",
        (|x, theta| if x <= theta { 0.0 } else { x }, |x, theta| f64::from(x > theta)),
    ),
    (
        "lrelu",
        (
            |x, alpha| if x < 0.0 { alpha * x } else { x },
            |x, alpha| if x < 0.0 { alpha } else { 1.0 },
        ),
    ),
    ("hardtanh", (|x, _| x.clamp(-1.0, 1.0), |x, _| f64::from(x.abs() <= 1.0))),
    (
        "hardsigmoid",
        (|x, _| ((2.0 * x + 5.0) / 10.0).clamp(0.0, 1.0), |x, _| 0.2 * f64::from(x.abs() <= 2.5)),
    ),
    (
        "hardswish",
        (
            |x, _| x.max(-3.0) * ((x + 3.0) / 6.0).clamp(0.0, 1.0),
            |x, _| if x.abs() < 3.0 { (x + 1.5) / 3.0 } else { f64::from(x > 0.0) },
        ),
    ),
    ("cube", (|x, _| x.powi(3), |x, _| 3.0 * x * x)),
    (
        "elu",
        (
            |x, alpha| if x < 0.0 { alpha * x.exp_m1() } else { x },
            |x, alpha| if x < 0.0 { alpha * x.exp() } else { 1.0 },
        ),
    ),
    (
        "selu",
        (
            |x, _| LAMBDA * if x > 0.0 { x } else { ALPHA * x.exp_m1() },
            |x, _| LAMBDA * if x > 0.0 { 1.0 } else { ALPHA * x.exp() },
        ),
    ),
    ("softplus", (|x, _| softplus(x), |x, _| sigmoid(x))),
    ("sigmoid", (|x, _| sigmoid(x), |x, _| sigmoid(x) * sigmoid(-x))),
    ("tanh", (|x, _| x.tanh(), |x, _| x.cosh().powi(-2))),
    ("rectifiedtanh", (|x, _| x.tanh().max(0.0), |x, _| f64::from(x > 0.0) / x.cosh().powi(2))),
    ("softsign", (|x, _| x.signum() / (1.0 / x.abs() + 1.0), |x, _| (1.0 + x.abs()).powi(-2))),
    ("rationaltanh", (|x, _| rational_tanh(x).0, |x, _| rational_tanh(x).1)),
    ("logsigmoid", (|x, _| -softplus(-x), |x, _| sigmoid(-x))),
    ("gelu", (|x, form| gated(x, gelu_gate(x, form)).0, |x, form| gated(x, gelu_gate(x, form)).1)),
    ("swish", (|x, _| gated(x, logistic_gate(x, 1.0)).0, |x, _| gated(x, logistic_gate(x, 1.0)).1)),
    ("mish", (|x, _| gated(x, mish_gate(x)).0, |x, _| gated(x, mish_gate(x)).1)),
];

/// The logistic function.
pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f64) -> f64 {
    if x > 40.0 { x } else { x.exp().ln_1p() }
}

/// The value and slope of `x` times a gate, from those of the gate.
fn gated(x: f64, (gate, slope): (f64, f64)) -> (f64, f64) {
    (if gate == 0.0 { 0.0 } else { x * gate }, gate + x * slope)
}

/// `sigmoid(u)` and its slope.
fn logistic_gate(u: f64, u_slope: f64) -> (f64, f64) {
    (sigmoid(u), sigmoid(u) * sigmoid(-u) * u_slope)
}

fn gelu_gate(x: f64, form: f64) -> (f64, f64) {
    let (factor, quadratic) = ((8.0 / PI).sqrt(), 0.044715 * x * x);
    match form {
        0.0 => (libm::erfc(-x / SQRT_2) / 2.0, (-x * x / 2.0).exp() / (2.0 * PI).sqrt()),
        1.0 => logistic_gate(factor * x * (1.0 + quadratic), factor * (1.0 + 3.0 * quadratic)),
        _ => logistic_gate(1.702 * x, 1.702),
    }
}

fn mish_gate(x: f64) -> (f64, f64) {
    (softplus(x).tanh(), sigmoid(x) / softplus(x).cosh().powi(2))
}

fn rational_tanh(x: f64) -> (f64, f64) {
    let d = (2.0 * x / 3.0).abs().min(1e70);
    let growth = d + d * d + 1.41645 * d.powi(4);
    let slope = 2.0 / 3.0 * (1.0 + 2.0 * d + 4.0 * 1.41645 * d.powi(3)) / (1.0 + growth).powi(2);
    (1.7159 * x.signum() * growth / (1.0 + growth), 1.7159 * slope)
}

/// The relative error that a result of this type may have, and its smallest normal value.
fn tolerance(dtype: DType) -> (f64, f64) {
    match dtype {
        DType::F16 => (1e-3, 6.2e-5),
        DType::BF16 => (8e-3, 1.2e-38),
        DType::F32 => (1e-6, 1.2e-38),
        DType::F64 => (4e-15, 2.3e-308),
        _ => (0.0, 0.0),
    }
}

/// Holds each value to `expected`, relative to its own size.
#[track_caller]
pub fn assert_near(found: &View, expected: &ArrayD<f64>) {
    assert_near_at_scale(found, expected, &expected.abs());
}

/// Holds each value to `expected`, relative to `scale`: for a sum, that of its terms' magnitudes.
#[track_caller]
pub fn assert_near_at_scale(found: &View, expected: &ArrayD<f64>, scale: &ArrayD<f64>) {
    if let Err(fault) = require_near(found, expected, scale) {
        panic!("{fault}");
    }
}

pub(crate) fn require_near(
    found: &View,
    expected: &ArrayD<f64>,
    scale: &ArrayD<f64>,
) -> Result<(), String> {
    if found.shape() != expected.shape() {
        return Err(format!("the shape is {:?}, not {:?}", found.shape(), expected.shape()));
    }
    assert_eq!(scale.len(), expected.len(), "each value needs a scale");
    let (dtype, (relative, smallest)) = (found.dtype(), tolerance(found.dtype()));
    for (index, ((found, &exact), scale)) in
        to_f64(found).into_iter().zip(expected).zip(scale).enumerate()
    {
        let rounded: f64 = match_dtype!(dtype, T => exact.cast::<T>().cast());
        let is_near = exact.is_finite() && (found - exact).abs() <= relative * scale.max(smallest);
        let is_same = found == rounded || (found.is_nan() && exact.is_nan());
        if !(is_near || is_same) {
            return Err(format!("value {index} in {dtype} is {found:e}, not {exact:e}"));
        }
    }
    Ok(())
}
