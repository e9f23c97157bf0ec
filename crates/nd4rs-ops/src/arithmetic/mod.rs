//! Arithmetic on two arrays, which broadcast by NumPy's rule.
//!
//! Integers count by their values, and the result wraps. `NAME_bp(x, y, g)` returns the gradients for `x` and `y`, each
//! summed back to its operand's shape.

mod division;
mod extremes;
mod floored;
mod merging;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sums;

pub use division::*;
pub use extremes::*;
pub use floored::*;
pub use merging::*;
pub use sums::*;

use nd4rs_array::{ArrayError, InOut, View};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::by_value::Difference;

/// The body of an op that is one formula for floats, and one function for [integers](zip_integers).
macro_rules! binary {
    ($launch:ident, $x_z:ident, $y:ident, floats: |$a:ident, $b:ident| $floats:expr, integers: $($integers:tt)+) => {
        match $crate::arithmetic::gives_floats(&$x_z) {
            true => nd4rs_loops::zip($launch, $x_z, $y, nd4rs_loops::formula!(|$a, $b| $floats)),
            false => zip_integers!($launch, $x_z, $y, $($integers)+),
        }
    };
}

use binary;

fn gives_floats(x_z: &InOut) -> bool {
    x_z.output_spec().dtype().is_float()
}

/// Runs a gradient that depends on `x − y` alone, on operands in which no integer is rounded first.
fn of_difference(
    launch: &LaunchContext,
    [x, y]: [&View; 2],
    gradient: impl FnOnce(&View, &View) -> Result<(), ArrayError>,
) -> Result<(), ArrayError> {
    let difference = Difference::new(launch, &x.view(), &y.view())?;
    let [x, y] = difference.operands()?;
    gradient(&x, &y)
}
