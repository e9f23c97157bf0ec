//! Sums on the stack, and whether sums have kept within the range of their type.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Formula, Mask, Vector, fold, zip};

use crate::Result;

/// What `write` puts in a scalar of `f64`, or for any other `dtype` of `f32`.
pub(crate) fn total(dtype: DType, write: &dyn Fn(&mut ViewMut) -> Result) -> Result<f64> {
    let (mut wide, mut narrow) = ([0_f64], [0_f32]);
    match dtype {
        DType::F64 => write(&mut ViewMut::from_slice(&mut wide, [])?).map(|()| wide[0]),
        _ => write(&mut ViewMut::from_slice(&mut narrow, [])?).map(|()| narrow[0].into()),
    }
}

/// Whether the floats are all finite. It may also say no if only their sum is not.
pub(crate) fn is_finite(launch: &LaunchContext, values: &View) -> Result<bool> {
    /// Up to this many, a plain loop is done before a fold has started.
    const FEW: usize = 4096;
    if values.dtype() == DType::F32 && values.len() <= FEW && values.layout().is_contiguous() {
        return Ok(values
            .as_slice::<f32>()?
            .iter()
            .fold(true, |all, value| all & value.is_finite()));
    }
    total(values.dtype(), &|sum| fold(launch, Fold::Sum, values, sum)).map(f64::is_finite)
}

/// Turns sums into means, and tells whether every sum was finite.
pub fn divide_sums(launch: &LaunchContext, sums_means: InOut, counts: &View) -> Result<bool> {
    #[derive(Clone, Copy)]
    struct Quotient<'a>(&'a AtomicBool);

    impl Formula<2> for Quotient<'_> {
        #[inline(always)]
        fn apply<V: Vector>(self, [sum, count]: [V; 2]) -> [V; 1] {
            if (sum * 0.0).is_nan().any() {
                self.0.store(false, Relaxed);
            }
            [sum / count]
        }
    }

    let is_finite = AtomicBool::new(true);
    zip(launch, sums_means, counts, Quotient(&is_finite))?;
    Ok(is_finite.into_inner())
}
