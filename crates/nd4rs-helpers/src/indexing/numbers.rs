//! Reads indices of any type with no scratch memory, as a shape function must.

use std::fmt::Arguments;

use nd4rs_array::{Element, View};
use nd4rs_dispatch::match_dtype;

use crate::Result;
use crate::indices::refusal;

const BATCH: usize = 256;

/// Hands `visit` the values of `input` in batches, in row-major order, with the place of the first.
/// It refuses a value that is not a whole number below `limit`, for the reason that `fault` gives.
pub(super) fn read_indices(
    name: &str,
    input: &View,
    limit: usize,
    fault: Arguments,
    visit: &mut dyn FnMut(usize, &[u64]) -> Result,
) -> Result {
    let mut first = 0;
    let mut check = |batch: &[u64]| {
        if let Some(at) = batch.iter().position(|&index| index >= limit as u64) {
            return Err(refusal(name, input, first + at, fault));
        }
        first += batch.len();
        visit(first - batch.len(), batch)
    };
    match_dtype!(input.dtype(), T => match input.layout().is_contiguous() {
        true => in_batches(input.as_slice::<T>()?.iter().copied(), &mut check),
        false => in_batches(input.values::<T>()?, &mut check),
    })
}

fn in_batches(
    mut values: impl ExactSizeIterator<Item: Element>,
    visit: &mut dyn FnMut(&[u64]) -> Result,
) -> Result {
    let mut batch = [0; BATCH];
    while let len @ 1.. = values.len().min(BATCH) {
        for (index, value) in batch.iter_mut().zip(&mut values) {
            *index = value.to_scalar().fit().unwrap_or(u64::MAX);
        }
        visit(&batch[..len])?;
    }
    Ok(())
}
