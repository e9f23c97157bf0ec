//! The parameters of the normalisations, and their gradients.

/// The statistics of each channel, or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct Moments<T> {
    /// The mean.
    pub mean: T,
    /// The variance.
    pub variance: T,
}

/// The learnt transform of each normalised channel, or the gradient for each part of it.
#[derive(Clone, Copy, Debug)]
pub struct Affine<T> {
    /// The scale.
    pub gamma: T,
    /// The offset.
    pub beta: T,
}

/// The gradients for the parameters of a [`BatchNorm`](super::BatchNorm).
#[derive(Debug)]
pub struct BatchNormGradients<T> {
    /// Given in inference, where the moments are inputs like the others. `None` means training:
    /// they are those of `x` itself, so what flows through them is part of the gradient for `x`.
    pub moments: Option<Moments<T>>,
    /// Those that are wanted for `gamma` and `beta`.
    pub affine: Affine<Option<T>>,
}

/// The gradients of a [`LayerNorm`](super::LayerNorm).
#[derive(Debug)]
pub struct LayerNormGradients<T> {
    /// For the input.
    pub dx: T,
    /// For the gain.
    pub dgain: T,
    /// For the bias, if it is wanted.
    pub dbias: Option<T>,
}
