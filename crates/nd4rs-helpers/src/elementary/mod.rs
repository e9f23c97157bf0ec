//! Elementary and special functions, element-wise.

pub(crate) mod gamma;
pub mod integers;

use nd4rs_array::{DType, Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fold, formula, math, zip_many, zip3_values};

use crate::Result;
pub use gamma::incomplete_gamma;

/// `xʸ`, where both broadcast to the output. It keeps integers.
pub fn pow(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    if !x_z.output_spec().dtype().is_float() {
        return integers::pow(launch, x_z, y);
    }
    match y.scalars().next().filter(|_| y.len() == 1).map(f64::from_scalar) {
        Some(2.0) => zip_many(launch, [x_z], [], formula!(|x| x * x)),
        Some(0.5) => {
            // Unlike a square root, this power is positive at −0 and −∞.
            let root = formula!(|x| x.eq(f64::NEG_INFINITY).select(x, x.sqrt()).abs());
            zip_many(launch, [x_z], [], root)
        }
        _ => zip_many(launch, [x_z], [y], formula!(|x, y| math::pow(x, y))),
    }
}

/// The operands of [`incomplete_gamma`].
#[derive(Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct GammaOperands<'a, 'v> {
    pub shape: &'a View<'v>,
    pub limit: &'a View<'v>,
}

/// The gradient for the limit: of `P` with the `sign` 1, and of `Q` with −1.
pub fn incomplete_gamma_gradient(
    launch: &LaunchContext,
    GammaOperands { shape, limit }: GammaOperands,
    sign: f64,
    g: &View,
    dlimit: &mut ViewMut,
) -> Result {
    let mut terms = launch.scratch(DType::F64, g.shape())?;
    let term = |g: f64, shape: f64, limit: f64| sign * g * gamma::density(shape, limit);
    zip3_values(launch, InOut::new(g, &mut terms.view_mut()), shape, limit, term)?;
    fold(launch, Fold::Sum, &terms.view(), dlimit)
}
