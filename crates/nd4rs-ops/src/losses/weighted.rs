//! The losses that take weights and a reduction.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::losses::{self, Weighted};

use super::LossReduction;

/// Declares a weighted loss and its gradient. Its own I argument follows `reduction`.
macro_rules! weighted_loss {
    (
        $(#[doc = $doc:expr])*
        $name:ident, $gradient:ident($x:ident -> $dx:ident: $types:ident, labels: $label_types:ident)
        $(t_args: [$t:ident])? $(i_args: [$($i:tt)+])? = $loss:expr
    ) => {
        custom_op! {
            $(#[doc = $doc])*
            ///
            /// Each term is multiplied by its weight. `weights` is one value, or broadcasts to the
            /// terms, and a weight of 0 cancels even an infinite term. `reduction` then gives the
            /// terms (`none`, 0), their `sum` (1), that over the sum of their weights
            /// (`weighted_mean`, 2), or over the number of them whose weight is not 0
            /// (`sum_by_nonzero_weights`, 3). Where that divisor is 0, so is the loss.
            $name {
                inputs: [$x: $types, weights: $types, labels: $label_types],
                outputs: [loss: float_of($x, weights, labels)],
                $(t_args: [$t],)? i_args: [reduction: LossReduction $(, $($i)+)?],
                shape: Weighted::new(&$loss, reduction.mode()).output_shape([$x, weights, labels])?,
                gradient: $gradient($x, weights, labels),
            }
            |launch| Weighted::new(&$loss, reduction.mode()).forward(launch, [$x, weights, labels], loss)
        }

        custom_op! {
            #[doc = concat!(" The gradients of `", stringify!($name), "` for its three inputs.")]
            ///
            /// It takes no upstream gradient. With the reduction `none`, they are those of the sum.
            $gradient {
                inputs: [$x: $types, weights: $types, labels: $label_types],
                outputs: [
                    $dx: float_of($x, weights, labels),
                    dweights: float_of($x, weights, labels),
                    dlabels: float_of($x, weights, labels),
                ],
                $(t_args: [$t],)? i_args: [reduction: LossReduction $(, $($i)+)?],
                shape: {
                    Weighted::new(&$loss, reduction.mode()).output_shape([$x, weights, labels])?;
                    ($x, weights, labels)
                },
            }
            |launch| Weighted::new(&$loss, reduction.mode())
                .backward(launch, [$x, weights, labels], [$dx, dweights, dlabels])
        }
    };
}

weighted_loss! {
    /// The absolute error, with the terms `abs(predictions − labels)`.
    absolute_difference_loss, absolute_difference_loss_grad(predictions -> dpredictions: ANY, labels: ANY)
    = losses::absolute_difference()
}

weighted_loss! {
    /// The squared error, with the terms `(predictions − labels)²`.
    mean_sqerr_loss, mean_sqerr_loss_grad(predictions -> dpredictions: ANY, labels: ANY)
    = losses::squared_error()
}

weighted_loss! {
    /// The Huber loss, which is quadratic for small errors and linear for large ones.
    ///
    /// With `d = abs(predictions − labels)`, a term is `d²/2` up to `delta`, and
    /// `delta·(d − delta/2)` beyond.
    huber_loss, huber_loss_grad(predictions -> dpredictions: ANY, labels: ANY)
    t_args: [delta] = losses::huber(delta)
}

weighted_loss! {
    /// The hinge loss for labels of 0 and 1, with the terms `max(0, 1 − (2·labels − 1)·logits)`.
    hinge_loss, hinge_loss_grad(logits -> dlogits: ANY, labels: ANY)
    = losses::hinge()
}

weighted_loss! {
    /// The binary cross-entropy of probabilities.
    ///
    /// For a prediction `p` and a label `y`, a term is
    /// `−y·ln(p + epsilon) − (1 − y)·ln(1 − p + epsilon)`.
    log_loss, log_loss_grad(predictions -> dpredictions: ANY, labels: ANY)
    t_args: [epsilon] = losses::binary_log(epsilon)
}

weighted_loss! {
    /// The Poisson loss of counts, from the logarithms of their predicted rates.
    ///
    /// For a prediction `x` and a label `y`, a term is `eˣ − x·y`. `full` adds `ln y!`, as 0 for a
    /// label of 0, and as Stirling's `y·ln y − y + ln(2πy)/2` for any other.
    log_poisson_loss, log_poisson_loss_grad(log_predictions -> dlog_predictions: ANY, labels: ANY)
    i_args: [full: bool = false] = losses::log_poisson(full)
}

weighted_loss! {
    /// The binary cross-entropy of `sigmoid(logits)`.
    ///
    /// For a logit `x` and a label `y`, a term is `max(x, 0) − x·y + ln(1 + e^−abs(x))`. Each label
    /// first becomes `y·(1 − smoothing) + smoothing/2`.
    sigm_cross_entropy_loss, sigm_cross_entropy_loss_grad(logits -> dlogits: ANY, labels: ANY)
    t_args: [smoothing] = losses::sigmoid_cross_entropy(smoothing)
}

weighted_loss! {
    /// The cross-entropy of `softmax(logits)`, with the terms `−Σ labels·ln softmax(logits)` along
    /// the last axis.
    ///
    /// Each label `y` first becomes `y·(1 − smoothing) + smoothing/classes`. A logit of −∞ with a
    /// label of 0 adds nothing. The terms are shaped like `logits` without its last axis. If that
    /// leaves less than two axes, the reduction `none` returns them as a column, and `weights` may
    /// be a column or a row too.
    softmax_cross_entropy_loss, softmax_cross_entropy_loss_grad(logits -> dlogits: FLOATS, labels: NUMERIC)
    t_args: [smoothing] = losses::softmax_cross_entropy(smoothing)
}

weighted_loss! {
    /// The cosine distance of unit vectors, with the terms `1 − Σ predictions·labels` along `axis`.
    ///
    /// The terms keep that axis with length 1. The inputs are not normalised.
    cosine_distance_loss, cosine_distance_loss_grad(predictions -> dpredictions: ANY, labels: ANY)
    i_args: [axis] = losses::cosine_distance(axis)
}

weighted_loss! {
    /// The squared error of the differences within each example, in linear time.
    ///
    /// Axis 0 is the batch, and the terms keep the other axes with length 1. With
    /// `d = predictions − labels`, an example's term is twice the mean of `(dᵢ − dⱼ)²` over its
    /// pairs of values, or 0 if it has none.
    mean_pairwssqerr_loss, mean_pairwssqerr_loss_grad(predictions -> dpredictions: ANY, labels: ANY)
    = losses::pairwise_squared_error()
}
