//! Running sums and products.
//!
//! A scan runs through its `axes` as one, in row-major order, and through all if none is given.
//! With `exclusive` each result leaves out its own value, and with `reverse` it starts from the end.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, MAX_RANK, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_declarable::expansion::List;
use nd4rs_helpers::scans::{self, ScanMode};
use nd4rs_helpers::{LaunchContext, Reduction};
use nd4rs_loops::copy;

custom_op! {
    /// The running sum along `axes`, or through all values. Integers wrap.
    ///
    /// Floats are added in blocks, which keeps long sums accurate. So the last bit of a result can
    /// differ from that of the one before plus its value.
    cumsum {
        inputs: [x: NUMERIC, axes?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [exclusive: bool = false, reverse: bool = false, axes or input: [i64] = []],
        shape: check(x, axes.as_deref()).map(|()| x)?, in_place: [x -> z as x_z], gradient: cumsum_bp,
    }
    |launch| scans::cumsum(launch, x_z, &axes, ScanMode { exclusive, reverse })
}

custom_op! {
    /// The running sum of `g` from the other end.
    ///
    /// Axes that come as an input come before `g`, and `d_axes` is a copy of them.
    cumsum_bp {
        inputs: [x: NUMERIC, axes_input?: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), d_axes?: same_as(axes_input)],
        i_args: [exclusive: bool = false, reverse: bool = false, axes: [i64] = []],
        shape: gradient_shapes(x, axes_input, axes, g)?, in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| with_axes(launch, axes_input, axes, d_axes, |axes| {
        scans::cumsum_derivative(launch, g_dx, axes, ScanMode { exclusive, reverse })
    })
}

custom_op! {
    /// The running product along `axes`, or through all values. Integers wrap.
    cumprod {
        inputs: [x: ANY, axes?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [exclusive: bool = false, reverse: bool = false, axes or input: [i64] = []],
        shape: check(x, axes.as_deref()).map(|()| x)?, in_place: [x -> z as x_z], gradient: cumprod_bp,
    }
    |launch| scans::cumprod(launch, x_z, &axes, ScanMode { exclusive, reverse })
}

custom_op! {
    /// The gradient of the running product, also where values of `x` are 0.
    ///
    /// Axes that come as an input come before `g`, and `d_axes` is a copy of them.
    cumprod_bp {
        inputs: [x: ANY, axes_input?: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), d_axes?: same_as(axes_input)],
        i_args: [exclusive: bool = false, reverse: bool = false, axes: [i64] = []],
        shape: gradient_shapes(x, axes_input, axes, g)?,
    }
    |launch| with_axes(launch, axes_input, axes, d_axes, |axes| {
        scans::cumprod_derivative(launch, x, axes, ScanMode { exclusive, reverse }, g, dx)
    })
}

type Axes = List<i64>;

/// The result is shaped like `x`, even where the axes are not yet known.
fn check(x: SpecRef, axes: Result<&[i64], &ArrayError>) -> Result<(), ArrayError> {
    match axes {
        Err(ArrayError::UnknownValues { .. }) => Ok(()),
        axes => Reduction::new(x, axes.map_err(ArrayError::clone)?).map(drop),
    }
}

fn gradient_shapes<'a>(
    x: SpecRef<'a>,
    axes_input: Option<SpecRef<'a>>,
    axes: Axes,
    g: SpecRef,
) -> Result<(SpecRef<'a>, Option<SpecRef<'a>>), ArrayError> {
    g.require_shape("g", x.shape())?;
    check(x, read_axes(axes_input, axes).as_deref())?;
    Ok((x, axes_input))
}

/// `axes or input` would hide the input, which a gradient needs for its second output.
fn read_axes(input: Option<SpecRef>, argument: Axes) -> Result<Axes, ArrayError> {
    let Some(input) = input else { return Ok(argument) };
    require_shape!(
        argument.is_empty(),
        "axes must be given as an input or as an argument, not both"
    );
    require_shape!(
        input.len() <= MAX_RANK,
        "axes must have {MAX_RANK} values at most, but is {input}"
    );
    let refuse = |axis| ArrayError::Value(format!("axes must be integers, but one is {axis}"));
    input.values("axes")?.scalars().map(|axis| axis.fit().ok_or_else(|| refuse(axis))).collect()
}

/// Runs a gradient, and then copies the input `axes`, if there is one.
fn with_axes(
    launch: &LaunchContext,
    input: Option<&View>,
    argument: Axes,
    d_axes: Option<&mut ViewMut>,
    gradient: impl FnOnce(&[i64]) -> Result<(), ArrayError>,
) -> Result<(), ArrayError> {
    gradient(&read_axes(input.map(View::spec), argument)?)?;
    input.zip(d_axes).map_or(Ok(()), |(input, d_axes)| copy(launch, input, d_axes))
}
