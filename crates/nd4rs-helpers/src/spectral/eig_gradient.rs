//! The gradient of the eigenvalues and eigenvectors.
//!
//! A complex matrix stands here as the real `[[re, −im], [im, re]]`, whose products and solutions are
//! the complex ones, and whose transpose is the conjugate transpose.

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::copy;
use num_complex::Complex64;

use super::Eigenpairs;
use super::complex_schur::complex;
use crate::linalg::algebra::{Algebra, undefined};
use crate::linalg::shapes::{Matrices, transposed};
use crate::linalg::{Solver, System};
use crate::{Result, bilinear};

/// The share of its upstream gradient that may turn a vector's phase. It lets any type's rounding pass.
const MOST_TURNING: f64 = 0.01;

/// The gradient of `eig` from its results, in `f64`: the real part of `V⁻ᴴ·M·Vᴴ`.
///
/// `M` has the values' upstream gradients on its diagonal. Elsewhere it has `Vᴴ·g`, less what would only
/// stretch a vector, over the conjugate gap between two values.
pub fn eig_gradient(
    launch: &LaunchContext,
    pairs: Eigenpairs<&View>,
    upstream: Eigenpairs<&View>,
    dx: &mut ViewMut,
) -> Result {
    if dx.is_empty() {
        return Ok(());
    }
    let (algebra, order, last) =
        (Algebra { launch, dtype: DType::F64 }, dx.shape()[dx.rank() - 1], dx.rank() - 1);
    let (v, g) = (embedded(launch, pairs.vectors)?, embedded(launch, upstream.vectors)?);
    let v_h = transposed(&v.view())?;
    let (mut m, gram) = (algebra.product(&v_h, &g.view())?, algebra.product(&v_h, &v.view())?);
    let (values, g_values) = (algebra.copy(pairs.values)?, algebra.copy(upstream.values)?);
    let (values, g_values) =
        (values.view().as_slice()?.as_chunks().0, g_values.view().as_slice()?.as_chunks().0);
    let (gram, g) = (gram.view().as_slice::<f64>()?, g.view().as_slice::<f64>()?);
    let len = 4 * order * order;
    for (item, m) in m.view_mut().into_slice::<f64>()?.chunks_exact_mut(len).enumerate() {
        let own = item * order..(item + 1) * order;
        let spectrum = Spectrum { values: &values[own.clone()], upstream: &g_values[own] };
        spectrum.fill_middle(m, &gram[item * len..], &g[item * len..])?;
    }
    let right = algebra.product(&m.view(), &v_h)?;
    let system = System { a: &v_h, b: &right.view() };
    let gradient = algebra.solve(Solver::general(), system, "the vectors are not independent")?;
    copy(launch, &gradient.view().slice(last - 1, 0..order)?.slice(last, 0..order)?, dx)
}

/// The eigenvalues of one matrix, and their upstream gradients.
struct Spectrum<'a> {
    values: &'a [[f64; 2]],
    upstream: &'a [[f64; 2]],
}

impl Spectrum<'_> {
    /// Turns `Vᴴ·g` into `M`, given `Vᴴ·V` and `g`.
    fn fill_middle(&self, m: &mut [f64], gram: &[f64], g: &[f64]) -> Result {
        let order = self.values.len();
        let place = |row: usize, column: usize| row * 2 * order + column;
        let get = |of: &[f64], row, column| {
            Complex64::new(of[place(row, column)], of[place(order + row, column)])
        };
        for (column, value) in self.values.iter().map(complex).enumerate() {
            let (along, size) = (
                get(m, column, column),
                (0..order).map(|row| get(g, row, column).norm_sqr()).sum::<f64>().sqrt(),
            );
            if value.im != 0.0 && along.im.abs() > MOST_TURNING * size {
                return Err(undefined(
                    "g_vectors turns the phase of a complex vector, which is arbitrary",
                ));
            }
            for (row, other) in self.values.iter().map(complex).enumerate() {
                let entry = match (
                    get(m, row, column) - get(gram, row, column) * along.re,
                    value - other,
                ) {
                    _ if row == column => complex(&self.upstream[row]),
                    (across, _) if across == Complex64::ZERO => Complex64::ZERO,
                    _ if value == other => {
                        return Err(undefined("g_vectors moves the vector of a repeated value"));
                    }
                    (across, gap) => across.fdiv(gap.conj()),
                };
                (m[place(row, column)], m[place(row, order + column)]) = (entry.re, -entry.im);
                (m[place(order + row, column)], m[place(order + row, order + column)]) =
                    (entry.im, entry.re);
            }
        }
        Ok(())
    }
}

/// The real form of square matrices that have a last axis of the two parts.
fn embedded(launch: &LaunchContext, x: &View) -> Result<Scratch> {
    let (re, im) = (x.index_axis(x.rank() - 1, 0)?, x.index_axis(x.rank() - 1, 1)?);
    let (matrices @ Matrices { rows: order, .. }, last) =
        (Matrices::of("x", re.spec())?, re.rank() - 1);
    let mut z = launch.scratch(DType::F64, matrices.with_items(&[2 * order; 2]))?;
    for ([row, column], sign, part) in [
        ([0, 0], 1.0, &re),
        ([0, order], -1.0, &im),
        ([order, 0], 1.0, &im),
        ([order, order], 1.0, &re),
    ] {
        let mut block =
            z.view_mut().slice(last - 1, row..row + order)?.slice(last, column..column + order)?;
        bilinear::scale(launch, sign, InOut::new(part, &mut block))?;
    }
    Ok(z)
}
