//! The singular value decomposition.
//!
//! A wide matrix is transposed, and a tall one replaced by the `R` of its QR factorisation. That is
//! reduced to a bidiagonal matrix, whose singular vectors are then reflected back.

use nd4rs_array::{Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::work_type;

use super::bidiagonal::{self, Bidiagonal, Reduction};
use super::scale::scale_to_one;
use crate::Result;
use crate::linalg::householder::{Reflections, reflection_sizes};
use crate::linalg::shapes::Matrices;
use crate::linalg::vectors::largest_magnitude;
use crate::linalg::workspace::{Routine, Workspace};

/// The results of [`svd`]. Without `u` and `v`, no vectors are computed.
#[derive(Debug)]
pub struct SvdFactors<T> {
    /// The singular values, from the largest down.
    pub s: T,
    /// The left singular vectors, as columns.
    pub u: Option<T>,
    /// The right ones.
    pub v: Option<T>,
}

/// The shapes of `s`, `u` and `v`.
pub fn svd_shapes(
    x: SpecRef,
    is_full: bool,
    has_vectors: bool,
) -> Result<(Shape, Option<Shape>, Option<Shape>)> {
    let x = Matrices::of("x", x)?;
    let vectors = |len| {
        has_vectors.then(|| x.with_items(&[len, if is_full { len } else { x.shorter_side() }]))
    };
    Ok((x.with_items(&[x.shorter_side()]), vectors(x.rows), vectors(x.columns)))
}

/// Decomposes each matrix of `x`, as fully as the shapes of the results ask.
pub fn svd(
    launch: &LaunchContext,
    x: &View,
    SvdFactors { s, u, v }: SvdFactors<&mut ViewMut>,
) -> Result {
    let Matrices { batch, rows, columns } = Matrices::of("x", x.spec())?;
    let (is_wide, m, n) = (rows < columns, rows.max(columns), rows.min(columns));
    let (long, short) = if is_wide { (v, u) } else { (u, v) };
    let long_columns = long.as_ref().map_or(n, |long| long.shape()[batch.len() + 1]);
    let wanted = usize::from(long.is_some() || short.is_some());
    let [qr_vectors, qr_triangles] = reflection_sizes(if m > n { n } else { 0 }, m);
    let [left_vectors, left_triangles] = reflection_sizes(n, n);
    let [right_vectors, right_triangles] =
        reflection_sizes(n.saturating_sub(1), n.saturating_sub(1));
    #[rustfmt::skip]
    let sizes = [
        [n, m], [1, n], [long_columns, m * wanted], [n, n * wanted], [1, n], bidiagonal::buffer_size(n),
        qr_vectors, qr_triangles, left_vectors, left_triangles, right_vectors, right_triangles,
    ];
    let (mut workspace, [a, values, long_vectors, short_vectors, ..]) =
        Workspace::new(launch, work_type([x.dtype()]), batch, sizes)?;
    match is_wide {
        true => workspace.items.load(a, x)?,
        false => workspace.items.load_transposed(a, x)?,
    }
    workspace.run(&Svd)?;
    workspace.items.store(values, s)?;
    long.map_or(Ok(()), |long| workspace.items.store_transposed(long_vectors, long))?;
    short.map_or(Ok(()), |short| workspace.items.store_transposed(short_vectors, short))
}

struct Svd;

impl Routine<12> for Svd {
    /// The rows of `a`, `u` and `v` are columns. The last two are empty if they are not wanted.
    fn run<T: Real>(&self, launch: &LaunchContext, matrices: [MatrixMut<T>; 12]) -> Result {
        let [mut a, mut s, mut u, mut v, mut above, buffer, reflections @ ..] = matrices;
        let [
            qr_vectors,
            qr_triangles,
            left_vectors,
            left_triangles,
            right_vectors,
            right_triangles,
        ] = reflections;
        let mut qr = Reflections { vectors: qr_vectors, triangles: qr_triangles };
        let mut reduction = Reduction {
            left: Reflections { vectors: left_vectors, triangles: left_triangles },
            right: Reflections { vectors: right_vectors, triangles: right_triangles },
        };
        let (n, width) = (a.rows(), v.columns());
        let Some(unit) = scale_to_one(a.view_mut()) else {
            [s, u, v].iter_mut().for_each(|result| result.fill(T::nan()));
            return Ok(());
        };
        u.set_identity();
        v.set_identity();
        if n == 0 {
            return Ok(());
        }
        qr.factor(launch, a.view_mut())?;
        let mut b = Bidiagonal {
            diagonal: s.row_mut(0),
            above: &mut above.row_mut(0)[..n - 1],
            left: u.part_mut(0..n, 0..width),
            right: v.view_mut(),
            negligible: T::zero(),
        };
        reduction.run(launch, a.part_mut(0..n, 0..n), buffer, &mut b)?;
        b.negligible = T::epsilon() * largest_magnitude(b.diagonal).max(largest_magnitude(b.above));
        if width == 0 || b.negligible == T::zero() {
            b.iterate()
        } else {
            b.divide_and_conquer(launch)
        }?;
        sort(&mut b);
        b.diagonal.iter_mut().for_each(|value| *value *= unit);
        if width == 0 {
            return Ok(());
        }
        reduction.left.apply(launch, u.part_mut(0..n, 0..n))?;
        reduction.right.apply(launch, v.part_mut(0..n, 1..n))?;
        qr.apply(launch, u)
    }
}

/// By selection, which moves each vector at most twice.
fn sort<T: Real>(b: &mut Bidiagonal<T>) {
    for at in 0..b.diagonal.len() {
        let largest = largest_magnitude(&b.diagonal[at..]);
        let place = at + b.diagonal[at..].iter().position(|&value| value == largest).unwrap_or(0);
        b.diagonal.swap(at, place);
        b.left.swap_rows(at, place);
        b.right.swap_rows(at, place);
    }
}
