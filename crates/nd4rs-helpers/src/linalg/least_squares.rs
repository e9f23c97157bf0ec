//! Least squares of least norm, by a complete orthogonal decomposition.
//!
//! QR with column pivoting finds the rank, and leaves that many equations `R·x = c`. If they are
//! fewer than the unknowns, a second QR, of `Rᵀ`, gives their shortest solution.

use nd4rs_array::{Element, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::{copy, fill, work_type};

use super::System;
use super::householder::{Reflections, annihilate, reflect, reflection_sizes};
use super::shapes::{Matrices, right_hand_sides};
use super::triangular::{Triangle, solve_checked};
use super::vectors::{dot, normalize};
use super::workspace::{Routine, Workspace};
use crate::Result;
use crate::domain::Domain;

/// The shape of the solutions.
pub fn least_squares_shape(System { a, b }: System<SpecRef>, regularizer: f64) -> Result<Shape> {
    Domain::NOT_NEGATIVE.require("l2_regularizer", regularizer)?;
    Domain::FINITE.require("l2_regularizer", regularizer)?;
    let b = right_hand_sides(a, b)?;
    Ok(b.with_items(&[Matrices::of("a", a)?.columns, b.columns]))
}

/// The shortest `x` that minimises `‖a·x − b‖² + regularizer·‖x‖²`.
pub fn least_squares(
    launch: &LaunchContext,
    System { a, b }: System<&View>,
    regularizer: f64,
    x: &mut ViewMut,
) -> Result {
    if a.is_empty() || x.is_empty() {
        return fill(launch, x, 0);
    }
    let Matrices { batch, rows, columns } = Matrices::of("a", a.spec())?;
    let sides = right_hand_sides(a.spec(), b.spec())?.columns;
    // The regulariser is a multiple of the identity, below a tall `a` or beside a wide one.
    let extra = if regularizer > 0.0 { rows.min(columns) } else { 0 };
    let (corner, [m, n]) = match rows >= columns {
        true => ([rows, 0], [rows + extra, columns]),
        false => ([0, columns], [rows, columns + extra]),
    };
    let [vectors, triangles] = reflection_sizes(m.min(n), n);
    let sizes = [
        [n, m],
        [sides, m],
        [n, sides],
        [n, 2],
        [1, m],
        [m.min(n), n],
        [sides, n],
        vectors,
        triangles,
    ];
    let (mut workspace, [left, right, solution, ..]) =
        Workspace::new(launch, work_type([a.dtype(), b.dtype()]), batch, sizes)?;

    let axis = batch.len();
    for (slot, operand) in [(left, a), (right, b)] {
        let mut padded = workspace.items.transposed_mut(slot)?;
        if extra > 0 {
            fill(launch, &mut padded, 0)?;
        }
        let columns = 0..operand.shape()[axis + 1];
        copy(launch, operand, &mut padded.slice(axis, 0..rows)?.slice(axis + 1, columns)?)?;
    }
    let padded = workspace.items.transposed_mut(left)?;
    let added = padded.slice(axis, corner[0]..m)?.slice(axis + 1, corner[1]..n)?;
    fill(launch, &mut added.diagonal(axis, axis + 1)?, regularizer.sqrt())?;

    workspace.run(&LeastSquares)?;
    copy(launch, &workspace.items.view_mut(solution)?.slice(axis, 0..columns)?.view(), x)
}

struct LeastSquares;

/// What is kept of each column as the pivoting moves it: its first place, and its norm.
const PLACE: usize = 0;
const NORM: usize = 1;

impl Routine<9> for LeastSquares {
    /// The rows of `a`, `b` and `y` are columns, and `y` is `x` in the order of the pivots.
    fn run<T: Real>(&self, launch: &LaunchContext, matrices: [MatrixMut<T>; 9]) -> Result {
        let [mut a, mut b, mut x, mut facts, mut v, mut r, mut y, mut vectors, mut triangles] =
            matrices;
        let (unknowns, sides) = (a.rows(), b.rows());
        // With columns of one length, the units of the unknowns have no say in the rank.
        for column in 0..unknowns {
            facts[[column, PLACE]] = (column as f64).cast();
            facts[[column, NORM]] = normalize(launch, a.row_mut(column));
            if !facts[[column, NORM]].is_finite() {
                x.fill(T::nan());
                return Ok(());
            }
        }
        let rank = reduce(launch, a.view_mut(), b.view_mut(), facts.view_mut(), v.row_mut(0));
        for column in 0..unknowns {
            let norm = facts[[column, NORM]];
            a.row_mut(column)[..rank].iter_mut().for_each(|value| *value *= norm);
        }
        let mut r = r.part_mut(0..rank, 0..unknowns);
        r.copy_from(launch, a.view().part(0..unknowns, 0..rank).transposed());
        let mut c = x.part_mut(0..rank, 0..sides);
        c.copy_from(launch, b.view().part(0..sides, 0..rank).transposed());

        if rank == unknowns {
            solve_checked(launch, "a", r, Triangle::Upper, c.view_mut())?;
            y.copy_from(launch, c.view().transposed());
        } else {
            let mut z = Reflections {
                vectors: vectors.part_mut(0..rank, 0..unknowns),
                triangles: triangles.part_mut(0..rank, 0..triangles.columns()),
            };
            z.factor(launch, r.view_mut())?;
            solve_checked(
                launch,
                "a",
                r.part_mut(0..rank, 0..rank),
                Triangle::Lower,
                c.view_mut(),
            )?;
            y.fill(T::zero());
            y.part_mut(0..sides, 0..rank).copy_from(launch, c.view().transposed());
            z.apply(launch, y.view_mut())?;
        }
        for column in 0..unknowns {
            let values = x.row_mut(facts[[column, PLACE]].cast::<u64>() as usize);
            values.iter_mut().enumerate().for_each(|(side, value)| *value = y[[side, column]]);
        }
        Ok(())
    }
}

/// QR with column pivoting, of columns of norm 1 or 0. It reflects `b` too, and returns the rank.
fn reduce<T: Real>(
    launch: &LaunchContext,
    mut a: MatrixMut<T>,
    mut b: MatrixMut<T>,
    mut facts: MatrixMut<T>,
    v: &mut [T],
) -> usize {
    let (n, m) = (a.rows(), a.columns());
    // What rounding can leave of a column that depends on the others.
    let noise = T::epsilon() * (16.0 * (m.max(n) as f64).sqrt()).cast();
    for at in 0..m.min(n) {
        let (mut pivot, mut most) = (None, noise * noise);
        for column in at..n {
            let squares = dot(launch, &a.row(column)[at..], &a.row(column)[at..]);
            if squares > most {
                (pivot, most) = (Some(column), squares);
            }
        }
        let Some(pivot) = pivot else { return at };
        a.swap_rows(at, pivot);
        facts.swap_rows(at, pivot);
        // The equation with the largest value leads, or it would swamp the small ones before it.
        let size = |equation: usize| a[[at, equation]].abs();
        let leader =
            (at..m).fold(at, |best, other| if size(other) > size(best) { other } else { best });
        (at..n).for_each(|column| a.row_mut(column).swap(at, leader));
        (0..b.rows()).for_each(|side| b.row_mut(side).swap(at, leader));
        let tau = annihilate(launch, &mut a.row_mut(at)[at..], &mut v[at..]);
        reflect(launch, &v[at..], tau, a.part_mut(at + 1..n, at..m));
        reflect(launch, &v[at..], tau, b.part_mut(0..b.rows(), at..m));
    }
    m.min(n)
}
