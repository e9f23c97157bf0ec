use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, reduce_values};

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::serial::SERIAL;

/// The number of true values in `condition`, whose values must be known.
pub fn count_true(condition: SpecRef) -> Result<usize> {
    let mut count = [0_u64];
    let mut total = ViewMut::from_slice(&mut count, [])?;
    reduce_values(
        &SERIAL,
        Fold::Sum,
        &condition.values("condition")?,
        &mut total,
        <u64 as From<bool>>::from,
    )?;
    Ok(count[0] as usize)
}

/// Writes the index of each true value as a row of `z`, in row-major order.
pub fn positions_of_true(launch: &LaunchContext, condition: &View, z: &mut ViewMut) -> Result {
    let shape = condition.shape();
    z.spec().require_shape("z", &[count_true(condition.spec())?, shape.len()])?;
    if z.is_empty() {
        return Ok(());
    }
    let (truths, mut z) = (
        Reshaped::contiguous(launch, condition, DType::Bool)?,
        ReshapedMut::contiguous(launch, z, DType::I64)?,
    );
    let mut rows = z.view_mut().into_slice::<i64>()?.chunks_exact_mut(shape.len());
    let mut index: Shape = shape.iter().map(|_| 0).collect();
    for &is_true in truths.view().as_slice::<bool>()? {
        if is_true && let Some(row) = rows.next() {
            row.iter_mut().zip(&*index).for_each(|(place, &at)| *place = at as i64);
        }
        for (at, &len) in index.iter_mut().zip(shape).rev() {
            *at = if *at + 1 < len { *at + 1 } else { 0 };
            if *at > 0 {
                break;
            }
        }
    }
    z.finish(launch)
}
