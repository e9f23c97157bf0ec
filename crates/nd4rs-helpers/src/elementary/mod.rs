//! Elementary and special functions, element-wise.

pub(crate) mod gamma;
pub mod integers;

use nd4rs_array::{Element, InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{formula, math, zip_many};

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
