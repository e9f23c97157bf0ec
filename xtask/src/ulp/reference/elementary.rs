//! The elementary functions. In `f64`, each formula also holds at the infinities, and is NaN
//! outside its domain.

use super::{Real, square};

pub(super) fn formula<R: Real>(op: &str) -> Option<fn(f64) -> R> {
    Some(match op {
        "abs" => |x| R::from(x.abs()),
        "sign" | "abs_bp" => |x| R::from(if x == 0.0 { 0.0 } else { x.signum() }),
        "neg" => |x| R::from(-x),
        "neg_bp" => |_| R::from(-1.0),
        "Floor" => |x| R::from(x.floor()),
        "ceil" => |x| R::from(x.ceil()),
        "rint" => |x| R::from(x.round_ties_even()),
        "round" => |x| R::from(x.round()),
        "square" => |x| square(R::from(x)),
        "square_bp" => |x| R::from(2.0 * x),
        "reciprocal" => |x| inverse(R::from(x)),
        "reciprocal_bp" => |x| -square(inverse(R::from(x))),
        "sqrt" => R::sqrt,
        "sqrt_bp" => |x| within(x >= 0.0, R::from(0.5) / R::sqrt(x.abs())),
        "rsqrt" => |x| inverse(R::sqrt(x)),
        "rsqrt_bp" => |x| R::from(-0.5) / R::sqrt(x) / R::from(x),
        "exp" | "exp_bp" | "expm1_bp" => R::exp,
        "expm1" => R::expm1,
        "log" => R::log,
        "log_bp" => |x| within(x >= 0.0, inverse(R::from(x.abs()))),
        "log1p" => R::log1p,
        "log1p_bp" => |x| within(x >= -1.0, inverse(R::from(x) + R::from(1.0))),
        "sin" => R::sin,
        "cos" | "sin_bp" => R::cos,
        "cos_bp" => |x| -R::sin(x),
        "tan" => R::tan,
        "tan_bp" => |x| inverse(square(R::cos(x))),
        "asin" => R::asin,
        "asin_bp" => |x| inverse(R::sqrt(one_less_square::<R>(x))),
        "acos" => R::acos,
        "acos_bp" => |x| -inverse(R::sqrt(one_less_square::<R>(x))),
        "atan" => R::atan,
        "atan_bp" => |x| inverse(square(R::from(x)) + R::from(1.0)),
        "sinh" | "cosh_bp" => R::sinh,
        "cosh" | "sinh_bp" => R::cosh,
        "asinh" => R::asinh,
        "asinh_bp" => |x| inverse(R::sqrt(square(R::from(x)) + R::from(1.0))),
        "acosh" => R::acosh,
        "acosh_bp" => {
            |x| inverse(R::sqrt(R::from(x) - R::from(1.0)) * R::sqrt(R::from(x) + R::from(1.0)))
        }
        "atanh" => R::atanh,
        "atanh_bp" => |x| within(x.abs() <= 1.0, inverse(one_less_square(x))),
        "erf" => R::erf,
        "erf_bp" => erf_slope,
        "erfc" => R::erfc,
        "erfc_bp" => |x| -erf_slope::<R>(x),
        _ => return None,
    })
}

fn inverse<R: Real>(x: R) -> R {
    R::from(1.0) / x
}

fn within<R: Real>(is_in_domain: bool, value: R) -> R {
    if is_in_domain { value } else { R::from(f64::NAN) }
}

fn one_less_square<R: Real>(x: f64) -> R {
    (R::from(1.0) - R::from(x)) * (R::from(1.0) + R::from(x))
}

fn erf_slope<R: Real>(x: f64) -> R {
    R::from(2.0) / R::sqrt(R::pi()) * R::exp(-square(R::from(x)))
}
