use std::ops::MulAssign;

use nd4rs_array::{DType, Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, formula, take, work_type, zip_many, zip3_values};

use super::grouping::lengths;
use super::products::Products;
use super::{Segments, Statistic};
use crate::Result;
use crate::reshaped::Reshaped;
use crate::totals::is_finite;

impl Statistic {
    /// The gradient of [`forward`](Self::forward) with respect to `x`.
    pub fn backward(
        self,
        launch: &LaunchContext,
        segments: Segments,
        x: &View,
        ids: &View,
        g: &View,
        dx: &mut ViewMut,
    ) -> Result {
        segments.check_gradient(x.spec(), ids.spec(), g.spec())?;
        dx.spec().require_shape("dx", x.shape())?;
        let ids = segments.read(launch, ids, g.shape()[0])?;
        let ids = ids.unchecked();
        match self {
            _ if dx.is_empty() => Ok(()),
            Statistic::Sum => take(launch, g, 0, ids, dx),
            Statistic::Mean | Statistic::SqrtN => {
                let lengths = lengths(launch, ids, g.shape()[0], g.rank())?;
                let mut shares = launch.scratch(dx.dtype(), g.shape())?;
                self.divide(launch, InOut::new(g, &mut shares.view_mut()), &lengths.view())?;
                take(launch, &shares.view(), 0, ids, dx)
            }
            Statistic::Max | Statistic::Min => {
                let mut extremes = launch.scratch(x.dtype(), g.shape())?;
                self.reduce(launch, segments, x, ids, &mut extremes.view_mut())?;
                let mut by_row = launch.scratch(x.dtype(), x.shape())?;
                take(launch, &extremes.view(), 0, ids, &mut by_row.view_mut())?;
                take(launch, g, 0, ids, dx)?;
                keep_where_equal(launch, InOut::in_place(dx), x, &by_row.view())
            }
            Statistic::Product => match work_type([x.dtype(), g.dtype()]) {
                DType::F64 => product_gradient::<f64>(launch, x, ids, g, dx),
                _ => product_gradient::<f32>(launch, x, ids, g, dx),
            },
        }
    }
}

fn keep_where_equal(launch: &LaunchContext, g_dx: InOut, x: &View, y: &View) -> Result {
    if x.dtype().is_float() {
        zip_many(launch, [g_dx], [x, y], formula!(|g, x, y| x.eq(y).select(g, 0.0)))
    } else {
        zip3_values(launch, g_dx, x, y, |g: f64, x: u64, y: u64| if x == y { g } else { 0.0 })
    }
}

/// `g` times the factors before a row and those after it. With no division, a factor may be 0.
/// If a part overflows, all is done again in a form that cannot.
fn product_gradient<T: Element + MulAssign>(
    launch: &LaunchContext,
    x: &View,
    ids: &[u64],
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let width = x.len() / ids.len();
    let factors = Reshaped::contiguous(launch, x, T::DTYPE)?;
    let mut running = launch.scratch(T::DTYPE, g.shape())?;
    let mut slopes = launch.scratch(T::DTYPE, x.shape())?;
    let rows = ids.iter().zip(factors.view().as_slice::<T>()?.chunks_exact(width));
    let others = slopes.view_mut().into_slice::<T>()?;

    let before = running.view_mut().into_slice::<T>()?;
    before.fill(1_u8.cast());
    for ((&id, row), others) in rows.clone().zip(others.chunks_exact_mut(width)) {
        for ((&factor, other), before) in
            row.iter().zip(others).zip(&mut before[id as usize * width..])
        {
            *other = *before;
            *before *= factor;
        }
    }
    copy(launch, g, &mut running.view_mut())?;
    let after = running.view_mut().into_slice::<T>()?;
    for ((&id, row), others) in rows.zip(others.chunks_exact_mut(width)).rev() {
        for ((&factor, other), after) in
            row.iter().zip(others).zip(&mut after[id as usize * width..])
        {
            *other *= *after;
            *after *= factor;
        }
    }
    match is_finite(launch, &slopes.view())? {
        true => copy(launch, &slopes.view(), dx),
        false => Products::of(launch, x, ids, g.shape())?.backward(launch, g, dx),
    }
}
