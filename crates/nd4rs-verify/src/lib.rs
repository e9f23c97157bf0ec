//! The checks that any op of nd4rs must pass, a user's own included.
//!
//! Describe a few valid calls as [`Sample`]s. [`verify`] derives many more from them, and
//! [`gradcheck`] holds the declared gradient to the op itself. Both are seeded, so a failure repeats.
//!
//! ```
//! use nd4rs_declarable::custom_op;
//! use nd4rs_verify::{Sample, verify};
//!
//! custom_op! {
//!     /// The number of axes of `x`.
//!     count_axes { inputs: [x: ANY], outputs: [z: of(I32)], shape: [0; 0] }
//!     |_launch| z.as_slice_mut().map(|z| z[0] = x.rank() as i32)
//! }
//!
//! verify(&COUNT_AXES, &[Sample::new().input([2, 3]), Sample::new().input([401, 401])])?;
//! # Ok::<(), nd4rs_verify::Failure>(())
//! ```

#![forbid(unsafe_code)]

mod arranged;
mod call;
mod checks;
mod compare;
mod differences;
mod fuzz;
mod gradient;
mod sample;
mod supervisor;

#[doc(hidden)]
pub use arranged::{Arranged, Arrangement};
pub use checks::verify;
#[doc(hidden)]
pub use fuzz::{Fuzz, Tally};
pub use gradient::{gradcheck, gradient_samples};
pub use sample::Sample;
pub use supervisor::Failure;
