//! Normalisation of each value by its neighbours along the last axis.

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::math::{exp, log};
use nd4rs_loops::{Fold, Mask, Tasks, Vector, copy, fold, formula, formula_type, zip_many};

use super::require_float_result;
use crate::Result;
use crate::domain::Domain;
use crate::elementwise::require_gradient;
use crate::reshaped::Reshaped;
use crate::totals::total;

/// `x / (bias + alpha·Σx²)^beta`, where the sum is over the values up to `radius` away along the
/// last axis. Its time grows with the radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalResponseNorm {
    radius: usize,
    bias: f64,
    alpha: f64,
    beta: f64,
}

impl LocalResponseNorm {
    /// The normalisation with these constants. A call refuses a negative `bias` or `alpha`.
    pub const fn new(radius: usize, bias: f64, alpha: f64, beta: f64) -> Self {
        LocalResponseNorm { radius, bias, alpha, beta }
    }

    /// Writes the normalised `x`.
    pub fn forward(self, launch: &LaunchContext, x_z: InOut) -> Result {
        require_float_result(&x_z)?;
        let LocalResponseNorm { bias, alpha, beta, .. } = self;
        let dtype = formula_type([x_z.input_spec().dtype(), x_z.output_spec().dtype()]);
        let [_, squares] = self.sum_squares(launch, &x_z.input(), dtype)?;
        if self.is_out_of_range(launch, &squares.view())? {
            let results = self.in_own_units(launch, &x_z.input(), None)?;
            return copy(launch, &results.view(), &mut x_z.into_output());
        }
        let result = formula!([bias, alpha, beta], |x, squares| x * inverse_power(
            squares.mul_add(alpha, bias),
            beta
        ));
        zip_many(launch, [x_z], [&squares.view()], result)
    }

    /// Writes the gradient for `x`, given the gradient `g` of the result.
    pub fn backward(self, launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
        require_gradient(&g_dx, x.shape())?;
        require_float_result(&g_dx)?;
        let LocalResponseNorm { bias, alpha, beta, .. } = self;
        let dtype =
            formula_type([x.dtype(), g_dx.input_spec().dtype(), g_dx.output_spec().dtype()]);
        let mut through_sums = launch.scratch(dtype, x.shape())?;
        let [mut terms, mut squares] = self.sum_squares(launch, x, dtype)?;
        if self.is_out_of_range(launch, &squares.view())? {
            let results = self.in_own_units(launch, x, Some(&g_dx.input()))?;
            return copy(launch, &results.view(), &mut g_dx.into_output());
        }
        // What reaches `x` directly takes the place of the squares.
        let both = formula!([bias, alpha, beta], |squares, x, g| -> [V; 2] {
            let base = squares.mul_add(alpha, bias);
            let direct = g * inverse_power(base, beta);
            [direct, direct * x / base]
        });
        zip_many(
            launch,
            [InOut::in_place(&mut squares.view_mut()), InOut::new(x, &mut terms.view_mut())],
            [&g_dx.input()],
            both,
        )?;
        self.sum_windows(launch, &terms.view(), &mut through_sums)?;
        let share = formula!([alpha, beta], |direct, x, through_sums| {
            direct - x * through_sums * (2.0 * alpha * beta)
        });
        zip_many(
            launch,
            [InOut::new(&squares.view(), &mut g_dx.into_output())],
            [x, &through_sums.view()],
            share,
        )
    }

    /// Whether any of the sums of `squares` is so large or so small that powers of it lose their range.
    fn is_out_of_range(self, launch: &LaunchContext, squares: &View) -> Result<bool> {
        let LocalResponseNorm { bias, alpha, .. } = self;
        if squares.is_empty() {
            return Ok(false);
        }
        let most = if squares.dtype() == DType::F64 { 1e150 } else { 1e18 };
        let extreme = |how| total(squares.dtype(), &|z| fold(launch, how, squares, z));
        let largest = extreme(Fold::Max)?;
        Ok(largest.is_nan()
            || largest.max(alpha * largest + bias) > most
            || (bias < most.recip() && alpha * extreme(Fold::Min)? + bias < most.recip()))
    }

