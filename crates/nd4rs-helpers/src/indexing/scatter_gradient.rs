//! The gradients of a scatter, by undoing its updates from the last to the first.

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Combine, copy};

use super::Indexed;
use super::rows::Rows;
use crate::Result;

/// The float operands of a scatter, or the gradient for each.
#[derive(Debug)]
#[allow(missing_docs, reason = "they are named as in `scatter`")]
pub struct Scattered<T> {
    pub x: T,
    pub updates: T,
}

/// The gradients of `scatter`. At a tie of an extreme, the earlier value gets it.
pub fn scatter_gradients(
    launch: &LaunchContext,
    (combine, indexed): (Option<Combine>, Indexed),
    operands: Scattered<&View>,
    indices: &View,
    g: &View,
    gradients: Scattered<&mut ViewMut>,
) -> Result {
    let rows = Rows::new(launch, indexed, g.shape(), indices)?;
    let width: usize = g.shape()[rows.depth..].iter().product();
    let places =
        rows.numbers().iter().flat_map(|&row| row as usize * width..(row as usize + 1) * width);
    let in_f64 = |array: &View| -> Result<Scratch> {
        let mut scratch = launch.scratch(DType::F64, array.shape())?;
        copy(launch, array, &mut scratch.view_mut()).map(|()| scratch)
    };
    // The updates give way to their gradients, and so does the table to that of `x`.
    let (mut table, mut list, mut met) =
        (in_f64(operands.x)?, in_f64(operands.updates)?, in_f64(operands.updates)?);
    let (updates, met) =
        (list.view_mut().into_slice::<f64>()?, met.view_mut().into_slice::<f64>()?);

    let values = table.view_mut().into_slice::<f64>()?;
    for ((place, &update), met) in places.clone().zip(&*updates).zip(&mut *met) {
        *met = values[place];
        values[place] = step(combine, *met, update, 0.0).value;
    }
    copy(launch, g, &mut table.view_mut())?;
    let slopes = table.view_mut().into_slice::<f64>()?;
    for (place, (update, &met)) in places.rev().zip(updates.iter_mut().zip(&*met).rev()) {
        Step { for_old: slopes[place], for_update: *update, .. } =
            step(combine, met, *update, slopes[place]);
    }
    copy(launch, &table.view(), gradients.x)?;
    copy(launch, &list.view(), gradients.updates)
}

/// The result of one update, and the gradients for its operands.
struct Step {
    value: f64,
    for_old: f64,
    for_update: f64,
}

fn step(combine: Option<Combine>, old: f64, update: f64, g: f64) -> Step {
    let (value, for_old, for_update) = match combine {
        Some(Combine::Add) => (old + update, g, g),
        Some(Combine::Subtract) => (old - update, g, -g),
        Some(Combine::Multiply) => (old * update, g * update, g * old),
        Some(Combine::Divide) => (old / update, g / update, -g * (old / update) / update),
        Some(Combine::Max) if old >= update || old.is_nan() => (old, g, 0.0),
        Some(Combine::Min) if old <= update || old.is_nan() => (old, g, 0.0),
        _ => (update, 0.0, g),
    };
    Step { value, for_old, for_update }
}
