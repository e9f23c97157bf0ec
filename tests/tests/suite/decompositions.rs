//! The identities that define each decomposition and solver, in `f64`, relative to the matrix's norm.

use nd4rs::ndarray::{Array1, Array2, Array3, ArrayD, Axis, Ix2, s};
use nd4rs::{Args, LaunchContext, View};
use nd4rs_tests::random::{config, launch, to_f64};
use proptest::prelude::*;
use proptest::sample::select;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const TOLERANCE: f64 = 1e-10;

type Matrix = Array2<f64>;

/// What makes a matrix hard.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Random,
    /// Of about half the rank that it could have.
    Deficient,
    /// All ones, so of rank 1, with exact cancellation.
    Constant,
    /// The columns shrink from 1 to 10⁻¹².
    GradedColumns,
    GradedRows,
    /// Nine values in ten are 0, and the rest are ±1.
    Sparse,
}

const KINDS: [Kind; 6] = [
    Kind::Random,
    Kind::Deficient,
    Kind::Constant,
    Kind::GradedColumns,
    Kind::GradedRows,
    Kind::Sparse,
];

/// A batch of matrices, and how the ops are called on them.
#[derive(Clone, Debug)]
struct Problem {
    kind: Kind,
    /// The ops see the matrices times this, and the identities are checked without it.
    scale: f64,
    batch: usize,
    rows: usize,
    columns: usize,
    seed: u64,
    launch: LaunchContext,
}

fn problem() -> impl Strategy<Value = Problem> {
    let side = || prop_oneof![3 => 1..8_usize, 3 => 1..40_usize, 1 => 40..150_usize];
    let scale = select(vec![1.0, 1.0, 1e-300, 1e-160, 1e160, 1e300]);
    (select(KINDS.to_vec()), scale, 1..4_usize, side(), side(), any::<u64>().no_shrink(), launch())
        .prop_map(|(kind, scale, batch, rows, columns, seed, launch)| {
            // A graded matrix must not reach down to the subnormal numbers, which have fewer digits.
            let is_graded = matches!(kind, Kind::GradedColumns | Kind::GradedRows);
            let scale = if is_graded { f64::max(scale, 1e-280) } else { scale };
            // Many tiny matrices take another path.
            let batch = if rows.max(columns) < 14 && batch == 3 { 70 } else { batch };
            Problem { kind, scale, batch, rows, columns, seed, launch }
        })
}

impl Problem {
    fn large(kind: Kind, scale: f64, rows: usize, columns: usize) -> Problem {
        Problem { kind, scale, batch: 1, rows, columns, seed: 1, launch: LaunchContext::default() }
    }

    fn square(&self) -> Problem {
        Problem { columns: self.rows, ..self.clone() }
    }

    fn matrices(&self) -> Vec<Matrix> {
        let (mut random, (m, n)) = (SmallRng::seed_from_u64(self.seed), (self.rows, self.columns));
        let mut uniform = |rows, columns| {
            Matrix::from_shape_fn((rows, columns), |_| random.random_range(-1.0..1.0))
        };
        let grades = |len| Array1::logspace(10.0, 0.0, -12.0, len);
        let rank = m.min(n).div_ceil(2);
        let matrix = |_| match self.kind {
            Kind::Random => uniform(m, n),
            Kind::Deficient => uniform(m, rank).dot(&uniform(rank, n)),
            Kind::Constant => Matrix::ones((m, n)),
            Kind::GradedColumns => uniform(m, n) * grades(n),
            Kind::GradedRows => uniform(m, n) * grades(m).insert_axis(Axis(1)),
            Kind::Sparse => uniform(m, n).mapv(|value| (value / 0.9).trunc()),
        };
        (0..self.batch).map(matrix).collect()
    }

    /// Random right-hand sides.
    fn sides(&self) -> Vec<Matrix> {
        let columns = [1, 3, 40][self.seed as usize % 3];
        Problem { kind: Kind::Random, columns, seed: !self.seed, ..self.clone() }.matrices()
    }

    /// Runs `op` on the scaled `inputs`, and gives the `N` outputs of each item of the batch.
    fn run<const N: usize>(
        &self,
        op: &str,
        inputs: &[&[Matrix]],
        args: Args,
    ) -> Vec<[ArrayD<f64>; N]> {
        let stack = |matrices: &&[Matrix]| {
            let (rows, columns) = matrices[0].dim();
            Array3::from_shape_fn((self.batch, rows, columns), |(item, i, j)| {
                matrices[item][[i, j]] * self.scale
            })
        };
        let inputs: Vec<_> = inputs.iter().map(stack).collect();
        let views: Vec<_> = inputs.iter().map(View::from).collect();
        let outputs = nd4rs::op(op).unwrap().run(&self.launch, &views, &args).unwrap();
        let item = |item| {
            std::array::from_fn(|at| to_f64(&outputs[at].view().index_axis(0, item).unwrap()))
        };
        (0..self.batch).map(item).collect()
    }
}

