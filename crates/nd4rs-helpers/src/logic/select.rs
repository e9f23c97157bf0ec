use nd4rs_array::{ArrayError, DType, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, formula, zip3_values};

use crate::Result;
use crate::broadcast::sum_terms_back;
use crate::reshaped::{Reshaped, ReshapedMut};

/// Checks the operands of [`select`], and gives the shape in which `condition` broadcasts to them.
///
/// `x` and `y` have one shape. `condition` has that too, or one value for each index of their first
/// axis, or one value.
pub fn select_condition_shape(condition: SpecRef, x: SpecRef, y: SpecRef) -> Result<Shape> {
    require_shape!(y.has_shape(x.shape()), "y must be shaped like x (y is {y}, x is {x})");
    if condition.has_shape(x.shape()) {
        return Ok(x.shape().into());
    }
    require_shape!(
        condition.len() == 1 || Some(&condition.len()) == x.shape().first(),
        "condition must be shaped like x, or have one value for each of its rows, or one value \
         (condition is {condition}, x is {x})"
    );
    Ok((0..x.rank()).map(|axis| if axis == 0 { condition.len() } else { 1 }).collect())
}

/// `x` where `condition` is true, and `y` elsewhere.
pub fn select(launch: &LaunchContext, condition: &View, x_z: InOut, y: &View) -> Result {
    let shape = select_condition_shape(condition.spec(), x_z.input_spec(), y.spec())?;
    x_z.output_spec().require_shape("the output", y.shape())?;
    select_broadcast(launch, &Reshaped::new(launch, condition, &shape)?.view(), x_z, y)
}

/// [`select`] for operands that broadcast to the output.
pub fn select_broadcast(launch: &LaunchContext, condition: &View, x_z: InOut, y: &View) -> Result {
    match_dtype!(x_z.output_spec().dtype(), T => {
        zip3_values(launch, x_z, y, condition, |x: T, y: T, is_true: bool| if is_true { x } else { y })
    })
}

/// Sums `g` into `dx` where `condition` is true, and into `dy` elsewhere. `condition` has the
/// shape `aligned` for that, in which it broadcasts to `g`.
pub fn select_gradients(
    launch: &LaunchContext,
    condition: &View,
    aligned: &[usize],
    g: &View,
    dx: Option<&mut ViewMut>,
    dy: Option<&mut ViewMut>,
) -> Result {
    let condition = Reshaped::new(launch, condition, aligned)?;
    let sum_where = |truth: f64, gradient: Option<&mut ViewMut>| {
        let taken = formula!([truth], |g, condition| {
            let is_true: V = condition.eq(0.0).select(0.0, 1.0);
            is_true.eq(truth).select(g, 0.0)
        });
        sum_terms_back(launch, [g, &condition.view()], gradient, taken)
    };
    sum_where(1.0, dx)?;
    sum_where(0.0, dy)
}

/// `x`, with the next of `values` wherever `condition`, of the same shape, is true. A single value
/// serves for all.
pub fn place(
    launch: &LaunchContext,
    condition: &View,
    x: &View,
    values: &View,
    z: &mut ViewMut,
) -> Result {
    condition.spec().require_shape("condition", x.shape())?;
    z.spec().require_shape("z", x.shape())?;
    if values.len() == 1 {
        return select(
            launch,
            condition,
            InOut::new(&values.reshape([])?.broadcast(x.shape())?, z),
            x,
        );
    }
    let dtype = z.dtype();
    let (condition, values) = (
        Reshaped::contiguous(launch, condition, DType::Bool)?,
        Reshaped::contiguous(launch, values, dtype)?,
    );
    let (truths, values) = (condition.view().as_slice::<bool>()?, values.view());
    require_enough(truths, values.len())?;
    let mut z = ReshapedMut::contiguous(launch, z, dtype)?;
    copy(launch, x, &mut z.view_mut())?;
    match_dtype!(dtype, T => {
        let places = z.view_mut().into_slice::<T>()?.iter_mut().zip(truths).filter(|(_, is_true)| **is_true);
        places.zip(values.as_slice::<T>()?).for_each(|((place, _), &value)| *place = value);
    });
    z.finish(launch)
}

/// The gradients of [`place`] that are wanted.
pub fn place_gradients(
    launch: &LaunchContext,
    condition: &View,
    g: &View,
    dx: Option<&mut ViewMut>,
    dvalues: Option<&mut ViewMut>,
) -> Result {
    match dvalues {
        Some(dvalue) if dvalue.len() == 1 => {
            let dvalue = &mut dvalue.view_mut().reshape([])?;
            select_gradients(launch, condition, g.shape(), g, Some(dvalue), None)?;
        }
        Some(dvalues) => {
            let truths = Reshaped::contiguous(launch, condition, DType::Bool)?;
            let truths = truths.view().as_slice::<bool>()?;
            require_enough(truths, dvalues.len())?;
            let g = Reshaped::contiguous(launch, g, DType::F64)?;
            let taken =
                g.view().as_slice::<f64>()?.iter().zip(truths).filter(|(_, is_true)| **is_true);
            let (mut taken, mut dvalues) =
                (taken.map(|(&g, _)| g), ReshapedMut::contiguous(launch, dvalues, DType::F64)?);
            dvalues.view_mut().into_slice()?.fill_with(|| taken.next().unwrap_or(0.0));
            dvalues.finish(launch)?;
        }
        None => {}
    }
    select_gradients(launch, condition, g.shape(), g, None, dx)
}

fn require_enough(truths: &[bool], values: usize) -> Result {
    let needed = truths.iter().filter(|&&is_true| is_true).count();
    if needed > values {
        let message = format!("condition is true {needed} times, but there are {values} values");
        return Err(ArrayError::Value(message));
    }
    Ok(())
}
