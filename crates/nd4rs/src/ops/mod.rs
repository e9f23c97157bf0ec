//! A typed function for each op.
//!
//! A function takes what the op requires and returns a builder, which has a method for each
//! option. Finish with `run`, `run_into` or `run_in_place`. An input is an [`Array`](crate::Array)
//! or an `ndarray` array by reference, or a view of either.
//!
//! ```
//! use nd4rs::ndarray::{Array1, array};
//! use nd4rs::{LaunchContext, ops};
//!
//! let mut x = array![-10.0_f32, 10.0];
//! let y = ops::relu(&x).run()?;
//! assert_eq!(y.as_slice::<f32>()?, [0.0, 10.0]);
//!
//! let launch = LaunchContext::default().with_threads(1);
//! let mut z = Array1::<f32>::zeros(2);
//! ops::lrelu(&x).alpha(0.2).on(&launch).run_into(&mut z)?;
//! assert_eq!(z, array![-2.0, 10.0]);
//!
//! ops::hardtanh(&mut x).run_in_place()?;
//! assert_eq!(x, array![-1.0, 1.0]);
//! # Ok::<(), nd4rs::Error>(())
//! ```
//!
//! # Numbers
//!
//! Either operand of arithmetic or of a comparison can be a number. It takes the other operand's
//! type, and is refused if that cannot hold it. A float beside integers is an `f32`, or in a
//! comparison an `f64`, and an integer beside truth values is an `i64`. So are two numbers.
//!
//! ```
//! use nd4rs::{ndarray::array, ops};
//!
//! assert_eq!(ops::multiply(&array![3.0_f64], 0.5).run()?.as_slice::<f64>()?, [1.5]);
//! assert_eq!(ops::subtract(10, &array![3_u8]).run()?.item::<u8>()?, 7);
//! # Ok::<(), nd4rs::Error>(())
//! ```

#![cfg_attr(
    not(feature = "all-ops"),
    allow(unused, unreachable_pub, reason = "each family uses a part of this")
)]

#[macro_use]
mod builder;
mod call;
#[rustfmt::skip]
mod generated;
mod numbers;
mod partial;

pub use call::{InPlace, Operand, Separate};
pub use generated::*;
pub use nd4rs_array::ArrayOrNumber;
pub use partial::Partial;
