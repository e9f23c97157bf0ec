//! Kernels that bound norms.

use nd4rs_array::{DType, Element, InOut, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::by_type;
use nd4rs_loops::{
    Fold, HEADROOM, Lanes, Mask, Passes, Vector, formula, formula_type, reduce, zip_values,
};

use crate::domain::Domain;
use crate::elementwise::{require_gradient, require_same_shape};
use crate::norms::Norm;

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
        Domain::NOT_NEGATIVE.require("limit", limit)?;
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
        let (limit, mut lanes) = (self.limit, self.reduction.lanes(launch)?);
        let (x, z) = lanes.in_out(x_z)?;
        lanes.run(|group| {
            let Norm { x: scaled, length, unit } = Norm::of(group, x);
            let factor = group.derive(
                [length, unit],
                formula!([limit], |length, unit| factor(length, unit, limit)),
            );
            if !group.finds([factor], formula!(|factor| has_underflowed(factor).select(1.0, 0.0))) {
                return group.map(z, [x, factor], formula!(|x, factor| x * factor));
            }
            let clipped = formula!([limit], |x, factor, scaled, length| {
                has_underflowed(factor).select(scaled / length * limit, x * factor)
            });
            group.map(z, [x, factor, scaled, length], clipped);
        });
        Ok(())
    }

    /// Writes the gradient for `x`, given the gradient `g` of the result.
    pub fn backward(&self, launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
        require_gradient(&g_dx, x.shape())?;
        g_dx.output_spec().require_type("dx", TypeSet::FLOATS)?;
        let (limit, mut lanes) = (self.limit, self.reduction.lanes(launch)?);
        let (x, (g, dx)) = (lanes.input(x)?, lanes.in_out(g_dx)?);
        lanes.run(|group| {
            // A clipped lane keeps its norm, so the part of `g` along `x` has no effect.
            let Norm { x, length, unit } = Norm::of(group, x);
            let along =
                group.reduce(Fold::Sum, [x, g, length], formula!(|x, g, length| x / length * g));
            let share = formula!([limit], |x, g, length, unit, along| {
                length
                    .le(unit * limit)
                    .select(g, (g - x / length * along) * (V::from(limit) / length) * unit)
            });
            group.map(dx, [x, g, length, unit, along], share);
        });
        Ok(())
    }
}

#[inline(always)]
fn factor<V: Vector>(length: V, unit: V, limit: f64) -> V {
    length.le(unit * limit).select(1.0, V::from(limit) / length * unit)
}

#[inline(always)]
fn has_underflowed<V: Vector>(factor: V) -> V::Mask {
    factor.lt(by_type::<V, f64>(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE))
}

/// The Euclidean norm of all the values of `arrays`, and the factor that brings it within `limit`.
pub fn global_norm(launch: &LaunchContext, arrays: &[View], limit: f64) -> Result<[f64; 2]> {
    global_clip(launch, arrays, limit).map(|(norm, [first, second])| [norm, first * second])
}

/// [`global_norm`], with a factor that `f32` could not hold as the product of two.
#[doc(hidden)]
pub fn global_clip(launch: &LaunchContext, arrays: &[View], limit: f64) -> Result<(f64, [f64; 2])> {
    Domain::NOT_NEGATIVE.require("limit", limit)?;
    // `hypot` would let an infinity hide a NaN.
    let hypot = |a: f64, b: f64| if (a + b).is_nan() { f64::NAN } else { a.hypot(b) };
    let (mut norm, mut scaled) = (0.0, 0.0);
    for array in arrays {
        let [length, unit] = match formula_type([array.dtype()]) {
            DType::F64 => length_and_unit::<f64>(launch, array),
            _ => length_and_unit::<f32>(launch, array),
        }?;
        (norm, scaled) = (hypot(norm, length / unit), hypot(scaled, length * (HEADROOM / unit)));
    }
    let root = if norm.is_finite() { norm.sqrt() } else { scaled.sqrt() / HEADROOM.sqrt() };
    let factors = match limit / norm {
        _ if norm <= limit => [1.0, 1.0],
        factor if factor >= f32::MIN_POSITIVE.into() => [factor, 1.0],
        _ => [limit.sqrt() / root; 2],
    };
    Ok((norm, factors))
}

/// The gradients of `xs` as [`global_clip`] scales them, and of their norm.
#[doc(hidden)]
pub fn global_clip_gradients(
    launch: &LaunchContext,
    xs: &[View],
    limit: f64,
    gs: &[View],
    g_norm: f64,
    dxs: &mut [ViewMut],
) -> Result {
    let [norm, factor] = global_norm(launch, xs, limit)?;
    let length = if norm == 0.0 { 1.0 } else { norm };
    // Clipped arrays keep their norm, so the part of `gs` along `xs` has no effect.
    let mut along = 0.0;
    for (x, g) in xs.iter().zip(gs).filter(|_| norm > limit) {
        let (mut sum, term) = ([0.0_f64], formula!([length], |x, g| x / length * g));
        reduce(launch, Fold::Sum, [x, g], &mut ViewMut::from_slice(&mut sum, [])?, term)?;
        along += sum[0];
    }
    let radial = g_norm - factor * along;
    xs.iter().zip(gs).zip(dxs).try_for_each(|((x, g), dx)| {
        zip_values(launch, InOut::new(g, dx), x, |g: f64, x: f64| g * factor + x / length * radial)
    })
}

fn length_and_unit<T: Element>(launch: &LaunchContext, array: &View) -> Result<[f64; 2]> {
    let mut results = [[T::default()]; 2];
    let [length, unit] = results.each_mut().map(|result| ViewMut::from_slice(result, []));
    let (mut length, mut unit, mut lanes) =
        (length?, unit?, Lanes::new(launch, array.shape(), &[])?);
    let (x, outputs) =
        (lanes.input(array)?, [lanes.output(&mut length)?, lanes.output(&mut unit)?]);
    lanes.run(|group| {
        let norm = Norm::of(group, x);
        group.copy(outputs[0], norm.length);
        group.copy(outputs[1], norm.unit);
    });
    drop((length, unit));
    Ok(results.map(|[result]| result.cast()))
}
