//! The inputs of the losses.

use nd4rs_array::{SpecRef, View};

/// The inputs of a [`Weighted`](super::Weighted) loss, or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct WeightedInputs<T> {
    /// What the model gave.
    pub predictions: T,
    /// One value, or values that broadcast to the terms.
    pub weights: T,
    /// What it should have given, shaped like the predictions.
    pub labels: T,
}

impl<'a> WeightedInputs<&'a View<'_>> {
    pub(super) fn specs(self) -> WeightedInputs<SpecRef<'a>> {
        WeightedInputs {
            predictions: self.predictions.spec(),
            weights: self.weights.spec(),
            labels: self.labels.spec(),
        }
    }
}

/// The gradients of a loss with weights. As a rule only that for the predictions is wanted.
#[derive(Debug)]
pub struct LossGradients<T> {
    /// For what the model gave.
    pub dpredictions: T,
    /// For the weights.
    pub dweights: Option<T>,
    /// For the labels.
    pub dlabels: Option<T>,
}

/// The inputs of the [`Ctc`](super::Ctc) loss. What lies past a length is not used.
#[derive(Clone, Copy, Debug)]
pub struct CtcInputs<T> {
    /// `[batch, labels]`.
    pub labels: T,
    /// `[batch, frames, classes]`.
    pub logits: T,
    /// The number of labels of each example, `[batch]`.
    pub label_lengths: T,
    /// The number of frames of each example, `[batch]`.
    pub logit_lengths: T,
}

impl<'a> CtcInputs<&'a View<'_>> {
    pub(super) fn specs(self) -> CtcInputs<SpecRef<'a>> {
        CtcInputs {
            labels: self.labels.spec(),
            logits: self.logits.spec(),
            label_lengths: self.label_lengths.spec(),
            logit_lengths: self.logit_lengths.spec(),
        }
    }
}

/// The inputs of a softmax cross-entropy, or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct LabelledLogits<T> {
    /// The scores of the classes.
    pub logits: T,
    /// A distribution over the classes, or for a sparse loss the number of the right one.
    pub labels: T,
}
