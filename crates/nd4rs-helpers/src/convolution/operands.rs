//! The operands of a convolution, and their gradients.

use nd4rs_array::{SpecRef, View};

/// The operands of a [`Layer`](super::Layer).
#[derive(Clone, Copy, Debug)]
pub struct Operands<T> {
    /// The images.
    pub x: T,
    /// The weights.
    pub w: T,
    /// A value for each channel of the result.
    pub bias: Option<T>,
}

impl<'a> Operands<&'a View<'_>> {
    pub(super) fn specs(self) -> Operands<SpecRef<'a>> {
        Operands { x: self.x.spec(), w: self.w.spec(), bias: self.bias.map(View::spec) }
    }
}

/// The gradients for [`Operands`]. One that is `None` costs nothing.
#[derive(Debug)]
pub struct Gradients<T> {
    /// For the images.
    pub dx: Option<T>,
    /// For the weights.
    pub dw: Option<T>,
    /// For the bias.
    pub dbias: Option<T>,
}

/// The operands of a [`Separable`](super::Separable) layer.
#[derive(Clone, Copy, Debug)]
pub struct SeparableOperands<T> {
    /// The images.
    pub x: T,
    /// The depthwise weights.
    pub w: T,
    /// The pointwise weights. With no `bias`, it is the bias unless it has four axes.
    pub pointwise: Option<T>,
    /// A value for each channel of the result.
    pub bias: Option<T>,
}

impl<'a> SeparableOperands<&'a View<'_>> {
    pub(super) fn specs(self) -> SeparableOperands<SpecRef<'a>> {
        SeparableOperands {
            x: self.x.spec(),
            w: self.w.spec(),
            pointwise: self.pointwise.map(View::spec),
            bias: self.bias.map(View::spec),
        }
    }
}

/// The gradients for [`SeparableOperands`]. One that is `None` costs nothing.
#[derive(Debug)]
pub struct SeparableGradients<T> {
    /// For the images.
    pub dx: Option<T>,
    /// For the depthwise weights.
    pub dw: Option<T>,
    /// For the operand `pointwise`.
    pub dpointwise: Option<T>,
    /// For the bias.
    pub dbias: Option<T>,
}
