//! What each op computes with its default arguments. For a gradient, that is the slope.

use super::real::{Real, Wide};

#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub(super) in_f64: fn(f64) -> f64,
    pub(super) wide: fn(f64) -> Wide,
}

impl Reference {
    pub(super) fn of(op: &str) -> Option<Reference> {
        Some(Reference { in_f64: formula(op)?, wide: formula(op)? })
    }
}

fn formula<R: Real>(op: &str) -> Option<fn(f64) -> R> {
    Some(match op {
        "identity" | "identity_n" => R::from,
        "identity_bp" => |_| R::from(1.0),
        "relu" | "thresholdedrelu" => |x| R::from(x.max(0.0)),
        "relu_bp" | "thresholdedrelu_bp" => |x| one_where(x > 0.0),
        "relu6" => |x| R::from(x.clamp(0.0, 6.0)),
        "relu6_bp" => |x| one_where(0.0 < x && x < 6.0),
        "hardtanh" => |x| R::from(x.clamp(-1.0, 1.0)),
        "hardtanh_bp" => |x| one_where(x.abs() <= 1.0),
        "hardsigmoid" => |x| (R::from(x.clamp(-2.5, 2.5)) + R::from(2.5)) / R::from(5.0),
        "hardsigmoid_bp" => |x| one_where::<R>(x.abs() <= 2.5) / R::from(5.0),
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
        "softplus" => |x| R::from(x.max(0.0)) + R::exp(-x.abs()).log1p(),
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

const ALPHA: f64 = 1.6732632423543772;
const LAMBDA: f64 = 1.0507009873554805;

fn one_where<R: Real>(condition: bool) -> R {
    R::from(f64::from(condition))
}

fn square<R: Real>(x: R) -> R {
    x.clone() * x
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
    let d = R::from(x.abs()) * two_thirds.clone();
    let cubic = R::from(141645.0) / R::from(1e5) * square(d.clone()) * d.clone();
    let slope = R::from(1.0) + R::from(2.0) * d.clone() + R::from(4.0) * cubic.clone();
    (d.clone() * (R::from(1.0) + d + cubic), slope * two_thirds)
}
