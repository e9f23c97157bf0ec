//! Counts of values in bins.

mod histogram;
mod labels;
mod tally;

use nd4rs_array::{Scalar, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fill, fold, reduce_values};

pub use self::histogram::{
    histogram, histogram_fixed_width, histogram_fixed_width_shape, histogram_shape,
};
pub use self::labels::{
    bincount, bincount_shape, bincount_shape_on, confusion_matrix, confusion_matrix_shape,
    confusion_matrix_shape_on,
};
#[doc(hidden)]
pub use self::labels::{bincount_gradient, confusion_matrix_gradient};
use crate::Result;

/// The share of the values of `x` that are 0, or NaN if there are no values.
pub fn zero_fraction(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    let mut zeros = [0_u64];
    let is_zero = |truth: bool| u64::from(!truth);
    reduce_values(launch, Fold::Sum, x, &mut ViewMut::from_slice(&mut zeros, [])?, is_zero)?;
    fill(launch, z, zeros[0] as f64 / x.len() as f64)
}

/// The least and the greatest of some values. Both are NaN if one is.
fn extremes(launch: &LaunchContext, x: &View) -> Result<[Scalar; 2]> {
    let mut both = launch.scratch(x.dtype(), [2])?;
    for (at, extreme) in [Fold::Min, Fold::Max].into_iter().enumerate() {
        fold(launch, extreme, x, &mut both.view_mut().slice(0, at..at + 1)?.reshape([])?)?;
    }
    Ok(pair(&both.view()))
}

fn pair(array: &View) -> [Scalar; 2] {
    let mut values = array.scalars();
    [(); 2].map(|()| values.next().expect("it has two values"))
}
