//! Sums, extremes and moments.

use nd4rs_helpers::Reduction;
use nd4rs_helpers::reductions::Statistic;

reduction_op! {
    /// The sum along `axes`, or along all. Floats are added in nested blocks, and integers wrap.
    #[doc(alias("sum"))]
    reduce_sum { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, axes| Statistic::Sum.forward(launch, x, &axes, z);

    /// The gradient of `reduce_sum`: `g`, repeated.
    reduce_sum_bp {
        view: |g| g.reshape(Reduction::new(dx, &axes)?.shape(true))?.broadcast(dx.shape())?,
        shape_only: [x],
    }
    |launch, axes, g, dx| Statistic::Sum.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The product along `axes`, or along all. Integers wrap.
    #[doc(alias("prod"))]
    reduce_prod { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, axes| Statistic::Product.forward(launch, x, &axes, z);

    /// The gradient of `reduce_prod`: `g` times the other factors, also where some are 0.
    reduce_prod_bp {}
    |launch, axes, g, dx| Statistic::Product.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The largest value along `axes`, or along all. That of no values is the lowest of the type.
    #[doc(alias("amax", "max"))]
    reduce_max { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, axes| Statistic::Max.forward(launch, x, &axes, z);

    /// The gradient of `reduce_max`: `g` at the first largest value, and 0 elsewhere.
    reduce_max_bp {}
    |launch, axes, g, dx| Statistic::Max.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The smallest value along `axes`, or along all. That of no values is the highest of the type.
    #[doc(alias("amin", "min"))]
    reduce_min { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, axes| Statistic::Min.forward(launch, x, &axes, z);

    /// The gradient of `reduce_min`: `g` at the first smallest value, and 0 elsewhere.
    reduce_min_bp {}
    |launch, axes, g, dx| Statistic::Min.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The mean along `axes`, or along all. That of no values is NaN.
    #[doc(alias("mean"))]
    reduce_mean { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, axes| Statistic::Mean.forward(launch, x, &axes, z);

    /// The gradient of `reduce_mean`.
    reduce_mean_bp { shape_only: [x] }
    |launch, axes, g, dx| Statistic::Mean.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The variance along `axes`, or along all. With `bias_corrected`, it divides by `n − 1`.
    #[doc(alias("var"))]
    reduce_variance { inputs: [x: ANY], outputs: [z: float_of(x)], b_args: [bias_corrected or t = false] }
    |launch, axes| Statistic::Variance { bias_corrected }.forward(launch, x, &axes, z);

    /// The gradient of `reduce_variance`.
    reduce_variance_bp { b_args: [bias_corrected or t = false] }
    |launch, axes, g, dx| Statistic::Variance { bias_corrected }.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// The standard deviation along `axes`, or along all. With `bias_corrected`, it divides by `n − 1`.
    #[doc(alias("std"))]
    reduce_stdev { inputs: [x: ANY], outputs: [z: float_of(x)], b_args: [bias_corrected or t = false] }
    |launch, axes| Statistic::Deviation { bias_corrected }.forward(launch, x, &axes, z);

    /// The gradient of `reduce_stdev`. That of a constant is 0.
    reduce_stdev_bp { b_args: [bias_corrected or t = false] }
    |launch, axes, g, dx| Statistic::Deviation { bias_corrected }.backward(launch, x, &axes, g, dx);
}

reduction_op! {
    /// `ln Σeˣ` along `axes`, or along all. It does not overflow.
    #[doc(alias("logsumexp"))]
    reduce_logsumexp { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, axes| Statistic::LogSumExp.forward(launch, x, &axes, z);

    /// The gradient of `reduce_logsumexp`: `g` times the softmax of `x`.
    reduce_logsumexp_bp {}
    |launch, axes, g, dx| Statistic::LogSumExp.backward(launch, x, &axes, g, dx);
}
