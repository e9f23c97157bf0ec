//! Square systems, and the inverse.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::{Matmul, copy, formula_type, work_type};

use super::band::Band;
use super::interleaved::{self, Interleaved};
use super::lu;
use super::shapes::{Matrices, right_hand_sides, transposed};
use super::triangular::{self, Triangle};
use super::vectors::divide;
use super::workspace::{Routine, Workspace};
use crate::Result;

/// The two sides of `a·x = b`.
#[derive(Clone, Copy, Debug)]
pub struct System<T> {
    /// The coefficients.
    pub a: T,
    /// A column for each right-hand side.
    pub b: T,
}

/// How a square system is read.
#[derive(Clone, Copy, Debug)]
pub struct Solver {
    /// All of `a` if it is `None`.
    triangle: Option<Triangle>,
    is_transposed: bool,
}

impl Solver {
    /// For any `a`.
    pub fn general() -> Solver {
        Solver { triangle: None, is_transposed: false }
    }

    /// For one triangle of `a`.
    pub fn triangular(is_lower: bool) -> Solver {
        let triangle = if is_lower { Triangle::Lower } else { Triangle::Upper };
        Solver { triangle: Some(triangle), is_transposed: false }
    }

    /// Solves `aᵀ·x = b` instead.
    #[must_use]
    pub fn transposed(self, is_transposed: bool) -> Solver {
        Solver { is_transposed, ..self }
    }

    /// Where the triangle is once `a` has been transposed.
    fn loaded_triangle(self) -> Option<Triangle> {
        let is_upper = (self.triangle? == Triangle::Upper) != self.is_transposed;
        Some(if is_upper { Triangle::Upper } else { Triangle::Lower })
    }

    /// The shape of `x`.
    pub fn output_shape<'a>(System { a, b }: System<SpecRef<'a>>) -> Result<&'a [usize]> {
        Matrices::square("a", a)?;
        right_hand_sides(a, b).map(|_| b.shape())
    }

    /// Finds `x`, or refuses a singular `a`.
    pub fn solve(self, launch: &LaunchContext, system: System<&View>, x: &mut ViewMut) -> Result {
        let System { a, b } = system;
        let Matrices { batch, rows: n, columns } = right_hand_sides(a.spec(), b.spec())?;
        if x.is_empty() {
            return Ok(());
        }
        let dtype = work_type([a.dtype(), b.dtype(), x.dtype()]);
        let (mut workspace, [left, right]) =
            Workspace::new(launch, dtype, batch, [[n, n], [n, columns]])?;
        match self.is_transposed {
            true => workspace.items.load_transposed(left, a)?,
            false => workspace.items.load(left, a)?,
        }
        workspace.items.load(right, b)?;
        workspace.run(&self)?;
        workspace.items.store(right, x)
    }

    /// The shapes of the gradients for `a` and `b`.
    pub fn gradient_shapes<'a>(
        a: SpecRef<'a>,
        x: SpecRef<'a>,
        g: SpecRef,
    ) -> Result<(&'a [usize], &'a [usize])> {
        g.require_shape("g", Self::output_shape(System { a, b: x })?)?;
        Ok((a.shape(), x.shape()))
    }

    /// The gradients from the solution `x`: `db = a⁻ᵀ·g`, and `da = −db·xᵀ`.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        a: &View,
        x: &View,
        g: &View,
        (da, db): (Option<&mut ViewMut>, Option<&mut ViewMut>),
    ) -> Result {
        let dtype = work_type([a.dtype(), x.dtype(), g.dtype()]);
        let mut solution = launch.scratch(dtype, g.shape())?;
        let adjoint = self.transposed(!self.is_transposed);
        adjoint.solve(launch, System { a, b: g }, &mut solution.view_mut())?;
        let solution = solution.view();
        if let Some(da) = da {
            let (left, right) = if self.is_transposed { (x, &solution) } else { (&solution, x) };
            let mut product = launch.scratch(dtype, a.shape())?;
            Matmul::new(launch, left, &transposed(right)?, &mut product.view_mut())?
                .scale(-1.0)?
                .run();
            let band = match self.triangle {
                None => Band::ALL,
                Some(Triangle::Upper) => Band::from_diagonal(0),
                Some(_) => Band::up_to_diagonal(0),
            };
            band.keep(launch, InOut::new(&product.view(), da))?;
        }
        db.map_or(Ok(()), |db| copy(launch, &solution, db))
    }
}

impl Routine<2> for Solver {
    const INTERLEAVES: bool = true;

    fn run<T: Real>(&self, launch: &LaunchContext, [a, b]: [MatrixMut<T>; 2]) -> Result {
        match self.loaded_triangle() {
            Some(triangle) => triangular::solve_checked(launch, "a", a, triangle, b),
            None => solve_by_lu(launch, "a", a, b),
        }
    }

    fn run_interleaved<T: Real>(&self, [a, b]: [Interleaved<T>; 2]) -> Option<()> {
        match self.loaded_triangle() {
            Some(triangle) => interleaved::substitute(a, triangle, b),
            None => interleaved::solve(a, b),
        }
    }
}

/// Replaces `b` by `a⁻¹·b`, where `a` is the operand `name`.
fn solve_by_lu<T: Real>(
    launch: &LaunchContext,
    name: &str,
    mut a: MatrixMut<T>,
    mut b: MatrixMut<T>,
) -> Result {
    lu::equilibrate(a.view_mut(), &mut |row, unit| divide(b.row_mut(row), unit));
    lu::factor(launch, a.view_mut(), b.view_mut())?;
    triangular::solve(launch, a.view(), Triangle::UnitLower, b.view_mut())?;
    triangular::solve_checked(launch, name, a, Triangle::Upper, b)
}

/// Inverts each matrix of `x`, or refuses a singular one.
pub fn inverse(launch: &LaunchContext, x_z: InOut) -> Result {
    struct Invert;

    impl Routine<2> for Invert {
        const INTERLEAVES: bool = true;

        fn run<T: Real>(&self, launch: &LaunchContext, [a, mut z]: [MatrixMut<T>; 2]) -> Result {
            z.set_identity();
            solve_by_lu(launch, "x", a, z)
        }

        fn run_interleaved<T: Real>(&self, [a, mut z]: [Interleaved<T>; 2]) -> Option<()> {
            z.set_identity();
            interleaved::solve(a, z)
        }
    }

    let shape = Shape::from(x_z.input_spec().shape());
    let x = SpecRef::new(x_z.input_spec().dtype(), &shape);
    let Matrices { batch, rows: n, .. } = Matrices::square("x", x)?;
    let dtype = formula_type([x.dtype(), x_z.output_spec().dtype()]);
    let (mut workspace, [a, z]) = Workspace::new(launch, dtype, batch, [[n, n]; 2])?;
    workspace.items.load(a, &x_z.input())?;
    workspace.run(&Invert)?;
    workspace.items.store(z, &mut x_z.into_output())
}

/// The gradient of [`inverse`] from its result: `−zᵀ·g·zᵀ`.
pub fn inverse_gradient(launch: &LaunchContext, z: &View, g: &View, dx: &mut ViewMut) -> Result {
    let mut left = launch.scratch(work_type([z.dtype(), g.dtype()]), g.shape())?;
    let z = transposed(z)?;
    Matmul::new(launch, &z, g, &mut left.view_mut())?.run();
    Matmul::new(launch, &left.view(), &z, dx)?.scale(-1.0)?.run();
    Ok(())
}
