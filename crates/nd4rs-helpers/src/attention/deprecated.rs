//! Earlier signatures, which take their operands by position.

use nd4rs_array::{Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Attention, Qkv};
use crate::Result;

impl Attention {
    /// Checks the operands, and gives the shape of the result.
    #[deprecated(note = "use `result_shape`")]
    pub fn output_shape(self, [q, k, v]: [SpecRef; 3], mask: Option<SpecRef>) -> Result<Shape> {
        self.result_shape(Qkv { q, k, v }, mask)
    }

    /// Writes the result to `z`.
    #[deprecated(note = "use `apply`")]
    pub fn forward(
        self,
        launch: &LaunchContext,
        [q, k, v]: [&View; 3],
        mask: Option<&View>,
        z: &mut ViewMut,
    ) -> Result {
        self.apply(launch, Qkv { q, k, v }, mask, z)
    }

    /// Writes the gradients for `q`, `k` and `v`, given the gradient `g` of the result.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        [q, k, v]: [&View; 3],
        mask: Option<&View>,
        g: &View,
        [dq, dk, dv]: [&mut ViewMut; 3],
    ) -> Result {
        self.gradients(launch, Qkv { q, k, v }, mask, g, Qkv { q: dq, k: dk, v: dv })
    }
}
