//! Kernels that bound norms.

use nd4rs_array::{ArrayError, DType, InOut, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Lanes, Mask, Passes, Vector, formula, work_type};

use crate::elementwise::{require_gradient, require_same_shape};
use crate::moments::distance;
use crate::{Reduction, Result};

/// Scales each lane along some axes down, if its Euclidean norm is above a limit.
#[derive(Clone, Debug, PartialEq)]
pub struct NormClip {
    reduction: Reduction,
    limit: f64,
}

impl NormClip {
    /// The lanes run along `axes` of `x`, or along all if there are none.
    pub fn new(x: SpecRef, axes: &[i64], limit: f64) -> Result<NormClip> {
        require_limit(limit)?;
        Ok(NormClip { reduction: Reduction::new(x, axes)?, limit })
    }

    /// Holds the norm divided by the length of a lane to the limit.
    pub fn per_value(self) -> NormClip {
        NormClip { limit: self.limit * self.reduction.count() as f64, ..self }
    }

    /// Writes the clipped `x`.
    pub fn forward(&self, launch: &LaunchContext, x_z: InOut) -> Result {
        require_same_shape(&x_z)?;
        x_z.output_spec().require_type("z", TypeSet::FLOATS)?;
        let (limit, zero, mut lanes) = (self.limit, zero()?, self.reduction.lanes(launch)?);
        let ((x, z), zero) = (lanes.in_out(x_z)?, lanes.input(&zero)?);
        lanes.run(|group| {
            let norm = distance(group, x, zero);
            let factor = group.derive([norm], formula!([limit], |norm| factor(norm, limit)));
            group.map(z, [x, factor], formula!(|x, factor| x * factor));
        });
        Ok(())
    }

    /// Writes the gradient for `x`, given the gradient `g` of the result.
    pub fn backward(&self, launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
        require_gradient(&g_dx, x.shape())?;
        g_dx.output_spec().require_type("dx", TypeSet::FLOATS)?;
        let (limit, zero, mut lanes) = (self.limit, zero()?, self.reduction.lanes(launch)?);
        let (x, (g, dx), zero) = (lanes.input(x)?, lanes.in_out(g_dx)?, lanes.input(&zero)?);
        lanes.run(|group| {
            // A clipped lane keeps its norm, so the part of `g` along `x` has no effect.
            let norm = distance(group, x, zero);
            let along = group.reduce(Fold::Sum, [x, g, norm], formula!(|x, g, norm| x / norm * g));
            let share = formula!([limit], |x, g, norm, along| {
                norm.le(limit).select(g, (g - x / norm * along) * factor(norm, limit))
            });
            group.map(dx, [x, g, norm, along], share);
        });
        Ok(())
    }
}

#[inline(always)]
fn factor<V: Vector>(norm: V, limit: f64) -> V {
    norm.le(limit).select(1.0, V::from(limit) / norm)
}

/// The Euclidean norm of all the values of `arrays`, and the factor that brings it within `limit`.
pub fn global_norm(launch: &LaunchContext, arrays: &[View], limit: f64) -> Result<[f64; 2]> {
    require_limit(limit)?;
    let mut total = 0_f64;
    for array in arrays {
        let (mut wide, mut narrow, zero) = ([0_f64], [0_f32], zero()?);
        let mut norm = match work_type([array.dtype()]) {
            DType::F64 => ViewMut::from_slice(&mut wide, []),
            _ => ViewMut::from_slice(&mut narrow, []),
        }?;
        let mut lanes = Lanes::new(launch, array.shape(), &[])?;
        let (x, zero, z) = (lanes.input(array)?, lanes.input(&zero)?, lanes.output(&mut norm)?);
        lanes.run(|group| {
            let norm = distance(group, x, zero);
            group.copy(z, norm);
        });
        drop(norm);
        let norm = wide[0] + f64::from(narrow[0]);
        // `hypot` would let an infinity hide a NaN.
        total = if (total + norm).is_nan() { f64::NAN } else { total.hypot(norm) };
    }
    Ok([total, if total <= limit { 1.0 } else { limit / total }])
}

fn zero() -> Result<View<'static>> {
    View::from_slice(&[0_f32], [])
}

fn require_limit(limit: f64) -> Result {
    match limit >= 0.0 {
        true => Ok(()),
        false => Err(ArrayError::Value(format!("limit must not be negative, but is {limit:?}"))),
    }
}
