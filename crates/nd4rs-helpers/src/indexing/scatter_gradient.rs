//! The gradients of scatters.

use std::slice;

use nd4rs_array::{DType, InOut, Shape, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Combine, Fold, copy, fold, map_values, put_rows, take_rows};

use super::Indexed;
use super::rows::Rows;
use crate::Result;
use crate::reshaped::Reshaped;

/// The float operands of a scatter, or the gradient for each.
#[derive(Debug)]
#[allow(missing_docs, reason = "they are named as in `scatter`")]
pub struct Scattered<T> {
    pub x: T,
    pub updates: T,
}

/// The gradients of `scatter` that are wanted. At a tie of an extreme, the earlier value gets it.
///
/// Those of a sum, a difference or a replacement read no values of the `operands`.
pub fn scatter_gradients(
    launch: &LaunchContext,
    (combine, indexed): (Option<Combine>, Indexed),
    operands: Scattered<&View>,
    indices: &View,
    g: &View,
    gradients: Scattered<Option<&mut ViewMut>>,
) -> Result {
    let rows = Rows::new(launch, indexed, g.shape(), indices)?;
    let (depth, numbers) = (rows.depth, rows.numbers());
    match (combine, gradients.updates) {
        (None | Some(Combine::Add | Combine::Subtract), None) => {}
        (None, Some(dupdates)) => take_last(launch, g, depth, numbers, slice::from_mut(dupdates))?,
        (Some(Combine::Add), Some(dupdates)) => take_rows(launch, g, depth, numbers, dupdates)?,
        (Some(Combine::Subtract), Some(dupdates)) => {
            take_rows(launch, g, depth, numbers, dupdates)?;
            map_values(launch, InOut::in_place(dupdates), |g: f64| -g)?;
        }
        (Some(combine), updates) => {
            let width: usize = g.shape()[depth..].iter().product();
            let places =
                numbers.iter().flat_map(|&row| row as usize * width..(row as usize + 1) * width);
            let step = |old, update, g| step(combine, old, update, g);
            return undo(launch, places, step, operands, g, Scattered { x: gradients.x, updates });
        }
    }
    let Some(dx) = gradients.x else { return Ok(()) };
    copy(launch, g, dx)?;
    if combine.is_none() { clear_rows(launch, numbers, dx, depth) } else { Ok(()) }
}

/// The gradients of `sparse_to_dense`.
pub fn sparse_to_dense_gradients(
    launch: &LaunchContext,
    indices: &View,
    g: &View,
    dvalues: &mut ViewMut,
    ddefault: Option<&mut ViewMut>,
) -> Result {
    let indices = Reshaped::new(launch, indices, &[dvalues.len(), g.rank()])?;
    let rows =
        Rows::new(launch, Indexed::ByTuples { from_end: false }, g.shape(), &indices.view())?;
    if let Some(ddefault) = ddefault {
        let mut rest = in_f64(launch, g)?;
        clear_rows(launch, rows.numbers(), &mut rest.view_mut(), rows.depth)?;
        fold(launch, Fold::Sum, &rest.view(), &mut ddefault.view_mut().reshape([])?)?;
    }
    take_last(launch, g, rows.depth, rows.numbers(), slice::from_mut(dvalues))
}

/// Fills `lists` in turn with the `rows` of `table`, but with 0 for one that `rows` names again later.
pub(super) fn take_last(
    launch: &LaunchContext,
    table: &View,
    depth: usize,
    rows: &[u64],
    lists: &mut [ViewMut],
) -> Result {
    if table.is_empty() {
        return Ok(());
    }
    let row = &table.shape()[depth..];
    let width: usize = row.iter().product();
    let mut scratch = launch.scratch(DType::U64, [table.len() / width + rows.len()])?;
    let (repeats, last) = scratch.view_mut().into_slice::<u64>()?.split_at_mut(rows.len());
    (0..).zip(rows).for_each(|(at, &row)| last[row as usize] = at);

    let mut first = 0;
    for list in lists.iter_mut().filter(|list| !list.is_empty()) {
        let (own, mut count) = (&rows[first..first + list.len() / width], 0);
        for (at, &row) in (0..).zip(own) {
            repeats[count] = at;
            count += usize::from(last[row as usize] != first as u64 + at);
        }
        take_rows(launch, table, depth, own, list)?;
        clear_rows(launch, &repeats[..count], list, list.rank() - row.len())?;
        first += own.len();
    }
    Ok(())
}

