//! Evenly spaced values.

use nd4rs_array::{ArrayError, DType, Scalar};
use nd4rs_declarable::expansion::{Inference, OutputShapes};
use nd4rs_declarable::{Error, custom_op};
use nd4rs_helpers::creation::{self, Progression};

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
    }
    |launch| progression(start, limit, delta)?.rounded_to(z.dtype()).write(launch, z)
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
        shape: [count?],
    }
    |launch| creation::lin_space(launch, z, start, end)
}
