use std::ops::Mul;

use nd4rs_array::{DType, Element, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, work_type};

use super::{ScanMode, side_by_side};
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::{Reduction, Result};

/// The gradient of [`cumprod`](super::cumprod). It divides by nothing, so it holds where `x` is 0.
pub fn cumprod_derivative(
    launch: &LaunchContext,
    x: &View,
    axes: &[i64],
    mode: ScanMode,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    g.spec().require_shape("g", x.shape())?;
    dx.spec().require_shape("dx", x.shape())?;
    dx.spec().require_type("dx", TypeSet::FLOATS)?;
    let reduction = Reduction::new(x.spec(), axes)?;
    if x.is_empty() {
        return Ok(());
    }
    let (order, _) = side_by_side(x.spec(), &reduction, x.rank());
    let dtype = work_type([x.dtype(), g.dtype(), dx.dtype()]);
    let x = Reshaped::contiguous(launch, &x.permute(&order)?, dtype)?;
    let g = Reshaped::contiguous(launch, &g.permute(&order)?, dtype)?;
    let mut dx = dx.view_mut().permute(&order)?;
    let mut dx = ReshapedMut::contiguous(launch, &mut dx, dtype)?;
    let lanes = if dtype == DType::F64 { lanes::<f64> } else { lanes::<f32> };
    lanes(launch, reduction.count(), mode, &x.view(), &g.view(), dx.view_mut())?;
    dx.finish(launch)
}

/// A value's gradient is the product of the values before it, times the sum of each later `g` times
/// the values in between.
fn lanes<T: Element + Mul<Output = T>>(
    launch: &LaunchContext,
    len: usize,
    mode: ScanMode,
    x: &View,
    g: &View,
    dx: ViewMut,
) -> Result {
    let (x, g) = (x.as_slice::<T>()?, g.as_slice::<T>()?);
    let places = (0..len).map(|step| if mode.reverse { len - 1 - step } else { step });
    Tasks::new(launch, x.len() / len, 4 * len).for_each(dx.into_slice::<T>()?, |lane, dx| {
        let (x, g) = (&x[lane * len..][..len], &g[lane * len..][..len]);
        // In `f32`, a long running sum would drift.
        let mut later = 0.0;
        for at in places.clone().rev() {
            let (x, g) = (x[at].cast::<f64>(), g[at].cast::<f64>());
            let own = if mode.exclusive { later } else { later + g };
            (dx[at], later) = (own.cast(), times(x, own) + if mode.exclusive { g } else { 0.0 });
        }
        let mut before = 1.cast();
        for at in places.clone() {
            (dx[at], before) = (times(before, dx[at]), times(before, x[at]));
        }
    });
    Ok(())
}

/// A factor of 0 gives 0 even where the other has overflowed.
#[inline(always)]
fn times<T: Element + Mul<Output = T>>(a: T, b: T) -> T {
    let (product, is_nan) = (a * b, |value: T| value.partial_cmp(&value).is_none());
    if is_nan(product) && !is_nan(a) && !is_nan(b) { T::default() } else { product }
}
