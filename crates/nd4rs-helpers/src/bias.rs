//! A bias for each channel, forward and backward.

use nd4rs_array::{InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fold, formula, mutable_copy, zip};

use crate::Result;
use crate::elementwise::{require_gradient, require_same_shape};
use crate::reshaped::{Reshaped, ReshapedMut};

/// The shape in which [`bias_add`] lines `bias` up with `x`. `bias` itself needs only a value for
/// each channel.
///
/// The channels are the last axis of `x`, or with `channels_first` axis 1.
pub fn bias_shape(x: SpecRef, bias: SpecRef, channels_first: bool) -> Result<Shape> {
    let axis = if channels_first { 1 } else { x.rank().saturating_sub(1) };
    require_shape!(axis < x.rank(), "x must have its channels in axis {axis}, but is {x}");
    let channels = x.shape()[axis];
    require_shape!(
        bias.len() == channels,
        "bias has {} values but x has {channels} channels (bias is {bias}, x is {x})",
        bias.len()
    );
    Ok((axis..x.rank()).map(|other| if other == axis { channels } else { 1 }).collect())
}

/// `z = x + bias`, along the channels that [`bias_shape`] names.
pub fn bias_add(launch: &LaunchContext, x_z: InOut, bias: &View, channels_first: bool) -> Result {
    let shape = bias_shape(x_z.input_spec(), bias.spec(), channels_first)?;
    require_same_shape(&x_z)?;
    let bias = Reshaped::new(launch, bias, &shape)?;
    zip(launch, x_z, &bias.view(), formula!(|x, bias| x + bias))
}

/// The gradients of [`bias_add`]: `g` for `x`, and its sum over each channel for the bias.
pub fn bias_add_derivative(
    launch: &LaunchContext,
    g_dx: InOut,
    dbias: &mut ViewMut,
    channels_first: bool,
) -> Result {
    let g = g_dx.input_spec();
    let shape = bias_shape(g, dbias.spec(), channels_first)?;
    require_gradient(&g_dx, g.shape())?;
    g_dx.output_spec().require_type("dx", TypeSet::FLOATS)?;
    dbias.spec().require_type("dbias", TypeSet::FLOATS)?;
    let mut dbias = ReshapedMut::new(launch, dbias, &shape)?;
    fold(launch, Fold::Sum, &g_dx.input(), &mut dbias.view_mut())?;
    dbias.finish(launch)?;
    mutable_copy(launch, g_dx).map(drop)
}
