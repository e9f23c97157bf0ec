//! Reading the bytes of one type as another.

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use crate::Result;

/// The shape of `x` as `dtype`. A narrower type adds a last axis, and a wider one uses it up.
pub fn bitcast_shape(x: SpecRef, dtype: DType) -> Result<Shape> {
    let (from, to, lengths) = (x.dtype().size(), dtype.size(), x.shape().iter().copied());
    if from >= to {
        return Ok(lengths.chain((from > to).then_some(from / to)).collect());
    }
    require_shape!(
        x.shape().last() == Some(&(to / from)),
        "the last axis of x must have {} values to make one {dtype}, but x is {x}",
        to / from
    );
    Ok(lengths.take(x.rank() - 1).collect())
}

/// Copies the bytes of `x` to `z`, in native order. For a `z` of bools, each must be 0 or 1.
pub fn bitcast(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    z.spec().require_shape("z", &bitcast_shape(x.spec(), z.dtype())?)?;
    if let Ok(as_it_lies) =
        x.as_bytes().and_then(|bytes| View::from_bytes(bytes, z.dtype(), z.shape()))
    {
        return copy(launch, &as_it_lies, z);
    }
    let mut aligned = launch.scratch(x.dtype(), x.shape())?;
    copy(launch, x, &mut aligned.view_mut())?;
    copy(launch, &View::from_bytes(aligned.view().as_bytes()?, z.dtype(), z.shape())?, z)
}
