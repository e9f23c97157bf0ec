//! Normalisation of each value by its neighbours along the last axis.

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::math::{exp, log};
use nd4rs_loops::{Mask, Vector, copy, formula, work_type, zip_many};

use super::require_float_result;
use crate::Result;
use crate::elementwise::require_gradient;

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
    /// The normalisation with these constants.
    pub const fn new(radius: usize, bias: f64, alpha: f64, beta: f64) -> Self {
        LocalResponseNorm { radius, bias, alpha, beta }
    }

    /// Writes the normalised `x`.
    pub fn forward(self, launch: &LaunchContext, x_z: InOut) -> Result {
        require_float_result(&x_z)?;
        let LocalResponseNorm { bias, alpha, beta, .. } = self;
        let dtype = work_type([x_z.input_spec().dtype(), x_z.output_spec().dtype()]);
        let [_, squares] = self.sum_squares(launch, &x_z.input(), dtype)?;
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
        let dtype = work_type([x.dtype(), g_dx.input_spec().dtype(), g_dx.output_spec().dtype()]);
        let mut through_sums = launch.scratch(dtype, x.shape())?;
        let [mut terms, mut squares] = self.sum_squares(launch, x, dtype)?;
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

    /// The squares of `x`, and their sum in each window.
    fn sum_squares(self, launch: &LaunchContext, x: &View, dtype: DType) -> Result<[Scratch; 2]> {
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
