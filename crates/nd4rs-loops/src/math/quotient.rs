//! Division that rounds down.

use super::by_type;
use crate::{Mask, Vector};

/// `⌊x / y⌋` of the exact quotient, which may lie just below the whole number that it rounds to.
#[inline(always)]
pub fn floor_quotient<V: Vector>(x: V, y: V) -> V {
    let whole = (x / y).floor();
    // An infinite `y` must not meet the 0 in a product.
    let excess = whole.eq(0.0).select(-x, whole.product_error(y, x));
    (excess * V::from(1.0).copysign(y)).gt(0.0).select(whole - 1.0, whole)
}

/// `x − y·⌊x / y⌋` with one rounding, however large the quotient. It has the sign of `y`.
#[inline(always)]
pub fn floor_remainder<V: Vector>(x: V, y: V) -> V {
    let whole = floor_quotient(x, y);
    let remainder = (-whole).product_error(y, -x).copysign(y);
    // A larger quotient may have been rounded.
    let most = by_type::<V, _>(1_u64 << 23, 1 << 52) as f64;
    let is_rare = !(whole.abs().lt(most) & y.abs().lt(f64::INFINITY));
    if is_rare.any() {
        is_rare.select(x.zip_lanes(y, exact_remainder), remainder)
    } else {
        remainder
    }
}

fn exact_remainder(x: f64, y: f64) -> f64 {
    let truncated = x % y;
    let has_rounded_up = truncated != 0.0 && (truncated < 0.0) != (y < 0.0);
    if has_rounded_up { truncated + y } else { truncated }.copysign(y)
}
