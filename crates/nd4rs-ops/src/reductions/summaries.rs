//! Several statistics at once, and single numbers that stand for an array.

use nd4rs_array::{ArrayError, Scalar, Shape, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::Reduction;
use nd4rs_helpers::reductions::{self, Statistic, Sums};
use nd4rs_loops::fill;

use crate::known::check_if_known;

custom_op! {
    /// The mean and the variance along `axes`, or along all. The variance divides by `n`.
    #[doc(alias("var_mean"))]
    moments {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [mean: float_of(x), variance: float_of(x)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Reduction::new(x, &axes?).map(|along| (along.shape(keep_dims), along.shape(keep_dims)))?,
        gradient: moments_bp(x, upstream(mean), upstream(variance), axes) -> [x],
    }
    |launch| {
        Statistic::Variance { bias_corrected: false }.forward(launch, x, &axes, variance)?;
        Statistic::Mean.forward(launch, x, &axes, mean)
    }
}

custom_op! {
    /// The gradient of `moments`.
    moments_bp {
        inputs: [x: ANY, g_mean: FLOATS, g_variance: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g_mean, g_variance)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: {
            check_if_known(|| Reduction::new(x, &axes?)?.require_result("g_mean", g_mean))?;
            g_variance.require_shape("g_variance", g_mean.shape()).map(|()| x)?
        },
    }
    |launch| reductions::moments_gradient(launch, x, &axes, g_mean, g_variance, dx)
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
        gradient: sufficient_statistics_bp(x, upstream(count), upstream(sums), upstream(squares), axes) -> [x],
    }
    |launch| {
        let (along, shift) = (Reduction::new(x.spec(), &axes)?, shift.unwrap_or(0.0));
        reductions::shifted_sums(launch, x, &along, shift, Sums { values: sums, squares })?;
        fill(launch, count, along.count() as u64)?;
        origin.map_or(Ok(()), |origin| fill(launch, origin, shift))
    }
}

custom_op! {
    /// The gradient of `sufficient_statistics`: `g_sums + 2·(x − shift)·g_squares`.
    sufficient_statistics_bp {
        inputs: [x: NUMERIC, g_count: FLOATS, g_sums: FLOATS, g_squares: FLOATS, axes?: INTEGERS],
        outputs: [dx: same_as(g_sums, g_squares)],
        t_args: [shift: Option<f64> = None], i_args: [axes or input: [i64] = []],
        shape: {
            g_count.require_shape("g_count", &[])?;
            check_if_known(|| Reduction::new(x, &axes?)?.require_result("g_sums", g_sums))?;
            g_squares.require_shape("g_squares", g_sums.shape()).map(|()| x)?
        },
        shape_only: [g_count],
    }
    |launch| {
        let (along, upstream) = (Reduction::new(x.spec(), &axes)?, Sums { values: g_sums, squares: g_squares });
        reductions::shifted_sums_gradient(launch, x, &along, shift.unwrap_or(0.0), upstream, dx)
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
        gradient: knn_mindistance_bp,
    }
    |launch| reductions::distance_to_box(launch, point, lowest..=highest, z)
}

custom_op! {
    /// The gradients of `knn_mindistance` for its three inputs. They are 0 for a point in the box.
    knn_mindistance_bp {
        inputs: [point: FLOATS, lowest: FLOATS, highest: FLOATS, g: FLOATS],
        outputs: [dpoint: same_as(g), dlowest: same_as(g), dhighest: same_as(g)],
        shape: {
            lowest.require_shape("lowest", point.shape())?;
            highest.require_shape("highest", point.shape())?;
            g.require_shape("g", &[]).map(|()| (point, lowest, highest))?
        },
    }
    |launch| {
        let dcorners = dlowest.view_mut()..=dhighest.view_mut();
        reductions::distance_to_box_gradients(launch, point, lowest..=highest, g, dpoint, dcorners)
    }
}

custom_op! {
    /// A hash of the values of `x` in row-major order, which ignores its shape. It is not fit for secrets.
    ///
    /// Each block of 32 values is hashed as Java hashes an array, in 64 bits, and so are the blocks'
    /// hashes, until one is left. A float counts by its bits, and a half type by those of its `f32`.
    hashcode { inputs: [x: NUMERIC], outputs: [z: of(I64)], shape: [0; 0] }
    |launch| fill(launch, z, reductions::hash(launch, x)?)
}
