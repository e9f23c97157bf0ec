//! The losses that take weights and a reduction.

use nd4rs_helpers::losses::{self, LossGradients, WeightedInputs};

use super::LossReduction;

weighted_loss_op! {
    /// The absolute error, with the terms `abs(predictions − labels)`.
    #[doc(alias("l1_loss"))]
    absolute_difference_loss {
        inputs: [predictions: ANY, weights: ANY, labels: ANY],
        terms: losses::absolute_difference(),
    }

    /// The gradients of `absolute_difference_loss` for its three inputs.
    absolute_difference_loss_grad { outputs: [dpredictions, dweights, dlabels] }
}

weighted_loss_op! {
    /// The squared error, with the terms `(predictions − labels)²`.
    #[doc(alias("mse_loss"))]
    mean_sqerr_loss {
        inputs: [predictions: ANY, weights: ANY, labels: ANY],
        terms: losses::squared_error(),
    }

    /// The gradients of `mean_sqerr_loss` for its three inputs.
    mean_sqerr_loss_grad { outputs: [dpredictions, dweights, dlabels] }
}

weighted_loss_op! {
    /// The Huber loss, which is quadratic for small errors and linear for large ones.
    ///
    /// With `d = abs(predictions − labels)`, a term is `d²/2` up to `delta`, and
    /// `delta·(d − delta/2)` beyond.
    huber_loss {
        inputs: [predictions: ANY, weights: ANY, labels: ANY], t_args: [delta],
        terms: losses::huber(delta),
    }

    /// The gradients of `huber_loss` for its three inputs.
    huber_loss_grad { outputs: [dpredictions, dweights, dlabels] }
}

weighted_loss_op! {
    /// The hinge loss for labels of 0 and 1, with the terms `max(0, 1 − (2·labels − 1)·logits)`.
    hinge_loss {
        inputs: [logits: ANY, weights: ANY, labels: ANY],
        terms: losses::hinge(),
    }

    /// The gradients of `hinge_loss` for its three inputs.
    hinge_loss_grad { outputs: [dlogits, dweights, dlabels] }
}

weighted_loss_op! {
    /// The binary cross-entropy of probabilities.
    ///
    /// For a prediction `p` and a label `y`, a term is
    /// `−y·ln(p + epsilon) − (1 − y)·ln(1 − p + epsilon)`.
    #[doc(alias("binary_cross_entropy"))]
    log_loss {
        inputs: [predictions: ANY, weights: ANY, labels: ANY], t_args: [epsilon],
        terms: losses::binary_log(epsilon),
    }

    /// The gradients of `log_loss` for its three inputs.
    log_loss_grad { outputs: [dpredictions, dweights, dlabels] }
}

weighted_loss_op! {
    /// The Poisson loss of counts, from the logarithms of their predicted rates.
    ///
    /// For a prediction `x` and a label `y`, a term is `eˣ − x·y`. `full` adds `ln y!`, as 0 for a
    /// label of 0, and as Stirling's `y·ln y − y + ln(2πy)/2` for any other.
    #[doc(alias("poisson_nll_loss"))]
    log_poisson_loss {
        inputs: [log_predictions: ANY, weights: ANY, labels: ANY], i_args: [full: bool = false],
        terms: losses::log_poisson(full),
    }

    /// The gradients of `log_poisson_loss` for its three inputs.
    log_poisson_loss_grad { outputs: [dlog_predictions, dweights, dlabels] }
}

weighted_loss_op! {
    /// The binary cross-entropy of `sigmoid(logits)`.
    ///
    /// For a logit `x` and a label `y`, a term is `max(x, 0) − x·y + ln(1 + e^−abs(x))`. Each label
    /// first becomes `y·(1 − smoothing) + smoothing/2`.
    #[doc(alias("binary_cross_entropy_with_logits"))]
    sigm_cross_entropy_loss {
        inputs: [logits: ANY, weights: ANY, labels: ANY], t_args: [smoothing],
        terms: losses::sigmoid_cross_entropy(smoothing),
    }

    /// The gradients of `sigm_cross_entropy_loss` for its three inputs.
    sigm_cross_entropy_loss_grad { outputs: [dlogits, dweights, dlabels] }
}

weighted_loss_op! {
    /// The cross-entropy of `softmax(logits)`, with the terms `−Σ labels·ln softmax(logits)` along
    /// the last axis.
    ///
    /// Each label `y` first becomes `y·(1 − smoothing) + smoothing/classes`. A logit of −∞ with a
    /// label of 0 adds nothing. The terms are shaped like `logits` without its last axis. If that
    /// leaves less than two axes, the reduction `none` returns them as a column, and `weights` may
    /// be a column or a row too.
    #[doc(alias("cross_entropy"))]
    softmax_cross_entropy_loss {
        inputs: [logits: FLOATS, weights: FLOATS, labels: NUMERIC], t_args: [smoothing],
        terms: losses::softmax_cross_entropy(smoothing),
    }

    /// The gradients of `softmax_cross_entropy_loss` for its three inputs.
    softmax_cross_entropy_loss_grad { outputs: [dlogits, dweights, dlabels] }
}

weighted_loss_op! {
    /// The cosine distance of unit vectors, with the terms `1 − Σ predictions·labels` along `axis`.
    ///
    /// The terms keep that axis with length 1. The inputs are not normalised.
    cosine_distance_loss {
        inputs: [predictions: ANY, weights: ANY, labels: ANY], i_args: [axis],
        terms: losses::cosine_distance(axis),
    }

    /// The gradients of `cosine_distance_loss` for its three inputs.
    cosine_distance_loss_grad { outputs: [dpredictions, dweights, dlabels] }
}

weighted_loss_op! {
    /// The squared error of the differences within each example, in linear time.
    ///
    /// Axis 0 is the batch, and the terms keep the other axes with length 1. With
    /// `d = predictions − labels`, an example's term is twice the mean of `(dᵢ − dⱼ)²` over its
    /// pairs of values, or 0 if it has none.
    mean_pairwssqerr_loss {
        inputs: [predictions: ANY, weights: ANY, labels: ANY],
        terms: losses::pairwise_squared_error(),
    }

    /// The gradients of `mean_pairwssqerr_loss` for its three inputs.
    mean_pairwssqerr_loss_grad { outputs: [dpredictions, dweights, dlabels] }
}
