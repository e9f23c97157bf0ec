//! The gradients of the LU and QR factorisations, from their factors.

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, work_type};

use super::algebra::{Algebra, diagonals, leading_columns};
use super::band::Band;
use super::shapes::{Matrices, transposed};
use super::{LuFactors, Solver, System};
use crate::indices::Indices;
use crate::{Result, bilinear};

/// The gradient of `lu`: `Pᵀ·L⁻ᵀ·M·U⁻ᵀ`, where `M` is `Lᵀ·g` below the diagonal, and
/// `g·Uᵀ` on and above it.
pub fn lu_gradient(
    launch: &LaunchContext,
    LuFactors { lu, permutation }: LuFactors<&View>,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    if dx.is_empty() {
        return Ok(());
    }
    let order = Matrices::square("lu", lu.spec())?.rows;
    let rows = Indices::new(launch, "permutation", permutation)?;
    let rows = rows.below(order, format_args!("{order} rows"))?;
    let algebra = Algebra { launch, dtype: DType::F64 };
    let (below, above) = (Band::up_to_diagonal(-1), Band::from_diagonal(0));
    let (mut l, u) = (algebra.band(below, lu)?, algebra.band(above, lu)?);
    fill(launch, &mut diagonals(&mut l)?, 1)?;

    let mut m = algebra.band(below, &algebra.product(&transposed(&l.view())?, g)?.view())?;
    let upper = algebra.band(above, &algebra.product(g, &transposed(&u.view())?)?.view())?;
    bilinear::add(launch, 1.0, &upper.view(), &mut m.view_mut())?;
    let solve =
        |solver, a: &View, b: &View| algebra.solve(solver, System { a, b }, "x is singular");
    let left = solve(Solver::triangular(true).transposed(true), &l.view(), &m.view())?;
    let both = solve(Solver::triangular(false), &u.view(), &transposed(&left.view())?)?;

    let permuted = algebra.copy(&transposed(&both.view())?)?;
    let restored = m.view_mut().into_slice::<f64>()?;
    restored.fill(0.0);
    for (at, (values, &row)) in
        permuted.view().as_slice::<f64>()?.chunks_exact(order).zip(rows).enumerate()
    {
        restored[(at - at % order + row as usize) * order..][..order].copy_from_slice(values);
    }
    copy(launch, &m.view(), dx)
}

/// Checks the factors and their upstream gradients, and gives the shape of `q·r`.
pub fn qr_gradient_shape(
    [q, g_q]: [SpecRef; 2],
    [r, g_r]: [SpecRef; 2],
    is_full: bool,
) -> Result<Shape> {
    let (left, right) = (Matrices::of("q", q)?, Matrices::of("r", r)?);
    let inner = if is_full { left.rows } else { left.rows.min(right.columns) };
    require_shape!(
        left.batch == right.batch && [left.columns, right.rows] == [inner; 2],
        "q and r must be the factors of one batch of matrices, but are {q} and {r}"
    );
    g_q.require_shape("g_q", q.shape())?;
    g_r.require_shape("g_r", r.shape())?;
    Ok(left.with_items(&[left.rows, right.columns]))
}

/// The gradient of `qr`, from each factor with its upstream gradient.
///
/// For a tall or square `x` it is `(g_q + q·M)·r⁻ᵀ`, where the symmetric `M` has the lower triangle of
/// `r·g_rᵀ − g_qᵀ·q`. The further columns `y` of a wide one leave `q` as it is, and give `qᵀ·y`.
pub fn qr_gradient(
    launch: &LaunchContext,
    [q, g_q]: [&View; 2],
    [r, g_r]: [&View; 2],
    dx: &mut ViewMut,
) -> Result {
    if dx.is_empty() {
        return Ok(());
    }
    let (x, last) = (Matrices::of("dx", dx.spec())?, dx.rank() - 1);
    let (square, rest) = (0..x.shorter_side(), x.shorter_side()..x.columns);
    let (q, g_q) = (q.slice(last, square.clone())?, leading_columns("g_q", g_q, square.end)?);
    let (r, g_r) = (r.slice(last - 1, square.clone())?, g_r.slice(last - 1, square.clone())?);
    let (u, g_u) = (r.slice(last, square.clone())?, g_r.slice(last, square.clone())?);
    let (v, g_v) = (r.slice(last, rest.clone())?, g_r.slice(last, rest)?);

    let algebra = Algebra { launch, dtype: work_type([q.dtype(), r.dtype(), dx.dtype()]) };
    let mut sum = algebra.copy(&g_q)?;
    if !v.is_empty() {
        algebra.add_product(1.0, &algebra.product(&q, &v)?.view(), &transposed(&g_v)?, &mut sum)?;
    }
    let mut m = algebra.product(&u, &transposed(&g_u)?)?;
    algebra.add_product(-1.0, &transposed(&sum.view())?, &q, &mut m)?;
    let mut symmetric = algebra.band(Band::up_to_diagonal(0), &m.view())?;
    let mirrored = algebra.band(Band::from_diagonal(1), &transposed(&m.view())?)?;
    bilinear::add(launch, 1.0, &mirrored.view(), &mut symmetric.view_mut())?;
    algebra.add_product(1.0, &q, &symmetric.view(), &mut sum)?;

    let system = System { a: &u, b: &transposed(&sum.view())? };
    let first = algebra.solve(Solver::triangular(false), system, "r has a 0 on its diagonal")?;
    let further = algebra.product(&q, &g_v)?;
    let (mut dfirst, mut dfurther) = dx.view_mut().split_at(last, square.end)?;
    copy(launch, &transposed(&first.view())?, &mut dfirst)?;
    copy(launch, &further.view(), &mut dfurther)
}
