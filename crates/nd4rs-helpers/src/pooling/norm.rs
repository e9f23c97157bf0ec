//! The p-norm of each window.

use nd4rs_array::{ArrayError, Element, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::formula_type;

use super::parts::for_each_part;
use super::patches::{Patch, gather, grain_of_volumes, scatter, volumes};
use super::real::{Real, with_real};
use crate::Result;
use crate::window::Geometry;

/// Pooling by `(Σ abs(x)^p)^(1/p)`.
#[derive(Clone, Copy, Debug)]
pub struct Norm {
    p: usize,
}

impl Norm {
    /// Refuses a `p` of 0.
    pub fn new(p: usize) -> Result<Norm> {
        match p {
            0 => Err(ArrayError::Value("p must be at least 1, but is 0".to_owned())),
            _ => Ok(Norm { p }),
        }
    }

    /// Pools `x`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        geometry: &Geometry,
        x: &View,
        z: &mut ViewMut,
    ) -> Result {
        let grain = grain_of_volumes(geometry, formula_type([z.dtype()]), &[x, &z.view()]);
        for_each_part(geometry, grain, &mut |part| {
            let (geometry, x, z) = (&part.geometry, &part.of(x)?, &mut part.of_mut(z)?);
            with_real!([z.dtype()], T => {
                let x = volumes(launch, geometry, x, T::DTYPE)?;
                let x = x.view().as_slice::<T>()?;
                gather(launch, geometry, z, |patch| {
                    let (scale, sum) = self.scaled_sum(&x[patch.start..], patch);
                    scale * sum.root(self.p)
                })
            })
        })
    }

    /// The gradient, which is 0 for a value of 0.
    pub fn gradient(
        self,
        launch: &LaunchContext,
        geometry: &Geometry,
        x: &View,
        g: &View,
        dx: &mut ViewMut,
    ) -> Result {
        let dtype = formula_type([x.dtype(), g.dtype()]);
        let grain = grain_of_volumes(geometry, dtype, &[x, g, &dx.view()]);
        for_each_part(geometry, grain, &mut |part| {
            let (geometry, x, g, dx) =
                (&part.geometry, &part.of(x)?, &part.of(g)?, &mut part.of_mut(dx)?);
            with_real!([x.dtype(), g.dtype()], T => {
                let x = volumes(launch, geometry, x, T::DTYPE)?;
                let x = x.view().as_slice::<T>()?;
                scatter(launch, geometry, g, dx, |patch, g, dx| self.share(&x[patch.start..], patch, g, dx))
            })
        })
    }

    /// The largest magnitude, and the sum of the powers in units of it, which cannot overflow.
    fn scaled_sum<T: Real>(self, x: &[T], patch: &Patch) -> (T, T) {
        let (mut scale, mut sum) = (T::from(0.0), T::from(0.0));
        patch.for_each_tap(|at, _| scale = scale.larger(x[at].abs()));
        if scale == T::from(0.0) || !scale.is_finite() {
            return (scale, T::from(1.0));
        }
        patch.for_each_tap(|at, _| sum += (x[at].abs() / scale).power(self.p));
        (scale, sum)
    }

    fn share<T: Real>(self, x: &[T], patch: &Patch, g: T, dx: &mut [T]) {
        let (scale, sum) = self.scaled_sum(x, patch);
        let factor = g * (sum.root(self.p) / sum);
        patch.for_each_tap(|at, _| {
            if x[at] != T::from(0.0) {
                dx[at] += factor * (x[at].abs() / scale).power(self.p - 1).copysign(x[at]);
            }
        });
    }
}
