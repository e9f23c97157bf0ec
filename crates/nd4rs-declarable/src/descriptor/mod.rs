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

/// Takes out the spaces that `stringify!` puts between tokens that came through another macro.
#[doc(hidden)]
pub fn tidy(declared: &str) -> String {
    let closer = [(" :: ", "::"), ("- ", "-"), (" < ", "<"), (" >", ">"), (" (", "(")];
    closer.iter().fold(declared.to_owned(), |text, (loose, close)| text.replace(loose, close))
}
