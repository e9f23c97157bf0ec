//! The concatenated ReLU.

use nd4rs_array::{InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{formula, map, zip3};

use crate::Result;

/// The shape of [`crelu`]'s result: that of `x`, twice as long in the last axis.
pub fn crelu_shape(x: SpecRef) -> Result<Shape> {
    require_shape!(x.rank() > 0, "x must have an axis to join along, but is {x}");
    let mut shape = Shape::from(x.shape());
    shape[x.rank() - 1] = shape[x.rank() - 1].saturating_mul(2);
    Ok(shape)
}

/// The shape of [`crelu_derivative`]'s result: that of `x`.
pub fn crelu_derivative_shape(x: SpecRef, g: SpecRef) -> Result<Shape> {
    g.require_type("g", TypeSet::FLOATS)?;
    g.require_shape("g", &crelu_shape(x)?)?;
    Ok(x.shape().into())
}

/// `max(x, 0)` and `max(−x, 0)`, joined along the last axis.
pub fn crelu(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    z.spec().require_shape("z", &crelu_shape(x.spec())?)?;
    let (last, half) = (x.rank() - 1, x.shape()[x.rank() - 1]);
    let positive = &mut z.view_mut().slice(last, 0..half)?;
    map(launch, InOut::new(x, positive), formula!(|x| x.max(0.0)))?;
    let negative = &mut z.view_mut().slice(last, half..2 * half)?;
    map(launch, InOut::new(x, negative), formula!(|x| (V::from(0.0) - x).max(0.0)))
}

/// The first half of `g` where `x > 0`, minus the second half where `x < 0`.
pub fn crelu_derivative(launch: &LaunchContext, x: &View, g: &View, dx: &mut ViewMut) -> Result {
    dx.spec().require_shape("dx", &crelu_derivative_shape(x.spec(), g.spec())?)?;
    let (last, half) = (x.rank() - 1, x.shape()[x.rank() - 1]);
    let (positive, negative) = (g.slice(last, 0..half)?, g.slice(last, half..2 * half)?);
    let slope = formula!(|x, positive, negative| x
        .gt(0.0)
        .select(positive, x.lt(0.0).select(-negative, 0.0)));
    zip3(launch, InOut::new(x, dx), &positive, &negative, slope)
}
