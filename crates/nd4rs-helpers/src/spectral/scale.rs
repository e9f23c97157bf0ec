//! The scaling that comes before every iteration.

use nd4rs_array::Element;
use nd4rs_loops::blas::{MatrixMut, Real};

use crate::linalg::vectors::largest_magnitude;

/// Divides `a` by the power of 4 that brings its largest value near 1, and returns that power. Both
/// the division and the power's root are exact. It returns `None` if a value is not finite.
pub(super) fn scale_to_one<T: Real>(mut a: MatrixMut<T>) -> Option<T> {
    let mut largest = T::min_positive_value();
    for row in (0..a.rows()).map(|row| a.row(row)) {
        if !row.iter().fold(true, |is_finite, value| is_finite & value.is_finite()) {
            return None;
        }
        largest = largest.max(largest_magnitude(row));
    }
    let odd_exponent_field = ((largest.cast::<f64>().to_bits() >> 52) - 1) | 1;
    let unit = f64::from_bits(odd_exponent_field << 52).cast::<T>();
    let factor = unit.recip();
    (0..a.rows()).for_each(|row| a.row_mut(row).iter_mut().for_each(|value| *value *= factor));
    Some(unit)
}

/// Replaces `a` by `D⁻¹·a·D`, in which each row is about as large as its column, and sets `scales`
/// to the diagonal of `D`. Those are powers of 2, so the eigenvalues stay exactly.
///
/// Rounding is in proportion to the largest value. Unless that falls far, the eigenvectors would only
/// lose accuracy, so it then leaves `a` alone and returns `false`.
pub(super) fn balance(mut a: MatrixMut<f64>, scales: &mut [f64]) -> bool {
    const MOST_SWEEPS: usize = 64;
    const LEAST_GAIN: f64 = 16.0;
    let order = a.rows();
    let largest = |size: &dyn Fn(usize) -> f64| (0..order).map(size).fold(0.0, f64::max);
    let size = |scales: &[f64], row: usize, column: usize| {
        a[[row, column]].abs() * (scales[column] / scales[row])
    };
    let overall = |scales: &[f64]| largest(&|row| largest(&|column| size(scales, row, column)));
    scales.fill(1.0);
    let before = overall(scales);
    for _ in 0..MOST_SWEEPS {
        let mut has_changed = false;
        for at in 0..order {
            let (row, column) = (
                largest(&|other| size(scales, at, other)),
                largest(&|other| size(scales, other, at)),
            );
            let scale = scales[at] * (0.5 * (row.log2() - column.log2())).trunc().exp2();
            if scale != scales[at] && (1e-150..1e150).contains(&scale) {
                (scales[at], has_changed) = (scale, true);
            }
        }
        if !has_changed {
            break;
        }
    }
    let pays = overall(scales) * LEAST_GAIN < before;
    for row in (0..order).filter(|_| pays) {
        a.row_mut(row)
            .iter_mut()
            .zip(&*scales)
            .for_each(|(value, scale)| *value *= scale / scales[row]);
    }
    pays
}
