//! Pooling, and the other ops that resample images.

mod argmax;
mod average;
mod columns;
mod dilation;
mod maximum;
mod norm;
mod parts;
mod patches;
mod real;
mod upsampling;

pub use argmax::{argmax_shape, max_gradient, max_with_argmax};
pub use average::{average, average_gradient};
pub use columns::Columns;
pub use dilation::Dilation;
pub use maximum::{is_max, max};
use nd4rs_array::{Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fold, pool};
pub use norm::Norm;
pub use upsampling::Upsampling;

use crate::Result;
use crate::window::Geometry;

/// The shape of any pooling: the channels stay, and each has a value for each window.
pub fn output_shape(geometry: &Geometry) -> Shape {
    geometry.output_shape(geometry.channels)
}

/// The shape of the gradient of any pooling, whose upstream gradient is `g`.
pub fn gradient_shape(geometry: &Geometry, g: SpecRef) -> Result<Shape> {
    g.require_shape("g", &output_shape(geometry))?;
    Ok(geometry.input_shape(geometry.channels))
}

/// Folds each window, and gives `empty` for one that has only padding. The arrays are
/// contiguous and of one type, and `z` is not empty.
fn fold_windows(
    launch: &LaunchContext,
    geometry: &Geometry,
    by: Fold,
    empty: &View,
    x: &View,
    z: &mut ViewMut,
) -> Result {
    if x.is_empty() {
        copy(launch, empty, z)
    } else if is_global(geometry) {
        fold(launch, by, x, z)
    } else {
        pool(launch, by, geometry.axes, values_per_point(geometry), empty, x, z)
    }
}

/// Whether there is one window, which covers the image.
fn is_global(geometry: &Geometry) -> bool {
    geometry.axes.iter().all(|axis| axis.output == 1 && axis.seen_by(0).1 == axis.input)
}

fn values_per_point(geometry: &Geometry) -> usize {
    if geometry.channels_last { geometry.channels } else { 1 }
}
