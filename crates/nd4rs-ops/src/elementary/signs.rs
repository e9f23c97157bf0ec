//! Signs and magnitudes. They keep integers, which wrap.

use nd4rs_helpers::elementary::integers;
use nd4rs_loops::{formula, zip_many};

use super::keeping_type;

unary_op! {
    /// The magnitude. The lowest value of a signed integer type wraps to itself.
    #[doc(alias("absolute"))]
    abs { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| x.abs()), integers::abs);

    /// The gradient of `abs`: `g` where `x > 0`, `−g` where `x < 0`, else 0.
    abs_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| x.gt(0.0).select(g, x.lt(0.0).select(-g, 0.0))));
}

unary_op! {
    /// 1 where `x > 0`, −1 where `x < 0`, else `x`.
    sign { inputs: [x: ANY], outputs: [z: same_as(x)], zero_gradient: [x] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| {
        x.gt(0.0).select(1.0, x.lt(0.0).select(-1.0, x))
    }), integers::sign);
}

unary_op! {
    /// `−x`. Integers wrap.
    #[doc(alias("negative"))]
    neg { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| -x), integers::neg);

    /// The gradient of `neg`: `−g`.
    neg_bp { shape_only: [x] }
    |launch, g_dx| zip_many(launch, [g_dx], [], formula!(|g| -g));
}
