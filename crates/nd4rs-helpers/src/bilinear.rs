//! Products of two arrays that broadcast. Many gradients are made of these, which are compiled once.

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Formula, formula, reduce, zip_many};

use crate::Result;

fn product(scale: f64) -> impl Formula<2> {
    formula!([scale], |x, y| x * (y * scale))
}

/// `z = scale·x·y`.
pub fn multiply(launch: &LaunchContext, scale: f64, x_z: InOut, y: &View) -> Result {
    zip_many(launch, [x_z], [y], product(scale))
}

/// Sums `scale·x·y` into `z`, along the axes in which `z` broadcasts to that.
pub fn sum_products(
    launch: &LaunchContext,
    scale: f64,
    factors: [&View; 2],
    z: &mut ViewMut,
) -> Result {
    reduce(launch, Fold::Sum, factors, z, product(scale))
}

/// `z += scale·x·y`.
pub fn add_product(
    launch: &LaunchContext,
    scale: f64,
    factors: [&View; 2],
    z: &mut ViewMut,
) -> Result {
    zip_many(
        launch,
        [InOut::in_place(z)],
        factors,
        formula!([scale], |z, x, y| x.mul_add(y * scale, z)),
    )
}

/// `z += scale·x`.
pub fn add(launch: &LaunchContext, scale: f64, x: &View, z: &mut ViewMut) -> Result {
    add_product(launch, scale, [x, &View::from_slice(&[1_f32], [])?], z)
}

/// `z = scale·x`.
pub fn scale(launch: &LaunchContext, scale: f64, x_z: InOut) -> Result {
    multiply(launch, scale, x_z, &View::from_slice(&[1_f32], [])?)
}
