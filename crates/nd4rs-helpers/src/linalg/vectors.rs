//! Small loops over one vector.

use nd4rs_array::Element;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, Real, dot_rows};

#[inline]
pub(crate) fn dot<T: Real>(launch: &LaunchContext, x: &[T], y: &[T]) -> T {
    let mut sum = [T::zero()];
    dot_rows(launch, &mut sum, Matrix::of_row(x), y);
    sum[0]
}

/// A reciprocal would round twice, and overflow for a subnormal divisor.
#[inline]
pub(crate) fn divide<T: Real>(x: &mut [T], divisor: T) {
    x.iter_mut().for_each(|x| *x /= divisor);
}

/// `y −= weight·x`, for a short `y`.
#[inline]
pub(crate) fn subtract_multiple<T: Real>(y: &mut [T], weight: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y -= weight * x);
}

/// It ignores NaN.
pub(crate) fn largest_magnitude<T: Real>(x: &[T]) -> T {
    const LANES: usize = 16;
    let larger = |largest: T, x: &T| if x.abs() > largest { x.abs() } else { largest };
    let (groups, rest) = x.as_chunks::<LANES>();
    let mut lanes = [T::zero(); LANES];
    for group in groups {
        for lane in 0..LANES {
            lanes[lane] = larger(lanes[lane], &group[lane]);
        }
    }
    rest.iter().fold(lanes.iter().fold(T::zero(), larger), larger)
}

/// Whether a sum of squares is far enough from overflow and underflow to be accurate.
#[inline]
pub(crate) fn is_accurate<T: Real>(squares: T) -> bool {
    (T::min_positive_value() / T::epsilon()..=T::max_value() / 4.0.cast()).contains(&squares)
}

/// Scales `x` to a norm of 1, and returns the norm that it had. Zeros stay as they are.
pub(crate) fn normalize<T: Real>(launch: &LaunchContext, x: &mut [T]) -> T {
    let largest = largest_magnitude(x);
    if largest > T::zero() {
        divide(x, largest);
    }
    let norm = dot(launch, x, x).sqrt();
    if norm > T::zero() {
        divide(x, norm);
    }
    largest * norm
}
