//! Arithmetic on two arrays, which broadcast by NumPy's rule.
//!
//! Integers count by their values, and the result wraps. `NAME_bp(x, y, g)` returns the gradients
//! for `x` and `y`, each summed back to its operand's shape.

mod division;
mod extremes;
mod floored;
mod integers;
mod merging;
mod operands;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sums;

pub use division::*;
pub use extremes::*;
pub use floored::*;
pub use merging::*;
pub use sums::*;
