use crate::{Mask, Vector};

/// `⌊x / y⌋` of the exact quotient, which may lie just below the whole number that it rounds to.
#[inline(always)]
pub fn floor_quotient<V: Vector>(x: V, y: V) -> V {
    let whole = (x / y).floor();
    // An infinite `y` must not meet the 0 in a product.
    let excess = whole.eq(0.0).select(-x, whole.product_error(y, x));
    (excess * V::from(1.0).copysign(y)).gt(0.0).select(whole - 1.0, whole)
}
