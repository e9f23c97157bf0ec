//! Reductions of whole arrays to one number on the stack.

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fold, power_of_two};

use crate::Result;

/// No sum of values that are scaled by this can overflow.
pub const HEADROOM: f64 = power_of_two(-64);

/// What `write` puts in a scalar of `f64`, or for any other `dtype` of `f32`.
pub(crate) fn total(dtype: DType, write: &dyn Fn(&mut ViewMut) -> Result) -> Result<f64> {
    let (mut wide, mut narrow) = ([0_f64], [0_f32]);
    match dtype {
        DType::F64 => write(&mut ViewMut::from_slice(&mut wide, [])?).map(|()| wide[0]),
        _ => write(&mut ViewMut::from_slice(&mut narrow, [])?).map(|()| narrow[0].into()),
    }
}

/// Whether the floats are all finite. It also says no if only their sum is not.
pub fn is_finite(launch: &LaunchContext, values: &View) -> Result<bool> {
    total(values.dtype(), &|sum| fold(launch, Fold::Sum, values, sum)).map(f64::is_finite)
}
