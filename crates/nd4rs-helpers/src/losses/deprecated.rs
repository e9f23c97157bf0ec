//! Earlier signatures, which take their operands by position.

use nd4rs_array::{Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Ctc, CtcInputs, LabelledLogits, Weighted, WeightedInputs};
use crate::Result;

fn weighted<T>([predictions, weights, labels]: [T; 3]) -> WeightedInputs<T> {
    WeightedInputs { predictions, weights, labels }
}

impl Weighted<'_> {
    /// Checks `[predictions, weights, labels]`, and gives the shape of the result.
    #[deprecated(note = "use `result_shape`")]
    pub fn output_shape(self, inputs: [SpecRef; 3]) -> Result<Shape> {
        self.result_shape(weighted(inputs))
    }

    /// Writes the loss of `[predictions, weights, labels]` to `z`.
    #[deprecated(note = "use `apply`")]
    pub fn forward(self, launch: &LaunchContext, inputs: [&View; 3], z: &mut ViewMut) -> Result {
        self.apply(launch, weighted(inputs), z)
    }

    /// Writes the gradient for each of `[predictions, weights, labels]`.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        inputs: [&View; 3],
        gradients: [&mut ViewMut; 3],
    ) -> Result {
        self.gradients(launch, weighted(inputs), weighted(gradients))
    }
}

fn ctc<T>([labels, logits, label_lengths, logit_lengths]: [T; 4]) -> CtcInputs<T> {
    CtcInputs { labels, logits, label_lengths, logit_lengths }
}

impl Ctc {
    /// Checks `[labels, logits, label_lengths, logit_lengths]`, and gives the shape of the result.
    #[deprecated(note = "use `result_shape`")]
    pub fn output_shape(self, inputs: [SpecRef; 4]) -> Result<Shape> {
        self.result_shape(ctc(inputs))
    }

    /// Writes the loss of each example to `z`.
    #[deprecated(note = "use `apply`")]
    pub fn forward(self, launch: &LaunchContext, inputs: [&View; 4], z: &mut ViewMut) -> Result {
        self.apply(launch, ctc(inputs), z)
    }

    /// Writes the gradient for the logits.
    #[deprecated(note = "use `gradient`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        inputs: [&View; 4],
        dlogits: &mut ViewMut,
    ) -> Result {
        self.gradient(launch, ctc(inputs), dlogits)
    }
}

/// `−Σ labels·ln softmax(logits)` along `axis`, which `z` lacks.
#[deprecated(note = "use `LabelledLogits::cross_entropy`")]
pub fn softmax_cross_entropy_along(
    launch: &LaunchContext,
    [logits, labels]: [&View; 2],
    axis: i64,
    z: &mut ViewMut,
) -> Result {
    LabelledLogits { logits, labels }.cross_entropy(launch, axis, z)
}

/// The gradients of the cross-entropy along `axis` for the logits and the labels.
#[deprecated(note = "use `LabelledLogits::cross_entropy_gradients`")]
pub fn softmax_cross_entropy_along_gradient(
    launch: &LaunchContext,
    [logits, labels]: [&View; 2],
    axis: i64,
    [dlogits, dlabels]: [&mut ViewMut; 2],
) -> Result {
    let gradients = LabelledLogits { logits: dlogits, labels: dlabels };
    LabelledLogits { logits, labels }.cross_entropy_gradients(launch, axis, gradients)
}

/// `−ln softmax(logits)[label]` along the last axis, which `labels` and `z` lack.
#[deprecated(note = "use `LabelledLogits::sparse_cross_entropy`")]
pub fn sparse_softmax_cross_entropy(
    launch: &LaunchContext,
    [labels, logits]: [&View; 2],
    z: &mut ViewMut,
) -> Result {
    LabelledLogits { logits, labels }.sparse_cross_entropy(launch, z)
}

/// The gradient of the sparse cross-entropy for the logits.
#[deprecated(note = "use `LabelledLogits::sparse_cross_entropy_gradient`")]
pub fn sparse_softmax_cross_entropy_gradient(
    launch: &LaunchContext,
    [labels, logits]: [&View; 2],
    dlogits: &mut ViewMut,
) -> Result {
    LabelledLogits { logits, labels }.sparse_cross_entropy_gradient(launch, dlogits)
}
