//! Earlier signatures, which take their operands by position.

use nd4rs_array::{View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Dense, DenseOperands};
use crate::Result;

impl Dense {
    /// Writes the gradients for `x`, `w` and `b`, given the gradient `g` of the result.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, w, b]: [&View; 3],
        g: &View,
        [dx, dw, db]: [&mut ViewMut; 3],
    ) -> Result {
        let gradients = DenseOperands { x: Some(dx), w: Some(dw), b: Some(db) };
        self.gradients(launch, DenseOperands { x, w, b }, g, gradients)
    }
}
