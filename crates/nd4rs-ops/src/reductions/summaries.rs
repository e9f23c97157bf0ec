//! Several statistics at once, and single numbers that stand for an array.

use nd4rs_array::{ArrayError, Scalar, Shape, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::Reduction;
use nd4rs_helpers::reductions::{self, Statistic, Sums};
use nd4rs_loops::fill;

custom_op! {
    /// The mean and the variance along `axes`, or along all. The variance divides by `n`.
    #[doc(alias("var_mean"))]
    moments {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [mean: float_of(x), variance: float_of(x)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Reduction::new(x, &axes?).map(|along| (along.shape(keep_dims), along.shape(keep_dims)))?,
    }
    |launch| {
        Statistic::Variance { bias_corrected: false }.forward(launch, x, &axes, variance)?;
        Statistic::Mean.forward(launch, x, &axes, mean)
    }
}

custom_op! {
    /// The `count` of values along `axes`, and the `sums` and `squares` of their distances from
    /// `shift`, as `normalize_moments` takes them. A `shift` that is given is also the last output.
    sufficient_statistics {
        inputs: [x: NUMERIC, axes?: INTEGERS],
        outputs: [count: same_as(x), sums: same_as(x), squares: same_as(x), origin?: same_as(x)],
        t_args: [shift: Option<f64> = None], i_args: [axes or input: [i64] = []],
        shape: {
            let shape = sums_shape(x, &axes?, shift.unwrap_or(0.0))?;
            ([0; 0], shape.clone(), shape, shift.map(|_| [0; 0]))
        },
    }
    |launch| {
        let (along, shift) = (Reduction::new(x.spec(), &axes)?, shift.unwrap_or(0.0));
        reductions::shifted_sums(launch, x, &along, shift, Sums { values: sums, squares })?;
        fill(launch, count, along.count() as u64)?;
        origin.map_or(Ok(()), |origin| fill(launch, origin, shift))
    }
}

fn sums_shape(x: SpecRef, axes: &[i64], shift: f64) -> Result<Shape, ArrayError> {
    if !x.dtype().is_float() && Scalar::Float(shift).fit::<i64>().is_none() {
        return Err(ArrayError::Value(format!(
            "shift must be an integer where x is, but is {shift}"
        )));
    }
    Ok(Reduction::new(x, axes)?.shape(false))
}

custom_op! {
    /// The Euclidean distance from `point` to the box between the corners `lowest` and `highest`.
    knn_mindistance {
        inputs: [point: FLOATS, lowest: FLOATS, highest: FLOATS], outputs: [z: same_as(point)],
        shape: {
            lowest.require_shape("lowest", point.shape())?;
            highest.require_shape("highest", point.shape())?;
            [0; 0]
        },
    }
    |launch| reductions::distance_to_box(launch, point, lowest..=highest, z)
}

custom_op! {
    /// A hash of the values of `x` in row-major order, which ignores its shape. It is not fit for secrets.
    ///
    /// Each block of 32 values is hashed as Java hashes an array, in 64 bits, and so are the blocks'
    /// hashes, until one is left. A float counts by its bits, and a half type by those of its `f32`.
    hashcode { inputs: [x: NUMERIC], outputs: [z: of(I64)], shape: [0; 0] }
    |launch| fill(launch, z, reductions::hash(launch, x)?)
}
