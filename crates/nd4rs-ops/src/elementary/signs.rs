//! Signs and magnitudes. They keep integers, which wrap.

use nd4rs_helpers::elementary::integers;

use super::unary;

unary! {
    /// The magnitude. The lowest value of a signed integer type wraps to itself.
    abs(x) = x.abs(), integers: integers::abs;
    /// The gradient of `abs`: `g` where `x > 0`, `−g` where `x < 0`, else 0.
    abs_bp(x, g) = x.gt(0.0).select(g, x.lt(0.0).select(-g, 0.0));
}

unary! {
    /// 1 where `x > 0`, −1 where `x < 0`, else `x`.
    sign(x) = x.gt(0.0).select(1.0, x.lt(0.0).select(-1.0, x)), integers: integers::sign;
}

unary! {
    /// `−x`. Integers wrap.
    neg(x) = -x, integers: integers::neg;
    /// The gradient of `neg`: `−g`.
    neg_bp(_x, g) = -g;
}
