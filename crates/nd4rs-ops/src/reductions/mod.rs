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

pub use counts::*;
pub use measures::*;
pub use norms::*;
pub use order::*;
pub use statistics::*;

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_helpers::Reduction;

/// Declares a reduction of one array. `$check` makes its `Reduction`.
macro_rules! reduction_op {
    (
        $(#[doc = $doc:expr])*
        $name:ident($x:ident: $types:ident, $axes:ident $(, $flag:ident)?) -> $z:ident: $rule:ident $operands:tt,
        $check:ident $(, gradient: $gradient:ident)?;
        |$launch:ident| $body:expr
    ) => {
        nd4rs_declarable::custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [$x: $types, $axes?: NUMERIC], outputs: [$z: $rule $operands],
                i_args: [$axes or input: [i64] = []], b_args: [keep_dims or t = false $(, $flag or t = false)?],
                shape: nd4rs_helpers::Reduction::$check($x, &$axes?)?.shape(keep_dims),
                $(gradient: $gradient($x, upstream($z), $axes) -> [$x],)?
            }
            |$launch| $body
        }
    };
}

/// Declares the reduction of a `Statistic`, and its gradient.
macro_rules! statistic {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident -> $rule:ident = $statistic:ident $({ $flag:ident })?;
        $(#[doc = $gradient_doc:expr])*
        $gradient:ident;
    )*) => {$(
        $crate::reductions::reduction_op! {
            $(#[doc = $doc])*
            $name(x: ANY, axes $(, $flag)?) -> z: $rule(x), new, gradient: $gradient;
            |launch| nd4rs_helpers::reductions::Statistic::$statistic $({ $flag })?.forward(launch, x, &axes, z)
        }

        nd4rs_declarable::custom_op! {
            $(#[doc = $gradient_doc])*
            $gradient {
                inputs: [x: ANY, g: FLOATS, axes?: NUMERIC], outputs: [dx: same_as(g)],
                i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false $(, $flag or t = false)?],
                shape: $crate::reductions::gradient_shape(x, g, axes.as_deref())?,
            }
            |launch| nd4rs_helpers::reductions::Statistic::$statistic $({ $flag })?.backward(launch, x, &axes, g, dx)
        }
    )*};
}

use {reduction_op, statistic};

/// The gradient is shaped like `x`, even where the axes are not yet known.
fn gradient_shape<'a>(
    x: SpecRef<'a>,
    g: SpecRef,
    axes: Result<&[i64], &ArrayError>,
) -> Result<SpecRef<'a>, ArrayError> {
    axes.map_or(Ok(()), |axes| Reduction::new(x, axes)?.require_result("g", g)).map(|()| x)
}
