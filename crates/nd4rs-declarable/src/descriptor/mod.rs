//! What an [`Op`](crate::Op) says of itself: its inputs, outputs, arguments and gradient.

mod argument;
mod facts;
mod gradient;
mod operand;
#[cfg(feature = "serde")]
mod serde;

pub use argument::{Argument, ArgumentKind};
pub use gradient::{Gradient, GradientInput};
pub use operand::{Arity, Input, Output};
