//! Arithmetic on two arrays, which broadcast by NumPy's rule.
//!
//! Integers stay exact and wrap. `NAME_bp(x, y, g)` returns the gradients for `x` and `y`, each
//! summed back to its operand's shape.

mod division;
mod extremes;
mod floored;
mod merging;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sums;

pub use division::*;
pub use extremes::*;
pub use floored::*;
pub use merging::*;
pub use sums::*;

/// Computes a float result by `floats`, and any other by the function that `integers` gives, with
/// `T` as its type. A bool is a `u8` there.
macro_rules! by_type {
    ($x_z:ident, floats: $floats:expr, integers: |$T:ident| $integers:expr $(,)?) => {
        match $x_z.output_spec().dtype() {
            dtype if dtype.is_float() => $floats,
            dtype => nd4rs_dispatch::match_dtype!(dtype, $T in INTEGERS => $integers, _ => {
                type $T = u8;
                $integers
            }),
        }
    };
}

/// The body of an op that is one formula for floats, and one function for integers.
macro_rules! binary {
    ($launch:ident, $x_z:ident, $y:ident, floats: |$a:ident, $b:ident| $floats:expr, integers: |$T:ident| $integers:expr $(,)?) => {
        $crate::arithmetic::by_type!($x_z,
            floats: nd4rs_loops::zip($launch, $x_z, $y, nd4rs_loops::formula!(|$a, $b| $floats)),
            integers: |$T| nd4rs_loops::zip_values::<$T, $T, $T>($launch, $x_z, $y, $integers),
        )
    };
}

use {binary, by_type};
