//! The activation whose gate is a hard sigmoid.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, formula};

use super::HardSigmoid;
use crate::Result;
use crate::elementwise::{backward, forward};

/// `x` times this gate of `x`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HardSwish(pub HardSigmoid);

impl HardSwish {
    pub fn forward(self, launch: &LaunchContext, x_z: InOut) -> Result {
        self.0.check()?;
        forward(launch, x_z, self.formula())
    }

    pub fn backward(self, launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
        self.0.check()?;
        let (alpha, [before, after]) = (self.0.alpha, self.0.shifts());
        let gated = formula!([alpha, before, after], |g, x| {
            let (gate, slope) =
                ((x + before).mul_add(alpha, after), (x + x + before).mul_add(alpha, after));
            gate.le(0.0).select(0.0, gate.ge(1.0).select(g, g * slope))
        });
        backward(launch, x, g_dx, gated)
    }

    pub(crate) fn formula(self) -> impl Formula<1> {
        let (alpha, [before, after]) = (self.0.alpha, self.0.shifts());
        formula!([alpha, before, after], |x| {
            let gate = (x + before).mul_add(alpha, after);
            // A closed gate turns an infinity into 0, not NaN.
            gate.le(0.0).select(0.0, x * gate.min(1.0))
        })
    }
}
