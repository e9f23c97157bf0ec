//! What element-wise helpers share: their checks, and then a driver.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, map, zip};

use crate::{Result, checks};

/// `z = formula(x)`.
#[inline]
pub(crate) fn forward(launch: &LaunchContext, x_z: InOut, formula: impl Formula<1>) -> Result {
    require_same_shape(&x_z)?;
    map(launch, x_z, formula)
}

/// `dx = formula(g, x)`.
#[inline]
pub(crate) fn backward(
    launch: &LaunchContext,
    x: &View,
    g_dx: InOut,
    formula: impl Formula<2>,
) -> Result {
    require_gradient(&g_dx, x.shape())?;
    zip(launch, g_dx, x, formula)
}

#[inline]
pub(crate) fn require_same_shape(x_z: &InOut) -> Result {
    checks::same_shape(x_z.input_spec(), x_z.output_spec())
}

#[inline]
pub(crate) fn require_gradient(g_dx: &InOut, shape: &[usize]) -> Result {
    checks::gradient(g_dx.input_spec(), g_dx.output_spec(), shape)
}

/// Runs a helper that keeps its input's type: `floats` for a float output, and otherwise the
/// function that `integers` gives, with `T` as the integer type. A bool is a `u8` there.
macro_rules! keeping_type {
    ($launch:ident, $x_z:ident, floats: $formula:expr, integers: |$T:ident| $function:expr $(,)?) => {{
        let dtype = $x_z.output_spec().dtype();
        if dtype.is_float() {
            $crate::elementwise::forward($launch, $x_z, $formula)
        } else {
            $x_z.output_spec().require_type("the output", $x_z.input_spec().dtype())?;
            $crate::elementwise::require_same_shape(&$x_z)?;
            nd4rs_dispatch::match_dtype!(
                dtype,
                $T in INTEGERS => nd4rs_loops::map_values::<$T, $T>($launch, $x_z, $function),
                _ => {
                    type $T = u8;
                    nd4rs_loops::map_values::<$T, $T>($launch, $x_z, $function)
                }
            )
        }
    }};
}

pub(crate) use keeping_type;