/// Sets some `rows` of `table`, which its first `depth` axes number, to 0.
fn clear_rows(launch: &LaunchContext, rows: &[u64], table: &mut ViewMut, depth: usize) -> Result {
    // One row alone needs no axis to count it, for which the rank may have no room.
    let rows = if depth == 0 { &rows[..rows.len().min(1)] } else { rows };
    let count = Some(rows.len()).filter(|&count| count != 1);
    if rows.is_empty() || table.is_empty() {
        return Ok(());
    }
    let shape: Shape = count.into_iter().chain(table.shape()[depth..].iter().copied()).collect();
    put_rows(launch, &View::from_slice(&[0_u8], [])?.broadcast(shape)?, rows, table, depth)
}

/// The result of one update, and the gradients for its operands.
pub(super) struct Step {
    pub(super) value: f64,
    pub(super) for_old: f64,
    pub(super) for_update: f64,
}

/// Applies the updates at their `places` in `x`, and then takes `g` back through them from the last
/// to the first. `step` takes the old value, the update and the gradient of their result.
pub(super) fn undo(
    launch: &LaunchContext,
    places: impl DoubleEndedIterator<Item = usize> + Clone,
    step: impl Fn(f64, f64, f64) -> Step,
    operands: Scattered<&View>,
    g: &View,
    gradients: Scattered<Option<&mut ViewMut>>,
) -> Result {
    // The updates give way to their gradients, and so does the table to that of `x`.
    let (mut table, mut list) = (in_f64(launch, operands.x)?, in_f64(launch, operands.updates)?);
    let mut met = launch.scratch(DType::F64, operands.updates.shape())?;
    let (updates, met) =
        (list.view_mut().into_slice::<f64>()?, met.view_mut().into_slice::<f64>()?);

    let values = table.view_mut().into_slice::<f64>()?;
    for ((&update, met), place) in updates.iter().zip(&mut *met).zip(places.clone()) {
        *met = values[place];
        values[place] = step(*met, update, 0.0).value;
    }
    copy(launch, g, &mut table.view_mut())?;
    let slopes = table.view_mut().into_slice::<f64>()?;
    for ((update, &met), place) in updates.iter_mut().zip(&*met).rev().zip(places.rev()) {
        Step { for_old: slopes[place], for_update: *update, .. } =
            step(met, *update, slopes[place]);
    }
    gradients.x.map_or(Ok(()), |dx| copy(launch, &table.view(), dx))?;
    gradients.updates.map_or(Ok(()), |dupdates| copy(launch, &list.view(), dupdates))
}

fn in_f64(launch: &LaunchContext, array: &View) -> Result<Scratch> {
    let mut scratch = launch.scratch(DType::F64, array.shape())?;
    copy(launch, array, &mut scratch.view_mut()).map(|()| scratch)
}

/// The step of a product, a quotient or an extreme.
fn step(combine: Combine, old: f64, update: f64, g: f64) -> Step {
    let (value, for_old, for_update) = match combine {
        Combine::Multiply => (old * update, g * update, g * old),
        Combine::Divide => (old / update, g / update, -g * (old / update) / update),
        Combine::Max if old >= update || old.is_nan() => (old, g, 0.0),
        Combine::Min if old <= update || old.is_nan() => (old, g, 0.0),
        _ => (update, 0.0, g),
    };
    Step { value, for_old, for_update }
}
