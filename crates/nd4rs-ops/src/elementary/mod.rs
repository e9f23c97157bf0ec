//! Elementary and special functions, value by value.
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

/// Declares an op of one input from its formula, and its gradient, if it has one, from another.
///
/// The result is a float, unless the op says what it does with `integers`.
macro_rules! unary {
    (
        $(#[doc = $doc:expr])*
        $name:ident($x:ident) $(or $synonym:ident)? = $value:expr $(, integers: $integers:expr)?;
        $($(#[doc = $gradient_doc:expr])* $gradient:ident($gradient_x:ident, $g:ident) = $slope:expr;)?
    ) => {
        unary! {
            @forward $(#[doc = $doc])* $name [$(gradient: $gradient,)? $(synonyms: [$synonym],)?]
            nd4rs_loops::formula!(|$x| $value) $(, $integers)?
        }
        $(unary! { @gradient $(#[doc = $gradient_doc])* $gradient($gradient_x, $g) = $slope })?
    };
    (@forward $(#[doc = $doc:expr])* $name:ident [$($clauses:tt)*] $formula:expr) => {
        nd4rs_declarable::op! {
            $(#[doc = $doc])*
            $name { inputs: [x: ANY], outputs: [z: float_of(x)], in_place: [x -> z as x_z], $($clauses)* }
            |launch| nd4rs_loops::zip_many(launch, [x_z], [], $formula)
        }
    };
    (@forward $(#[doc = $doc:expr])* $name:ident [$($clauses:tt)*] $formula:expr, $integers:expr) => {
        nd4rs_declarable::op! {
            $(#[doc = $doc])*
            $name { inputs: [x: ANY], outputs: [z: same_as(x)], in_place: [x -> z as x_z], $($clauses)* }
            |launch| match x_z.output_spec().dtype().is_float() {
                true => nd4rs_loops::zip_many(launch, [x_z], [], $formula),
                false => $integers(launch, x_z),
            }
        }
    };
    (@gradient $(#[doc = $doc:expr])* $name:ident($x:ident, $g:ident) = $slope:expr) => {
        nd4rs_declarable::op! {
            $(#[doc = $doc])*
            $name { inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], in_place: [g -> dx as g_dx] }
            |launch| nd4rs_loops::zip_many(launch, [g_dx], [x], nd4rs_loops::formula!(|$g, $x| $slope))
        }
    };
}

use unary;
