//! The gradient of the singular value decomposition.

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::copy;

use super::{SvdFactors, svd, svd_shapes};
use crate::linalg::algebra::{Algebra, leading_columns, undefined};
use crate::linalg::shapes::transposed;
use crate::{Result, bilinear};

/// The gradient of `svd`, in `f64`. Without the vectors among its `factors`, it finds them from `x`.
pub fn svd_gradient(
    launch: &LaunchContext,
    x: &View,
    factors: SvdFactors<&View>,
    upstream: SvdFactors<&View>,
    dx: &mut ViewMut,
) -> Result {
    if x.is_empty() {
        return Ok(());
    }
    let algebra = Algebra { launch, dtype: DType::F64 };
    let (Some((u, v)), Some((g_u, g_v))) = (factors.u.zip(factors.v), upstream.u.zip(upstream.v))
    else {
        return copy(launch, &of_values(algebra, &algebra.copy(x)?.view(), upstream.s)?.view(), dx);
    };
    let (last, count) = (x.rank() - 1, factors.s.shape()[x.rank() - 2]);
    let (u, g_u) = (u.slice(last, 0..count)?, leading_columns("g_u", g_u, count)?);
    let (v, g_v) = (v.slice(last, 0..count)?, leading_columns("g_v", g_v, count)?);
    let (s, g_s) = (algebra.copy(factors.s)?, algebra.copy(upstream.s)?);
    let (s, g_s) = (s.view().as_slice::<f64>()?, g_s.view().as_slice::<f64>()?);
    let (j, k) =
        (algebra.product(&transposed(&u)?, &g_u)?, algebra.product(&transposed(&v)?, &g_v)?);

    // How the vectors turn among themselves, and how the values change.
    let mut core = launch.scratch(DType::F64, j.view().shape())?;
    let (of_u, of_v) = (j.view().as_slice::<f64>()?, k.view().as_slice::<f64>()?);
    for (at, value) in core.view_mut().into_slice::<f64>()?.iter_mut().enumerate() {
        let (first, row, column) = (at / (count * count) * count, at / count % count, at % count);
        let skew = |of: &[f64]| of[at] - of[(first + column) * count + row];
        let (left, right) = (s[first + row], s[first + column]);
        *value = match row == column {
            true => g_s[first + row],
            false => {
                let sum = quotient(skew(of_u) * right + left * skew(of_v), right + left)?;
                quotient(sum, right - left)?
            }
        };
    }
    let mut sum = algebra.product(&algebra.product(&u, &core.view())?.view(), &transposed(&v)?)?;

    // How the longer vectors leave their span.
    let outwards = |vectors: &View, g: &View, within: &Scratch| -> Result<Scratch> {
        let (mut rest, rows) = (algebra.copy(g)?, g.shape()[last - 1]);
        algebra.add_product(-1.0, vectors, &within.view(), &mut rest)?;
        for (at, value) in rest.view_mut().into_slice::<f64>()?.iter_mut().enumerate() {
            *value = quotient(*value, s[at / (rows * count) * count + at % count])?;
        }
        Ok(rest)
    };
    if u.shape()[last - 1] > count {
        algebra.add_product(1.0, &outwards(&u, &g_u, &j)?.view(), &transposed(&v)?, &mut sum)?;
    } else if v.shape()[last - 1] > count {
        algebra.add_product(1.0, &u, &transposed(&outwards(&v, &g_v, &k)?.view())?, &mut sum)?;
    }
    copy(launch, &sum.view(), dx)
}

/// `u·diag(g_s)·vᵀ`.
fn of_values(algebra: Algebra, x: &View, g_s: &View) -> Result<Scratch> {
    let (launch, (s, u, v)) = (algebra.launch, svd_shapes(x.spec(), false, true)?);
    let [s, u, v] = [Some(s), u, v]
        .map(|shape| launch.scratch(algebra.dtype, shape.expect("there are vectors")));
    let (mut s, mut u, mut v) = (s?, u?, v?);
    svd(
        launch,
        x,
        SvdFactors { s: &mut s.view_mut(), u: Some(&mut u.view_mut()), v: Some(&mut v.view_mut()) },
    )?;
    bilinear::multiply(
        launch,
        1.0,
        InOut::in_place(&mut u.view_mut()),
        &g_s.insert_axis(g_s.rank() - 1)?,
    )?;
    algebra.product(&u.view(), &transposed(&v.view())?)
}

/// A divisor of 0 does no harm to vectors that the upstream gradient does not turn.
fn quotient(dividend: f64, divisor: f64) -> Result<f64> {
    match (dividend, divisor) {
        (0.0, _) => Ok(0.0),
        (_, 0.0) => {
            Err(undefined("g_u or g_v moves the vector of a singular value that is repeated or 0"))
        }
        _ => Ok(dividend / divisor),
    }
}
