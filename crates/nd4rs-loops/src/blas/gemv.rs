//! Products of a matrix and a vector, which read the matrix once, along its rows.
//!
//! A row that is no whole number of vectors ends with one that overlaps the one before.

use nd4rs_array::Element;
use nd4rs_execution::LaunchContext;

use super::{Matrix, Real};
use crate::simd::{Level, VectorOf, vectorize};
use crate::{Mask, Vector};

/// `y −= weights·rows`, where `weights` is one row.
#[inline]
pub fn subtract_rows<T: Real>(
    launch: &LaunchContext,
    y: &mut [T],
    weights: Matrix<T>,
    rows: Matrix<T>,
) {
    assert!(weights.rows() == 1 && weights.columns() == rows.rows());
    assert!(rows.columns() == y.len() && rows.has_contiguous_rows());
    if y.len() >= T::LANES {
        // SAFETY: the sizes are checked.
        return vectorize!(launch, L => unsafe { subtract_vectors::<T, L>(y, weights, rows) });
    }
    for (column, y) in y.iter_mut().enumerate() {
        *y = (0..rows.rows()).fold(*y, |rest, row| rest - weights[[0, row]] * rows[[row, column]]);
    }
}

/// # Safety
///
/// The sizes must fit, and the rows be contiguous and at least a vector long.
#[inline(always)]
unsafe fn subtract_vectors<T: Real, L: Level>(y: &mut [T], weights: Matrix<T>, rows: Matrix<T>) {
    let (len, y, mut at) = (y.len(), y.as_mut_ptr(), 0);
    // SAFETY: the caller's promise, and each vector ends within `len`.
    unsafe {
        // It must start from the values that `y` has now.
        let [last] = rests::<T, L, 1>(y, weights, rows, len - T::LANES);
        while at + 2 * T::LANES < len {
            let [first, second] = rests::<T, L, 2>(y, weights, rows, at);
            T::store::<L>(y.add(at), first);
            T::store::<L>(y.add(at + T::LANES), second);
            at += 2 * T::LANES;
        }
        if at + T::LANES < len {
            T::store::<L>(y.add(at), rests::<T, L, 1>(y, weights, rows, at)[0]);
        }
        T::store::<L>(y.add(len - T::LANES), last);
    }
}

/// `N` vectors of `y − weights·rows`, from the column `at` on.
///
/// # Safety
///
/// They must lie within `y` and the contiguous `rows`, each of which has a weight.
#[inline(always)]
unsafe fn rests<T: Real, L: Level, const N: usize>(
    y: *const T,
    weights: Matrix<T>,
    rows: Matrix<T>,
    at: usize,
) -> [VectorOf<T, L>; N] {
    // SAFETY: the caller's promise.
    unsafe {
        let mut rests = T::load_several::<L, N>(y.add(at)).0;
        for row in 0..rows.rows() {
            let (weight, values) = (-(*weights.address(0, row)).splat::<L>(), rows.address(row, 0));
            for (index, rest) in rests.iter_mut().enumerate() {
                *rest = T::load::<L>(values.add(at + index * T::LANES)).mul_add(weight, *rest);
            }
        }
        rests
    }
}

/// `z = rows·x`.
#[inline]
pub fn dot_rows<T: Real>(launch: &LaunchContext, z: &mut [T], rows: Matrix<T>, x: &[T]) {
    assert!(z.len() == rows.rows() && rows.columns() == x.len() && rows.has_contiguous_rows());
    if x.len() >= T::LANES {
        // SAFETY: the sizes are checked.
        return vectorize!(launch, L => unsafe { dot_vectors::<T, L>(z, rows, x) });
    }
    for (row, z) in z.iter_mut().enumerate() {
        *z = rows.row(row).iter().zip(x).fold(T::zero(), |sum, (&value, &x)| sum + value * x);
    }
}

/// # Safety
///
/// The sizes must fit, and the rows be contiguous and at least a vector long.
#[inline(always)]
unsafe fn dot_vectors<T: Real, L: Level>(z: &mut [T], rows: Matrix<T>, x: &[T]) {
    let last = x.len() - T::LANES;
    let overlap = last.next_multiple_of(T::LANES) - last;
    let places: [T; 16] = std::array::from_fn(|place| (place as f64).cast());
    // SAFETY: the caller's promise, and each vector ends within its row.
    unsafe {
        let is_new = T::load::<L>(places.as_ptr()).ge(overlap as f64);
        let last_of_x = is_new.select(T::load::<L>(x.as_ptr().add(last)), 0.0);
        for (pair, z) in z.chunks_mut(2).enumerate() {
            // Two rows hide each other's latency. A row that is left over is taken twice.
            let [first, second] =
                [rows.address(2 * pair, 0), rows.address(2 * pair + z.len() - 1, 0)];
            let mut first_sums = T::load::<L>(first.add(last)) * last_of_x;
            let mut second_sums = T::load::<L>(second.add(last)) * last_of_x;
            let mut at = 0;
            while at < last {
                let x = T::load::<L>(x.as_ptr().add(at));
                first_sums = T::load::<L>(first.add(at)).mul_add(x, first_sums);
                second_sums = T::load::<L>(second.add(at)).mul_add(x, second_sums);
                at += T::LANES;
            }
            z[z.len() - 1] = T::sum_of::<L>(second_sums);
            z[0] = T::sum_of::<L>(first_sums);
        }
    }
}
