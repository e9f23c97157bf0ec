//! Earlier signatures, which take their operands by position.

use nd4rs_array::{View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Contraction, Factors, MatrixProduct};
use crate::Result;

impl MatrixProduct {
    /// Whether the matrices of `x`, `y` and `z` are transposed. That does nothing to a vector.
    #[deprecated(note = "use `transpose_x`, `transpose_y` and `transpose_z`")]
    #[must_use]
    pub const fn transposed(self, [x, y, z]: [bool; 3]) -> MatrixProduct {
        self.transpose_x(x).transpose_y(y).transpose_z(z)
    }

    /// Writes the gradients for `x` and `y`, given the gradient `g` of the result.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, y]: [&View; 2],
        g: &View,
        [dx, dy]: [&mut ViewMut; 2],
    ) -> Result {
        self.gradients(launch, Factors { x, y }, g, Factors { x: Some(dx), y: Some(dy) })
    }
}

impl Contraction<'_> {
    /// Writes the gradients for `x` and `y`, given the gradient `g` of the result.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, y]: [&View; 2],
        g: &View,
        [dx, dy]: [&mut ViewMut; 2],
    ) -> Result {
        self.gradients(launch, Factors { x, y }, g, Factors { x: Some(dx), y: Some(dy) })
    }
}
