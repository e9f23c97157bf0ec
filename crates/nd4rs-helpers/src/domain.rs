//! The values that a setting may have.

use std::ops::RangeInclusive;

use nd4rs_array::{ArrayError, Element, View};

use crate::Result;
use crate::indices::refusal;

/// A range, and the words for it.
#[derive(Clone, Debug)]
pub struct Domain(RangeInclusive<f64>, &'static str);

impl Domain {
    /// Any number but an infinity.
    pub const FINITE: Domain = Domain(f64::MIN..=f64::MAX, "be finite");
    /// From 0 to infinity.
    pub const NOT_NEGATIVE: Domain = Domain(0.0..=f64::INFINITY, "not be negative");
    /// Any finite number above 0.
    pub const POSITIVE: Domain = Domain(0_f64.next_up()..=f64::MAX, "be finite and above 0");
    /// From −1 to 1.
    pub const SIGNED_FRACTION: Domain = Domain(-1.0..=1.0, "be from -1 to 1");
    /// From 0 to 1.
    pub const FRACTION: Domain = Domain(0.0..=1.0, "be from 0 to 1");
    /// From 0 to just below 1.
    pub const PROPER_FRACTION: Domain =
        Domain(0.0..=1_f64.next_down(), "be at least 0 and below 1");

    /// Refuses a `value` outside, and names it.
    #[inline]
    pub fn require(&self, name: &str, value: f64) -> Result {
        match self.0.contains(&value) {
            true => Ok(()),
            false => Err(ArrayError::Value(format!("{name} must {}, but is {value:?}", self.1))),
        }
    }
}

/// Refuses the first value of the input `name` that `is_faulty`. `fault` completes "which is …".
pub(crate) fn refuse_any(
    name: &str,
    input: &View,
    is_faulty: fn(f64) -> bool,
    fault: &str,
) -> Result {
    match input.scalars().map(f64::from_scalar).position(is_faulty) {
        Some(at) => Err(refusal(name, input, at, format_args!("{fault}"))),
        None => Ok(()),
    }
}