fn matrix(values: ArrayD<f64>) -> Matrix {
    values.into_dimensionality::<Ix2>().unwrap()
}

fn norm(x: &Matrix) -> f64 {
    x.iter().map(|value| value * value).sum::<f64>().sqrt()
}

#[track_caller]
fn assert_small(what: &str, error: Matrix, scale: f64) {
    assert!(norm(&error) <= TOLERANCE * scale, "{what} is off by {:e} of {scale:e}", norm(&error));
}

#[track_caller]
fn assert_orthonormal(what: &str, q: &Matrix) {
    assert_small(what, q.t().dot(q) - Matrix::eye(q.ncols()), 1.0);
}

fn masked(x: &Matrix, keeps: impl Fn(usize, usize) -> bool) -> Matrix {
    Matrix::from_shape_fn(x.dim(), |(i, j)| if keeps(i, j) { x[[i, j]] } else { 0.0 })
}

fn check_lu(problem: &Problem) {
    let matrices = problem.square().matrices();
    for (a, [lu, permutation]) in matrices.iter().zip(problem.run("lu", &[&matrices], Args::new()))
    {
        let (lu, rows) = (matrix(lu), Vec::from_iter(permutation.iter().map(|&row| row as usize)));
        let l = masked(&lu, |i, j| i > j) + Matrix::eye(a.nrows());
        assert!(l.iter().all(|value| value.abs() <= 1.0));
        assert!((0..rows.len()).all(|row| rows.contains(&row)));
        let u = masked(&lu, |i, j| i <= j) / problem.scale;
        assert_small("l·u", l.dot(&u) - a.select(Axis(0), &rows), norm(a));
    }
}

fn check_cholesky(problem: &Problem) {
    let definite =
        |x: &Matrix| x.dot(&x.t()) + Matrix::eye(x.nrows()) * (1e-12 * norm(x).max(1.0).powi(2));
    let matrices: Vec<_> = problem.matrices().iter().map(definite).collect();
    for (a, [l]) in matrices.iter().zip(problem.run("cholesky", &[&matrices], Args::new())) {
        let l = matrix(l) / problem.scale.sqrt();
        assert_eq!(l, masked(&l, |i, j| i >= j));
        assert_small("l·lᵀ", l.dot(&l.t()) - a, norm(a));
    }
}

fn check_qr(problem: &Problem) {
    let (matrices, is_full) = (problem.matrices(), problem.seed.is_multiple_of(2));
    for (a, [q, r]) in
        matrices.iter().zip(problem.run("qr", &[&matrices], Args::new().b([is_full])))
    {
        let (q, r) = (matrix(q), matrix(r) / problem.scale);
        assert_eq!(r, masked(&r, |i, j| i <= j));
        assert_orthonormal("qᵀ·q", &q);
        assert_small("q·r", q.dot(&r) - a, norm(a));
    }
}

/// A solution is that of a nearby system.
fn check_solvers(problem: &Problem) {
    if !matches!(problem.kind, Kind::Random | Kind::GradedColumns | Kind::GradedRows) {
        return;
    }
    let (matrices, sides) = (problem.square().matrices(), problem.sides());
    let [adjoint, lower] = [4, 8].map(|bit| problem.seed & bit != 0);
    let check = |a: &Matrix, b: &Matrix, x: Matrix| {
        let a = if adjoint { a.t() } else { a.view() };
        assert_small("a·x", a.dot(&x) - b, norm(&a.to_owned()) * norm(&x));
    };
    let solutions = problem.run("solve", &[&matrices, &sides], Args::new().b([adjoint]));
    for ((a, b), [x]) in matrices.iter().zip(&sides).zip(solutions) {
        check(a, b, matrix(x));
    }

    // The solutions of a random triangle would overflow.
    let matrices: Vec<_> = matrices.iter().map(|a| a + Matrix::eye(a.nrows()) * 4.0).collect();
    let solutions =
        problem.run("triangular_solve", &[&matrices, &sides], Args::new().b([lower, adjoint]));
    for ((a, b), [x]) in matrices.iter().zip(&sides).zip(solutions) {
        check(&masked(a, |i, j| i == j || (i > j) == lower), b, matrix(x));
    }
    for (a, [z]) in matrices.iter().zip(problem.run("matrix_inverse", &[&matrices], Args::new())) {
        let z = matrix(z) * problem.scale;
        assert_small("a·a⁻¹", a.dot(&z) - Matrix::eye(a.nrows()), norm(a) * norm(&z));
    }
}

