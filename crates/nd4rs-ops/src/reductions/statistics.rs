//! Sums, extremes and moments.

use super::statistic;

statistic! {
    /// The sum along `axes`, or along all. Floats are added in nested blocks, and integers wrap.
    reduce_sum -> same_as = Sum;
    /// The gradient of `reduce_sum`: `g`, repeated.
    reduce_sum_bp;

    /// The product along `axes`, or along all. Integers wrap.
    reduce_prod -> same_as = Product;
    /// The gradient of `reduce_prod`: `g` times the other factors, also where some are 0.
    reduce_prod_bp;

    /// The largest value along `axes`, or along all. That of no values is the lowest of the type.
    reduce_max -> same_as = Max;
    /// The gradient of `reduce_max`: `g` at the first largest value, and 0 elsewhere.
    reduce_max_bp;

    /// The smallest value along `axes`, or along all. That of no values is the highest of the type.
    reduce_min -> same_as = Min;
    /// The gradient of `reduce_min`: `g` at the first smallest value, and 0 elsewhere.
    reduce_min_bp;

    /// The mean along `axes`, or along all. That of no values is NaN.
    reduce_mean -> float_of = Mean;
    /// The gradient of `reduce_mean`.
    reduce_mean_bp;

    /// The variance along `axes`, or along all. With `bias_corrected`, it divides by `n − 1`.
    reduce_variance -> float_of = Variance { bias_corrected };
    /// The gradient of `reduce_variance`.
    reduce_variance_bp;

    /// The standard deviation along `axes`, or along all. With `bias_corrected`, it divides by `n − 1`.
    reduce_stdev -> float_of = Deviation { bias_corrected };
    /// The gradient of `reduce_stdev`. That of a constant is 0.
    reduce_stdev_bp;

    /// `ln Σeˣ` along `axes`, or along all. It does not overflow.
    reduce_logsumexp -> float_of = LogSumExp;
    /// The gradient of `reduce_logsumexp`: `g` times the softmax of `x`.
    reduce_logsumexp_bp;
}
