//! The operands of a product.

use nd4rs_array::{TypeSet, View, ViewMut};

use crate::Result;

/// The two factors of a product, or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct Factors<T> {
    /// The left factor.
    pub x: T,
    /// The right factor.
    pub y: T,
}

pub(super) fn require_gradients(
    factors: Factors<&View>,
    gradients: &Factors<Option<&mut ViewMut>>,
) -> Result {
    for (name, gradient, factor) in
        [("dx", &gradients.x, factors.x), ("dy", &gradients.y, factors.y)]
    {
        let Some(gradient) = gradient else { continue };
        gradient.spec().require_type(name, TypeSet::FLOATS)?;
        gradient.spec().require_shape(name, factor.shape())?;
    }
    Ok(())
}
