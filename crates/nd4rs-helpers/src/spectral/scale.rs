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