    /// The result, or with `g` the gradient, value by value. Each window is counted in units of its
    /// largest value.
    #[cold]
    fn in_own_units(self, launch: &LaunchContext, x: &View, g: Option<&View>) -> Result<Scratch> {
        let LocalResponseNorm { radius, bias, alpha, beta } = self;
        let (len, mut results) =
            (x.shape().last().copied().unwrap_or(1), launch.scratch(DType::F64, x.shape())?);
        let (x, g) = (
            Reshaped::contiguous(launch, x, DType::F64)?,
            g.map(|g| Reshaped::contiguous(launch, g, DType::F64)).transpose()?,
        );
        let (x, g) = (
            x.view().as_slice::<f64>()?,
            g.as_ref().map(|g| g.view().as_slice::<f64>()).transpose()?,
        );
        Tasks::new(launch, x.len() / len, 64 * len).for_each(
            results.view_mut().into_slice::<f64>()?,
            |row, results| {
                let x = &x[row * len..][..len];
                results.fill(0.0);
                for at in 0..len {
                    let window = at.saturating_sub(radius)
                        ..len.min(at.saturating_add(radius).saturating_add(1));
                    let peak =
                        x[window.clone()].iter().fold(bias.sqrt(), |peak, x| peak.max(x.abs()));
                    let unit = if peak > 0.0 && peak.is_finite() { peak } else { 1.0 };
                    let squares: f64 = x[window.clone()].iter().map(|x| (x / unit).powi(2)).sum();
                    let base = bias / unit / unit + alpha * squares;
                    let Some(g) = g else {
                        results[at] = x[at] / unit * unit.powf(1.0 - 2.0 * beta) * base.powf(-beta);
                        continue;
                    };
                    let direct = g[row * len + at] * unit.powf(-2.0 * beta) * base.powf(-beta);
                    let through_sum = 2.0 * alpha * beta * direct * (x[at] / unit) / base;
                    results[at] += direct;
                    window.for_each(|other| results[other] -= through_sum * (x[other] / unit));
                }
            },
        );
        Ok(results)
    }

    /// The squares of `x`, and their sum in each window.
    fn sum_squares(self, launch: &LaunchContext, x: &View, dtype: DType) -> Result<[Scratch; 2]> {
        Domain::NOT_NEGATIVE.require("bias", self.bias)?;
        Domain::NOT_NEGATIVE.require("alpha", self.alpha)?;
        let [mut squares, mut sums] =
            [launch.scratch(dtype, x.shape())?, launch.scratch(dtype, x.shape())?];
        zip_many(launch, [InOut::new(x, &mut squares.view_mut())], [], formula!(|x| x * x))?;
        self.sum_windows(launch, &squares.view(), &mut sums)?;
        Ok([squares, sums])
    }

    /// A running sum would be quicker for a wide window, but one large value would spoil all after it.
    fn sum_windows(self, launch: &LaunchContext, terms: &View, sums: &mut Scratch) -> Result {
        copy(launch, terms, &mut sums.view_mut())?;
        let (axis, len) = match terms.shape().last() {
            Some(&len) if !terms.is_empty() => (terms.rank() - 1, len),
            _ => return Ok(()),
        };
        for shift in 1..=self.radius.min(len - 1) {
            for (to, from) in [(shift..len, 0..len - shift), (0..len - shift, shift..len)] {
                let (mut sums, terms) =
                    (sums.view_mut().slice(axis, to)?, terms.slice(axis, from)?);
                zip_many(
                    launch,
                    [InOut::in_place(&mut sums)],
                    [&terms],
                    formula!(|sum, term| sum + term),
                )?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn inverse_power<V: Vector>(base: V, exponent: f64) -> V {
    V::from(exponent).eq(0.0).select(1.0, exp(log(base) * -exponent))
}
