//! Reductions along axes.
//!
//! With no `axes`, all are reduced. `keep_dims` leaves each reduced axis in the result, with length 1.
//! A gradient op takes a `g` of either shape.

mod counts;
mod measures;
mod norms;
mod order;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod statistics;
mod summaries;

pub use counts::*;
pub use measures::*;
pub use norms::*;
pub use order::*;
pub use statistics::*;
pub use summaries::*;

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_helpers::Reduction;

/// The gradient is shaped like `x`, even where the axes are not yet known.
fn gradient_shape<'a>(
    x: SpecRef<'a>,
    g: SpecRef,
    axes: Result<&[i64], &ArrayError>,
) -> Result<SpecRef<'a>, ArrayError> {
    axes.map_or(Ok(()), |axes| Reduction::new(x, axes)?.require_result("g", g)).map(|()| x)
}
