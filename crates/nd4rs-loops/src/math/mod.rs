//! Elementary functions of a [`Vector`].
//!
//! Each keeps its relative accuracy for small results, gives NaN for NaN and outside its domain,
//! and gives its limit at the infinities. The polynomials are minimax fits of the relative error,
//! highest degree first.

mod arcs;
mod error_function;
mod exponential;
mod extended;
mod hyperbolic;
mod logarithm;
mod logistic;
mod methods;
mod polynomials;
mod power;
mod quotient;
mod trigonometric;

pub use arcs::*;
pub use error_function::*;
pub use exponential::*;
pub use extended::*;
pub use hyperbolic::*;
pub use logarithm::*;
pub use logistic::*;
pub use methods::Methods;
pub use polynomials::*;
pub use power::*;
#[doc(hidden)]
pub use quotient::{floor_quotient, floor_remainder};
pub use trigonometric::*;

use crate::Vector;

const TWO_TO_THE_64: f64 = (1_u128 << 64) as f64;

/// The one of two constants that is meant for the lanes of `V`.
#[doc(hidden)]
#[inline(always)]
pub fn by_type<V: Vector, T>(for_f32: T, for_f64: T) -> T {
    if V::IS_F64 { for_f64 } else { for_f32 }
}
