//! The optimisers.
//!
//! An updater takes a gradient `g` and its state, and gives the `update` to subtract from the
//! parameters and its next state. It is one pass, and works in place. Each state keeps its own type,
//! so gradients in a half type can have `f32` states.

mod adaptive;
mod moments;
mod plain;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use adaptive::*;
pub use moments::*;
pub use plain::*;

/// Declares an updater. Its formula takes `g` and the states, and gives the update and the next
/// states. It sees the settings, and the values that `where` works out from them.
macro_rules! updater {
    (
        $(#[doc = $doc:expr])*
        $name:ident [$($input:ident -> $output:ident as $pair:ident),+]
        ($($setting:ident $(= $default:expr)?),+ $(; $iteration:ident)?)
        $(where $derived:ident = $derivation:expr;)?
        $results:literal => $formula:block
    ) => {
        nd4rs_declarable::configurable_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [$($input: FLOATS,)+ $($setting?: NUMERIC),+],
                outputs: [$($output: same_as($input)),+],
                t_args: [$($setting or input $(= $default)?),+],
                $(i_args: [$iteration: u64 = 0],)?
                in_place: [$($input -> $output as $pair),+],
            }
            |launch| {
                $(let $derived = $derivation;)?
                #[allow(unused_variables, reason = "some settings serve only the derived value")]
                let formula = nd4rs_loops::formula!([$($setting,)+ $($derived)?], |$($input),+| -> [V; $results] $formula);
                nd4rs_loops::zip_many(launch, [$($pair),+], [], formula)
            }
        }
    };
}

use updater;

/// `average` moved towards `value` by `1 − decay`.
#[inline(always)]
fn blend<V: nd4rs_loops::Vector>(average: V, decay: f64, value: V) -> V {
    value.mul_add(1.0 - decay, average * decay)
}
