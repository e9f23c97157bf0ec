//! Elementary and special functions, element-wise.
//!
//! `NAME_bp(x, g)` takes the forward op's input `x` and the upstream gradient `g`, and returns `g`
//! times the slope. Outside a function's domain, both it and its gradient are NaN.

mod exponential;
mod hyperbolic;
mod powers;
mod rounding;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod signs;
mod special;
mod trigonometric;

pub use exponential::*;
pub use hyperbolic::*;
pub use powers::*;
pub use rounding::*;
pub use signs::*;
pub use special::*;
pub use trigonometric::*;

use nd4rs_array::{ArrayError, InOut};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{Formula, zip_many};

/// The body of an op whose result has the type of its input.
fn keeping_type(
    launch: &LaunchContext,
    x_z: InOut,
    floats: impl Formula<1>,
    integers: fn(&LaunchContext, InOut) -> Result<(), ArrayError>,
) -> Result<(), ArrayError> {
    match x_z.output_spec().dtype().is_float() {
        true => zip_many(launch, [x_z], [], floats),
        false => integers(launch, x_z),
    }
}
