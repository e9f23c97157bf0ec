//! The losses that take no reduction.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::bilinear;
use nd4rs_helpers::losses::{self, Ctc, CtcInputs, LabelledLogits, LossGradients, WeightedInputs};
use nd4rs_loops::{Fold, formula, reduce};

custom_op! {
    /// Half the sum of the squares of `x`.
    l2_loss { inputs: [x: ANY], outputs: [loss: float_of(x)], shape: [], gradient: l2_loss_bp }
    |launch| reduce(launch, Fold::Sum, [x], loss, formula!(|x| x * 0.5 * x))
}

custom_op! {
    /// The gradient of `l2_loss`: `g·x`.
    l2_loss_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", &[]).map(|()| x)?, in_place: [x -> dx as x_dx],
    }
    |launch| bilinear::multiply(launch, 1.0, x_dx, g)
}

custom_op! {
    /// The cross-entropy of a softmax: `−Σ labels·ln softmax(logits)` along `axis`, which it drops.
    ///
    /// A logit of −∞ with a label of 0 adds nothing.
    #[doc(alias("cross_entropy"))]
    softmax_cross_entropy_loss_with_logits {
        inputs: [logits: ANY, labels: ANY], outputs: [loss: float_of(logits, labels)],
        i_args: [axis = -1],
        shape: losses::softmax_cross_entropy_along_shape(logits, labels, axis)?,
        gradient: softmax_cross_entropy_loss_with_logits_grad(logits, labels, upstream(loss)),
    }
    |launch| LabelledLogits { logits, labels }.cross_entropy(launch, axis, loss)
}

custom_op! {
    /// The gradients of `softmax_cross_entropy_loss_with_logits` for both its inputs, or without `g`
    /// those of its sum.
    softmax_cross_entropy_loss_with_logits_grad {
        inputs: [logits: ANY, labels: ANY, g?: FLOATS],
        outputs: [dlogits: float_of(logits, labels), dlabels: float_of(logits, labels)],
        i_args: [axis = -1],
        shape: {
            losses::require_upstream(g, &losses::softmax_cross_entropy_along_shape(logits, labels, axis)?)?;
            (logits, labels)
        },
        skippable: [dlabels],
    }
    |launch| LabelledLogits { logits, labels }.cross_entropy_backward(launch, axis, g, dlogits, dlabels)
}

custom_op! {
    /// The cross-entropy of a softmax against class numbers: `−ln softmax(logits)[label]`.
    ///
    /// The classes are along the last axis of `logits`, which `labels` and the result lack. A label
    /// that is no class is an error.
    #[doc(alias("cross_entropy", "SoftmaxCrossEntropyLoss"))]
    sparse_softmax_cross_entropy_loss_with_logits {
        inputs: [labels: INTEGERS, logits: FLOATS], outputs: [loss: same_as(logits)],
        shape: losses::sparse_softmax_cross_entropy_shape(labels, logits)?,
        gradient: sparse_softmax_cross_entropy_loss_with_logits_grad(labels, logits, upstream(loss)) -> [logits],
    }
    |launch| LabelledLogits { logits, labels }.sparse_cross_entropy(launch, loss)
}

custom_op! {
    /// The gradient of `sparse_softmax_cross_entropy_loss_with_logits`: the softmax of `logits`, less 1
    /// at each label, times any `g` of its example.
    sparse_softmax_cross_entropy_loss_with_logits_grad {
        inputs: [labels: INTEGERS, logits: FLOATS, g?: FLOATS], outputs: [dlogits: same_as(logits)],
        shape: losses::require_upstream(g, &losses::sparse_softmax_cross_entropy_shape(labels, logits)?).map(|()| logits)?,
        in_place: [logits -> dlogits as logits_dlogits],
    }
    |launch| losses::sparse_cross_entropy_backward(launch, labels, logits_dlogits, g)
}

custom_op! {
    /// The binary cross-entropy of `sigmoid(logits)`, with a weight on its positive targets.
    ///
    /// For a logit `x` and a target `y` it is `−weight·y·ln sigmoid(x) − (1 − y)·ln sigmoid(−x)`.
    /// `weights` has one value, or one for each place on the last axis.
    #[doc(alias("binary_cross_entropy_with_logits"))]
    weighted_cross_entropy_with_logits {
        inputs: [targets: ANY, logits: ANY, weights: ANY],
        outputs: [loss: float_of(targets, logits, weights)],
        shape: losses::weighted_cross_entropy_shape(targets, logits, weights)?,
        in_place: [targets -> loss as targets_loss], gradient: weighted_cross_entropy_with_logits_bp,
    }
    |launch| losses::weighted_cross_entropy(launch, targets_loss, logits, weights)
}

custom_op! {
    /// The gradients of `weighted_cross_entropy_with_logits` for its three inputs.
    weighted_cross_entropy_with_logits_bp {
        inputs: [targets: ANY, logits: ANY, weights: ANY, g: FLOATS],
        outputs: [dtargets: same_as(g), dlogits: same_as(g), dweights: same_as(g)],
        shape: {
            g.require_shape("g", &losses::weighted_cross_entropy_shape(targets, logits, weights)?)?;
            (targets, logits, weights)
        },
        skippable: [dtargets, dweights],
    }
    |launch| {
        let inputs = WeightedInputs { predictions: logits, weights, labels: targets };
        let gradients = LossGradients { dpredictions: dlogits, dweights, dlabels: dtargets };
        losses::weighted_cross_entropy_backward(launch, inputs, g, gradients)
    }
}

custom_op! {
    /// The loss of connectionist temporal classification, for each example.
    ///
    /// It is `−ln` of the probability, under `softmax(logits)`, that the frames spell the labels
    /// once repeats are merged and the class `blank` is dropped. `labels` is `[batch, labels]`,
    /// `logits` is `[batch, frames, classes]`, and the lengths are `[batch]`. What lies past a length
    /// is not used. The loss is infinite where the frames are too few to spell the labels.
    ///
    /// A length out of range is an error, and so is a label that is the blank or no class.
    ctc_loss {
        inputs: [labels: INTEGERS, logits: FLOATS, label_lengths: INTEGERS, logit_lengths: INTEGERS],
        outputs: [loss: same_as(logits)], i_args: [blank: usize],
        shape: Ctc::new(blank).result_shape(CtcInputs { labels, logits, label_lengths, logit_lengths })?,
        gradient: ctc_loss_grad(labels, logits, label_lengths, logit_lengths, upstream(loss)) -> [logits],
    }
    |launch| Ctc::new(blank).apply(launch, CtcInputs { labels, logits, label_lengths, logit_lengths }, loss)
}

custom_op! {
    /// The gradient of `ctc_loss` for `logits`, or without `g` that of its sum.
    ///
    /// It is 0 past an example's length, and throughout an example whose loss is infinite.
    ctc_loss_grad {
        inputs: [labels: INTEGERS, logits: FLOATS, label_lengths: INTEGERS, logit_lengths: INTEGERS, g?: FLOATS],
        outputs: [dlogits: same_as(logits)], i_args: [blank: usize],
        shape: {
            let loss = Ctc::new(blank).result_shape(CtcInputs { labels, logits, label_lengths, logit_lengths })?;
            losses::require_upstream(g, &loss).map(|()| logits)?
        },
    }
    |launch| Ctc::new(blank).backpropagate(launch, CtcInputs { labels, logits, label_lengths, logit_lengths }, g, dlogits)
}
