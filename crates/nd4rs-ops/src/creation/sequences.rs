//! Evenly spaced values.

use nd4rs_array::{ArrayError, DType, Element, Scalar, View};
use nd4rs_declarable::expansion::{Inference, OutputShapes};
use nd4rs_declarable::{Error, custom_op};
use nd4rs_helpers::creation::{self, Progression};
use nd4rs_loops::fill;

use super::require_single;
use crate::known::check_upstream;

custom_op! {
    /// `start, start + delta, …`, up to but not including `limit`. Without a `limit`, it counts from 0
    /// to `start`.
    ///
    /// The length depends on the values. Without a `dtype`, the result has their type, as for `fill`.
    /// A `delta` of 0, or one that leads away from `limit`, is an error. Float steps are counted in
    /// `f64`, and a last value that the result's type would round to `limit` is left out.
    #[doc(alias("arange"))]
    range {
        inputs: [start?: NUMERIC, limit?: NUMERIC, delta?: NUMERIC], outputs: [z: of(dtype, common([start, limit, delta]))],
        t_args: [start or input: Scalar, limit or input: Option<Scalar> = None, delta or input: Option<Scalar> = None],
        d_args: [dtype: Option<DType> = None],
        shape: Rounded(progression(start?, limit?, delta?)?),
        zero_gradient: [limit], gradient: range_bp(start, limit, delta, upstream(z)) -> [start, delta],
    }
    |launch| progression(start, limit, delta)?.rounded_to(z.dtype()).write(launch, z)
}

custom_op! {
    /// The gradients of `range` for its inputs `start` and `delta`: `Σ g[i]` and `Σ i·g[i]`.
    ///
    /// Without a `limit`, `start` is the limit, and its gradient is 0.
    range_bp {
        inputs: [start: NUMERIC, limit?: NUMERIC, delta_input?: NUMERIC, g: FLOATS],
        outputs: [dstart: same_as(g), ddelta?: same_as(g)],
        t_args: [limit or input: Option<Scalar> = None, delta: Option<Scalar> = None],
        d_args: [dtype: Option<DType> = None],
        shape: {
            g.require_shape("g", &[g.len()])?;
            (require_single("start", start)?, delta_input.map(|delta| require_single("delta", delta)).transpose()?)
        },
        skippable: [dstart, ddelta], shape_only: [start, delta_input],
    }
    |launch| {
        let for_start = if limit.is_some() { weighted_sum(g, &|_| 1.0) } else { 0.0 };
        dstart.map_or(Ok(()), |dstart| fill(launch, dstart, for_start))?;
        ddelta.map_or(Ok(()), |ddelta| fill(launch, ddelta, weighted_sum(g, &|at| at)))
    }
}

/// `Σ weight(i)·g[i]`.
fn weighted_sum(g: &View, weight: &dyn Fn(f64) -> f64) -> f64 {
    let terms = g.scalars().enumerate().map(|(at, g)| weight(at as f64) * f64::from_scalar(g));
    terms.fold(0.0, |sum, term| sum + term)
}

/// Reports the length that a progression has in the type of the result.
struct Rounded(Progression);

impl OutputShapes for Rounded {
    fn report(
        self,
        to: &mut Inference,
        types: &dyn Fn(usize, Option<usize>) -> DType,
    ) -> Result<(), Error> {
        self.0.rounded_to(types(0, None)).shape().report(to, types)
    }
}

fn progression(
    start: Scalar,
    limit: Option<Scalar>,
    delta: Option<Scalar>,
) -> Result<Progression, ArrayError> {
    let (start, limit) = limit.map_or((Scalar::Int(0), start), |limit| (start, limit));
    Progression::new(start, limit, delta.unwrap_or(Scalar::Int(1)))
}

/// A small start does not cut a large limit short.
fn common(types: [Option<DType>; 3]) -> Option<DType> {
    types.into_iter().flatten().reduce(|first, next| match (first, next) {
        (DType::I32, DType::I64 | DType::U64) => next,
        _ => first.promote(next),
    })
}

custom_op! {
    /// `count` evenly spaced values from `start` to `end`, both included. Integers are truncated.
    ///
    /// Without a `dtype`, they have the type of the input `start`, or else `f32`.
    lin_space {
        inputs: [start?: NUMERIC, end?: NUMERIC, count?: INTEGERS], outputs: [z: of(dtype, start)],
        t_args: [start or input, end or input], i_args: [count or input: usize], d_args: [dtype: Option<DType> = None],
        shape: [count?], gradient: lin_space_bp(start, end, count, upstream(z)) -> [start, end],
    }
    |launch| creation::lin_space(launch, z, start, end)
}

custom_op! {
    /// The gradients of `lin_space` for its inputs `start` and `end`: each of `g` is shared between
    /// them, by how near its place is to each.
    lin_space_bp {
        inputs: [start: NUMERIC, end_input?: NUMERIC, count?: INTEGERS, g: FLOATS],
        outputs: [dstart: same_as(g), dend?: same_as(g)],
        t_args: [end: Option<f64> = None], i_args: [count or input: usize], d_args: [dtype: Option<DType> = None],
        shape: {
            check_upstream(g, || Ok([count?]))?;
            (require_single("start", start)?, end_input.map(|end| require_single("end", end)).transpose()?)
        },
        skippable: [dstart, dend], shape_only: [start, end_input],
    }
    |launch| {
        let steps = (g.len() as f64 - 1.0).max(1.0);
        dstart.map_or(Ok(()), |dstart| fill(launch, dstart, weighted_sum(g, &|at| 1.0 - at / steps)))?;
        dend.map_or(Ok(()), |dend| fill(launch, dend, weighted_sum(g, &|at| at / steps)))
    }
}
