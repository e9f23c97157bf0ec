//! The largest value of each window, or of each lane.

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Extreme, Fold, copy, put_at_extremes};

use super::fold_windows;
use super::parts::{Grain, for_each_part};
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::window::Geometry;
use crate::{Reduction, Result};

/// Max pooling. A window that has only padding gives the lowest value of the type.
pub fn max(launch: &LaunchContext, geometry: &Geometry, x: &View, z: &mut ViewMut) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    let (exact, lowest) = match x.dtype() {
        DType::F64 => (DType::F64, View::from_slice(&[f64::NEG_INFINITY], [])?),
        DType::U64 => (DType::U64, View::from_slice(&[0_u64], [])?),
        DType::I64 => (DType::I64, View::from_slice(&[i64::MIN], [])?),
        DType::I32 => (DType::I64, View::from_slice(&[i32::MIN as i64], [])?),
        DType::U32 => (DType::I64, View::from_slice(&[0_i64], [])?),
        // It holds every narrower value, and the cast back saturates.
        _ => (DType::F32, View::from_slice(&[f32::NEG_INFINITY], [])?),
    };
    for_each_part(geometry, Grain::for_copies(exact, &[x, &z.view()]), &mut |part| {
        let (geometry, x, z) = (&part.geometry, &part.of(x)?, &mut part.of_mut(z)?);
        let x = Reshaped::contiguous(launch, x, exact)?;
        let mut z = ReshapedMut::contiguous(launch, z, exact)?;
        fold_windows(launch, geometry, Fold::Max, &lowest, &x.view(), &mut z.view_mut())?;
        z.finish(launch)
    })
}

/// 1 at the first maximum along `axes`, and 0 elsewhere.
pub fn is_max(launch: &LaunchContext, x_z: InOut, axes: &[i64]) -> Result {
    let reduction = Reduction::new(x_z.input_spec(), axes)?;
    if x_z.input_spec().is_empty() {
        return Ok(());
    }
    let ones = View::from_slice(&[1_u8], [])?.broadcast(reduction.shape(true))?;
    let mut marks = launch.scratch(DType::U8, x_z.input_spec().shape())?;
    put_at_extremes(launch, Extreme::Largest, &x_z.input(), &ones, &mut marks.view_mut())?;
    copy(launch, &marks.view(), &mut x_z.into_output())
}
