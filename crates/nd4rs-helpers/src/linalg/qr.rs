//! QR factorisation.

use nd4rs_array::{Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::work_type;

use super::householder::{Reflections, reflection_sizes};
use super::interleaved::{self, Interleaved};
use super::shapes::Matrices;
use super::workspace::{Routine, Workspace};
use crate::Result;

/// The results of [`qr`]. One that is `None` is not computed.
#[derive(Debug)]
pub struct QrFactors<T> {
    /// The orthonormal columns.
    pub q: Option<T>,
    /// The upper triangle.
    pub r: Option<T>,
}

/// The shapes of `q` and `r`.
pub fn qr_shapes(x: SpecRef, is_full: bool) -> Result<(Shape, Shape)> {
    let x = Matrices::of("x", x)?;
    let inner = if is_full { x.rows } else { x.shorter_side() };
    Ok((x.with_items(&[x.rows, inner]), x.with_items(&[inner, x.columns])))
}

/// Factors each matrix of `x`, as fully as the shapes of the results ask.
pub fn qr(launch: &LaunchContext, x: &View, QrFactors { q, r }: QrFactors<&mut ViewMut>) -> Result {
    struct Factor;

    impl Routine<4> for Factor {
        const INTERLEAVES: bool = true;

        fn run<T: Real>(&self, launch: &LaunchContext, matrices: [MatrixMut<T>; 4]) -> Result {
            let [a, q, vectors, triangles] = matrices;
            let mut reflections = Reflections { vectors, triangles };
            reflections.factor(launch, a)?;
            if q.rows() == 0 { Ok(()) } else { reflections.expand(launch, q) }
        }

        fn run_interleaved<T: Real>(&self, matrices: [Interleaved<T>; 4]) -> Option<()> {
            interleaved::qr(matrices)
        }
    }

    let matrices @ Matrices { batch, rows: m, columns: n } = Matrices::of("x", x.spec())?;
    let q_columns = q.as_ref().map_or(0, |q| q.shape()[batch.len() + 1]);
    let [vectors, triangles] = reflection_sizes(matrices.shorter_side(), m);
    let sizes = [[n, m], [q_columns, m], vectors, triangles];
    let (mut workspace, [a, basis, ..]) =
        Workspace::new(launch, work_type([x.dtype()]), batch, sizes)?;
    workspace.items.load_transposed(a, x)?;
    workspace.run(&Factor)?;
    r.map_or(Ok(()), |r| workspace.items.store_transposed(a, r))?;
    q.map_or(Ok(()), |q| workspace.items.store_transposed(basis, q))
}
