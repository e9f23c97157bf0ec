//! Activations.
//!
//! `NAME_bp(x, g)` takes the forward op's input `x` and the upstream gradient `g`, and returns `g`
//! times the slope. Where the slope is 0 by a condition, so is the result, whatever `g` is.

mod exponential;
mod gated;
mod identity;
mod piecewise;
mod polynomial;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod shaped;
mod sigmoidal;

pub use exponential::*;
pub use gated::*;
pub use identity::*;
pub use piecewise::*;
pub use polynomial::*;
pub use shaped::*;
pub use sigmoidal::*;

/// Declares an activation and its gradient, which differ from one to the next only in this much.
macro_rules! activation {
    (
        $(#[doc = $doc:expr])*
        $name:ident $(($argument:ident $(= $default:expr)?))? -> $rule:ident = $forward:ident;
        $(#[doc = $gradient_doc:expr])*
        $gradient:ident $(($gradient_argument:ident = $gradient_default:expr))? $(or $synonym:ident)? = $backward:ident;
    ) => {
        nd4rs_declarable::configurable_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [x: ANY], outputs: [z: $rule(x)], $(t_args: [$argument $(= $default)?],)?
                in_place: [x -> z as x_z], gradient: $gradient,
            }
            |launch| nd4rs_helpers::$forward(launch, x_z $(, $argument)?)
        }

        nd4rs_declarable::configurable_op! {
            $(#[doc = $gradient_doc])*
            $gradient {
                inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
                $(t_args: [$gradient_argument = $gradient_default],)?
                in_place: [g -> dx as g_dx], $(synonyms: [$synonym],)?
            }
            |launch| nd4rs_helpers::$backward(launch, x, g_dx $(, $gradient_argument)?)
        }
    };
}

use activation;