/// The loss has no slope at the solution.
fn check_least_squares(problem: &Problem) {
    let (matrices, sides) = (problem.matrices(), problem.sides());
    let regularizer =
        if problem.scale == 1.0 && problem.seed.is_multiple_of(2) { 0.25 } else { 0.0 };
    let solutions = problem.run("lstsq", &[&matrices, &sides], Args::new().t([regularizer]));
    for ((a, b), [x]) in matrices.iter().zip(&sides).zip(solutions) {
        let x = matrix(x);
        let slope = a.t().dot(&(a.dot(&x) - b)) + regularizer * &x;
        assert_small("the slope", slope, norm(a) * (norm(a) * norm(&x) + norm(b)));
    }
}

/// A solution that lies in the span of the rows is the shortest.
fn check_least_norm(problem: &Problem) {
    if !matches!(problem.kind, Kind::Deficient | Kind::Constant) {
        return;
    }
    let matrices = problem.matrices();
    let in_span = |(a, b): (&Matrix, Matrix)| a.t().dot(&b.slice(s![.., ..1])) / norm(a);
    let shortest: Vec<_> = matrices.iter().zip(problem.sides()).map(in_span).collect();
    let sides: Vec<_> = matrices.iter().zip(&shortest).map(|(a, x)| a.dot(x)).collect();
    for (shortest, [x]) in
        shortest.iter().zip(problem.run("lstsq", &[&matrices, &sides], Args::new()))
    {
        assert_small("x", matrix(x) - shortest, norm(shortest));
    }
}

fn check_svd(problem: &Problem) {
    let (matrices, is_full) = (problem.matrices(), problem.seed % 2);
    let alone = problem.run("svd", &[&matrices], Args::new().named("compute_uv", false));
    let factors = problem.run("svd", &[&matrices], Args::new().i([is_full as i64]));
    for ((a, [s, u, v]), [alone]) in matrices.iter().zip(factors).zip(alone) {
        let [s, alone] = [s, alone].map(|s| matrix(s.insert_axis(Axis(0))) / problem.scale);
        let (u, v, thin) = (matrix(u), matrix(v), s![.., ..s.len()]);
        assert!(s.iter().is_sorted_by(|a, b| a >= b) && s.iter().all(|&value| value >= 0.0));
        assert_orthonormal("uᵀ·u", &u);
        assert_orthonormal("vᵀ·v", &v);
        assert_small("u·s·vᵀ", (&u.slice(thin) * &s).dot(&v.slice(thin).t()) - a, norm(a));
        assert_small("s alone", alone - s, norm(a));
    }
}

fn check_eig(problem: &Problem) {
    let matrices = problem.square().matrices();
    for (a, [values, vectors]) in matrices.iter().zip(problem.run("eig", &[&matrices], Args::new()))
    {
        let parts =
            |z: ArrayD<f64>| [0, 1].map(|part| matrix(z.index_axis(Axis(2), part).to_owned()));
        let ([re, im], [x, y]) =
            (parts(values.insert_axis(Axis(0)) / problem.scale), parts(vectors));
        assert_small("the real part", a.dot(&x) - (&x * &re - &y * &im), norm(a));
        assert_small("the imaginary part", a.dot(&y) - (&x * &im + &y * &re), norm(a));
        let squares = (&x * &x + &y * &y).sum_axis(Axis(0)).insert_axis(Axis(0));
        assert_small("the norms", squares - 1.0, 1.0);
        assert!((re.sum() - a.diag().sum()).abs() <= TOLERANCE * norm(a));
    }
}

fn check_sqrtm(problem: &Problem) {
    let has_root = |x: &Matrix| match problem.seed % 3 {
        0 => x + Matrix::eye(x.nrows()) * (1.0 + norm(x)),
        _ => x.dot(&x.t()),
    };
    let matrices: Vec<_> = problem.square().matrices().iter().map(has_root).collect();
    for (a, [z]) in matrices.iter().zip(problem.run("sqrtm", &[&matrices], Args::new())) {
        let z = matrix(z) / problem.scale.sqrt();
        assert_small("z·z", z.dot(&z) - a, norm(a));
    }
}

const CHECKS: &[fn(&Problem)] = &[
    check_lu,
    check_cholesky,
    check_qr,
    check_solvers,
    check_least_squares,
    check_least_norm,
    check_svd,
    check_eig,
    check_sqrtm,
];

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_identities_hold(problem in problem()) {
        CHECKS.iter().for_each(|check| check(&problem));
    }
}

#[test]
fn the_identities_hold_at_order_500() {
    CHECKS.iter().for_each(|check| check(&Problem::large(Kind::Random, 1e300, 500, 500)));
    for problem in [
        Problem::large(Kind::Deficient, 1.0, 500, 230),
        Problem::large(Kind::GradedColumns, 1e-280, 210, 500),
    ] {
        [check_lu, check_cholesky, check_qr, check_least_squares, check_least_norm, check_svd]
            .iter()
            .for_each(|check| check(&problem));
    }
}
