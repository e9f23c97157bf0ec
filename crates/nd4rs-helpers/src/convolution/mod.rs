//! Convolution layers in one to three dimensions, forward and backward.

mod layer;
mod operands;
mod plan;
mod separable;

pub use layer::{Kind, Layer, WeightOrder};
pub use operands::{Gradients, Operands, SeparableGradients, SeparableOperands};
pub use separable::Separable;
