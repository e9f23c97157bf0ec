use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, reduce_values};

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::serial::SERIAL;

/// The number of true values in `condition`, whose values must be known.
pub fn count_true(condition: SpecRef) -> Result<usize> {
    let condition = condition.values("condition")?;
    if condition.as_slice::<bool>().is_ok() {
        // Sums that fit a byte take the fewest vectors.
        let count =
            |truths: &[u8]| truths.iter().fold(0_u8, |count, &truth| count.wrapping_add(truth));
        return Ok(condition
            .as_bytes()?
            .chunks(128)
            .map(|truths| usize::from(count(truths)))
            .sum());
    }
    let mut count = [0_u64];
    let mut total = ViewMut::from_slice(&mut count, [])?;
    reduce_values(&SERIAL, Fold::Sum, &condition, &mut total, <u64 as From<bool>>::from)?;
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
    let (mut index, mut previous): (Shape, _) = (shape.iter().map(|_| 0).collect(), 0);
    let index = &mut index[..];
    for (chunk, truths) in truths.view().as_bytes()?.chunks(64).enumerate() {
        // A branch on each value would often be mispredicted.
        let mut bits = as_bits(truths);
        while bits != 0
            && let Some(row) = rows.next()
        {
            let at = chunk * 64 + bits.trailing_zeros() as usize;
            advance(index, shape, at - previous);
            row.iter_mut().zip(&*index).for_each(|(place, &at)| *place = at as i64);
            (previous, bits) = (at, bits & (bits - 1));
        }
    }
    z.finish(launch)
}

/// A bit for each of up to 64 bytes, which are 0 or 1.
fn as_bits(truths: &[u8]) -> u64 {
    /// It moves bit `8i` to bit `56 + i`.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (words, rest) = truths.as_chunks::<8>();
    let last = rest.iter().rfold(0, |bits, &truth| bits << 1 | u64::from(truth));
    let byte = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56;
    words.iter().rfold(last, |bits, word| bits << 8 | byte(word))
}

/// Moves `index` on by `steps` values in row-major order.
#[inline]
fn advance(index: &mut [usize], shape: &[usize], mut steps: usize) {
    for (at, &len) in index.iter_mut().zip(shape).rev() {
        *at += steps;
        if *at < len {
            return;
        }
        (steps, *at) = (*at / len, *at % len);
    }
}
