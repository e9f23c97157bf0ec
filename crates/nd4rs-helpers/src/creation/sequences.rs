//! Evenly spaced values.

use nd4rs_array::{ArrayError, DType, Element, Scalar, ViewMut, require_shape};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::generate;

use crate::Result;

/// `start, start + delta, …`, up to but not including a limit. Integers are exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progression {
    steps: Steps,
    len: usize,
    limit: f64,
}

/// The start and the delta.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Steps {
    Signed(i64, i64),
    Unsigned(u64, u64),
    Float(f64, f64),
}

impl Progression {
    /// `delta` must lead from `start` towards `limit`, unless the two are equal.
    pub fn new(start: Scalar, limit: Scalar, delta: Scalar) -> Result<Progression> {
        let progression = match [start, limit, delta].map(whole) {
            [Some(start), Some(limit), Some(delta)] => {
                Progression::of_integers(start, limit, delta)
            }
            _ => Progression::of_floats([start, limit, delta].map(f64::from_scalar)),
        };
        progression.ok_or_else(|| {
            ArrayError::Value(format!("steps of {delta} do not lead from {start} to {limit}"))
        })
    }

    /// Without the last values, where rounding to `dtype` would make them the limit.
    #[doc(hidden)]
    #[must_use]
    pub fn rounded_to(self, dtype: DType) -> Progression {
        let round = |value: f64| match_dtype!(dtype, T => value.cast::<T>().cast::<f64>());
        let limit = round(self.limit);
        let can_reach = match self.steps {
            _ if dtype.is_float() => limit.is_finite(),
            Steps::Float(..) => limit == self.limit,
            _ => false,
        };
        if !can_reach {
            return self;
        }
        let value = |at: usize| match self.steps {
            Steps::Signed(start, delta) => start.wrapping_add(delta.wrapping_mul(at as i64)) as f64,
            Steps::Unsigned(start, delta) => {
                start.wrapping_add(delta.wrapping_mul(at as u64)) as f64
            }
            Steps::Float(start, delta) => start + delta * at as f64,
        };
        // A value that is the rounded limit by itself lies short of the true one.
        let exact = ((limit - value(0)) / (value(1) - value(0))).round() as usize;
        if exact < self.len && value(exact) == limit {
            return Progression { len: exact + 1, ..self };
        }
        let (mut short, mut len) = (self.len.min(1), self.len);
        while short < len {
            let middle = short.midpoint(len);
            if round(value(middle)) == limit { len = middle } else { short = middle + 1 }
        }
        Progression { len, ..self }
    }

    /// The shape of the result.
    pub fn shape(self) -> [usize; 1] {
        [self.len]
    }

    /// Writes the values, cast to the type of `z`.
    pub fn write(self, launch: &LaunchContext, z: &mut ViewMut) -> Result {
        z.spec().require_shape("z", &self.shape())?;
        match self.steps {
            Steps::Signed(start, delta) => {
                generate(launch, z, |at| start.wrapping_add(delta.wrapping_mul(at as i64)))
            }
            Steps::Unsigned(start, delta) => {
                generate(launch, z, |at| start.wrapping_add(delta.wrapping_mul(at as u64)))
            }
            Steps::Float(start, delta) => {
                generate(launch, z, |at| start + delta * at as i64 as f64)
            }
        }
    }

    fn of_integers(start: i128, limit: i128, delta: i128) -> Option<Progression> {
        let span = limit - start;
        let len = match span {
            0 => 0,
            _ if span.signum() == delta.signum() => {
                span.unsigned_abs().div_ceil(delta.unsigned_abs())
            }
            _ => return None,
        };
        let steps = match start.min(limit + 1) < 0 {
            true => Steps::Signed(start as i64, delta as i64),
            false => Steps::Unsigned(start as u64, delta as u64),
        };
        Some(Progression { steps, len: len.try_into().ok()?, limit: limit as f64 })
    }

    fn of_floats([start, limit, delta]: [f64; 3]) -> Option<Progression> {
        let steps = Steps::Float(start, delta);
        if start == limit {
            return Some(Progression { steps, len: 0, limit });
        }
        let quotient = (limit - start) / delta;
        let is_reached = delta.is_finite() && quotient.is_finite() && quotient.is_sign_positive();
        // The values as they are rounded decide, so that the limit itself is never among them.
        let is_short = (limit - (start + delta * quotient.floor())) * delta.signum() > 0.0;
        is_reached.then(|| Progression {
            steps,
            len: (quotient.floor() + f64::from(is_short)) as usize,
            limit,
        })
    }
}

fn whole(value: Scalar) -> Option<i128> {
    match value {
        Scalar::Int(value) => Some(value.into()),
        Scalar::UInt(value) => Some(value.into()),
        _ => None,
    }
}

/// Fills the vector `z` with evenly spaced values from `start` to `end`, both included.
pub fn lin_space(launch: &LaunchContext, z: &mut ViewMut, start: f64, end: f64) -> Result {
    require_shape!(z.rank() == 1, "z must be a vector, but is {}", z.spec());
    if !(start.is_finite() && end.is_finite()) {
        return Err(ArrayError::Value(format!(
            "start and end must be finite, but are {start:?} and {end:?}"
        )));
    }
    let last = z.len().saturating_sub(1);
    let as_integer = |end: f64| match_dtype!(z.dtype(), T in INTEGERS => Scalar::Float(end).fit::<T>().map(i128::from), _ => None);
    if let [Some(start), Some(end)] = [start, end].map(as_integer) {
        let steps = last.max(1) as i128;
        return generate(launch, z, |at| {
            ((start * (steps - at as i128) + end * at as i128) / steps) as i64
        });
    }
    // Halves cannot overflow, and working from the nearer end makes both ends exact.
    let half_step = (end / 2.0 - start / 2.0) / last.max(1) as f64;
    generate(launch, z, |at| match at <= last / 2 {
        true => start + half_step * (2 * at) as f64,
        false => end - half_step * (2 * (last - at)) as f64,
    })
}
