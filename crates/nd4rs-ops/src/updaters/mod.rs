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

use nd4rs_loops::math::by_type;
use nd4rs_loops::{Mask, Vector, power_of_two};

/// Declares an updater. Its formula takes `g` and the states, and gives the update and the next
/// states. It sees the settings, each within its `Domain`, and the values that `where` works out from them.
macro_rules! updater {
    (
        $(#[doc = $doc:expr])*
        $name:ident [$($input:ident -> $output:ident as $pair:ident),+]
        ($($setting:ident: $domain:ident $(= $default:expr)?),+ $(; $iteration:ident)?)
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
                $(nd4rs_helpers::domain::Domain::$domain.require(stringify!($setting), $setting)?;)+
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
fn blend<V: Vector>(average: V, decay: f64, value: V) -> V {
    value.mul_add(1.0 - decay, average * decay)
}

/// `base + weight·value²`, and its root. The root is right even where the sum overflows, and where
/// it underflows unless the `epsilon` that is added to it hides that.
#[inline(always)]
fn sum_and_root<V: Vector>(base: V, weight: f64, value: V, epsilon: f64) -> (V, V) {
    let (least, shift) = by_type::<V, _>((-126, 80), (-1022, 600));
    let least = if epsilon < power_of_two(least / 3) { power_of_two(least) } else { 0.0 };
    let sum = (value * weight).mul_add(value, base);
    let (is_large, is_small) = (sum.eq(f64::INFINITY), sum.abs().lt(least));
    let is_extreme = if least == 0.0 { is_large } else { is_large | is_small };
    if !is_extreme.any() {
        return (sum, sum.sqrt());
    }
    let unit: V = is_large.select(power_of_two(-shift), is_small.select(power_of_two(shift), 1.0));
    (sum, (value * weight * unit).mul_add(value * unit, base * unit * unit).sqrt() / unit)
}
