//! The gradients of least squares, by Golub and Pereyra's derivative of the pseudo-inverse.

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{copy, fill, work_type};

use super::algebra::{Algebra, diagonals};
use super::shapes::{Matrices, transposed};
use super::{Solver, System, least_squares, least_squares_shape};
use crate::{Result, bilinear};

/// The gradients of `least_squares` from its result `x`, for changes that keep the rank of `a`.
///
/// `db` is `a⁺ᵀ·g`. `da` is `−db·xᵀ`, with a term for the residual and one for the part of `g` that
/// lies in the null space of `a`.
pub fn least_squares_gradients(
    launch: &LaunchContext,
    System { a, b }: System<&View>,
    regularizer: f64,
    x: &View,
    g: &View,
    System { a: da, b: db }: System<Option<&mut ViewMut>>,
) -> Result {
    if a.is_empty() || x.is_empty() {
        da.map_or(Ok(()), |da| fill(launch, da, 0))?;
        return db.map_or(Ok(()), |db| fill(launch, db, 0));
    }
    // The rank is decided in the type in which it was for `x`.
    let algebra = Algebra { launch, dtype: work_type([a.dtype(), b.dtype()]) };
    let solve = |a: &View, b: &View| -> Result<Scratch> {
        let shape = least_squares_shape(System { a: a.spec(), b: b.spec() }, regularizer)?;
        let (b, mut x) = (algebra.copy(b)?, launch.scratch(algebra.dtype, shape)?);
        least_squares(launch, System { a, b: &b.view() }, regularizer, &mut x.view_mut())
            .map(|()| x)
    };
    let a_t = &transposed(a)?;
    let for_b = solve(a_t, g)?;
    if let Some(da) = da {
        let mut sum = launch.scratch(algebra.dtype, a.shape())?;
        fill(launch, &mut sum.view_mut(), 0)?;
        let mut add = |scale, left: &View, right: &View| {
            algebra.add_product(scale, left, &transposed(right)?, &mut sum)
        };
        let minus_product = |minuend: &View, a: &View, b: &View| -> Result<Scratch> {
            let mut difference = algebra.copy(minuend)?;
            algebra.add_product(-1.0, a, b, &mut difference).map(|()| difference)
        };
        let (residual, unseen) = (minus_product(b, a, x)?, minus_product(g, a_t, &for_b.view())?);
        let Matrices { rows, columns, .. } = Matrices::of("a", a.spec())?;
        add(-1.0, &for_b.view(), x)?;
        if regularizer == 0.0 {
            add(1.0, &residual.view(), &solve(a, &for_b.view())?.view())?;
            add(1.0, &solve(a_t, x)?.view(), &unseen.view())?;
        } else if rows >= columns {
            // The two terms are then one, `residual·unseenᵀ / regularizer`, whose small factor cancels.
            add(1.0, &residual.view(), &solve_normal(launch, a, regularizer, g)?.view())?;
        } else {
            add(1.0, &solve_normal(launch, a_t, regularizer, b)?.view(), &unseen.view())?;
        }
        copy(launch, &sum.view(), da)?;
    }
    db.map_or(Ok(()), |db| copy(launch, &for_b.view(), db))
}

/// `(aᵀ·a + regularizer·I)⁻¹·b`, in `f64`, since the product squares the condition number.
fn solve_normal(launch: &LaunchContext, a: &View, regularizer: f64, b: &View) -> Result<Scratch> {
    let algebra = Algebra { launch, dtype: DType::F64 };
    let mut gram = algebra.product(&transposed(a)?, a)?;
    bilinear::add(launch, 1.0, &View::from_slice(&[regularizer], [])?, &mut diagonals(&mut gram)?)?;
    algebra.solve(
        Solver::general(),
        System { a: &gram.view(), b },
        "l2_regularizer is lost beside a singular a",
    )
}
