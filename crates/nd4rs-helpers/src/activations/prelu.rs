//! The ReLU whose negative slopes are learned.

use nd4rs_array::{ArrayError, InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, formula, reduce, zip, zip3};

use super::piecewise::leak;
use crate::Result;
use crate::elementwise::{require_gradient, require_same_shape};
use crate::reshaped::{Reshaped, ReshapedMut};

/// The shape in which [`prelu`] reads `alpha`: that of one example in `x`, with 1 for each of
/// `shared_axes`. `alpha` itself needs only the right length.
///
/// Axis 0 of `x` is the batch. As in libnd4j, a shared axis below 1 has `rank − 1` added to it.
pub fn prelu_alpha_shape(x: SpecRef, alpha: SpecRef, shared_axes: &[i64]) -> Result<Shape> {
    require_shape!(x.rank() > 1, "x must have a batch axis and at least one more, but is {x}");
    let mut shape = Shape::from(&x.shape()[1..]);
    let last = shape.len() as i64;
    for &given in shared_axes {
        let axis = if given < 1 { given + last } else { given };
        if !(1..=last).contains(&axis) {
            return Err(ArrayError::Value(format!(
                "shared axis {given} is out of range for x, which is {x}"
            )));
        }
        shape[axis as usize - 1] = 1;
    }
    let needed = SpecRef::new(alpha.dtype(), &shape).len();
    require_shape!(
        alpha.len() == needed,
        "alpha must have {needed} values, for shape {shape}, but is {alpha}"
    );
    Ok(shape)
}

/// `alpha·x` where `x < 0`, else `x`. See [`prelu_alpha_shape`] for how `alpha` lines up with `x`.
pub fn prelu(launch: &LaunchContext, x_z: InOut, alpha: &View, shared_axes: &[i64]) -> Result {
    let shape = prelu_alpha_shape(x_z.input_spec(), alpha.spec(), shared_axes)?;
    require_same_shape(&x_z)?;
    let alpha = Reshaped::new(launch, alpha, &shape)?;
    zip(launch, x_z, &alpha.view(), formula!(|x, alpha| leak(x, x, alpha)))
}

/// The gradients of [`prelu`] for `x` and for `alpha`.
pub fn prelu_derivative(
    launch: &LaunchContext,
    x: &View,
    alpha: &View,
    g_dx: InOut,
    dalpha: &mut ViewMut,
    shared_axes: &[i64],
) -> Result {
    prelu_gradients(launch, x, alpha, g_dx, Some(dalpha), shared_axes)
}

/// [`prelu_derivative`], with no work for a `dalpha` that is not wanted.
#[doc(hidden)]
pub fn prelu_gradients(
    launch: &LaunchContext,
    x: &View,
    alpha: &View,
    g_dx: InOut,
    dalpha: Option<&mut ViewMut>,
    shared_axes: &[i64],
) -> Result {
    let shape = prelu_alpha_shape(x.spec(), alpha.spec(), shared_axes)?;
    require_gradient(&g_dx, x.shape())?;
    g_dx.output_spec().require_type("dx", TypeSet::FLOATS)?;
    let aligned = Reshaped::new(launch, alpha, &shape)?;

    // This comes first, because `dx` may overwrite `g`.
    if let Some(dalpha) = dalpha {
        dalpha.spec().require_shape("dalpha", alpha.shape())?;
        let mut dalpha = ReshapedMut::new(launch, dalpha, &shape)?;
        let share = formula!(|x, g| x.lt(0.0).select(g * x, 0.0));
        reduce(launch, Fold::Sum, [x, &g_dx.input()], &mut dalpha.view_mut(), share)?;
        dalpha.finish(launch)?;
    }
    zip3(launch, g_dx, x, &aligned.view(), formula!(|g, x, alpha| leak(x, g, alpha)))
}
