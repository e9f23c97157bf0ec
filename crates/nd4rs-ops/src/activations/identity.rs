//! The identities. In place they cost nothing.

use nd4rs_declarable::{custom_op, op};
use nd4rs_loops::mutable_copy;

op! {
    /// A copy of `x`.
    #[doc(alias("clone"))]
    identity {
        inputs: [x: ANY], outputs: [z: same_as(x)],
        in_place: [x -> z as x_z], view: |x| x.clone(), gradient: identity_bp, synonyms: [linear],
    }
    |launch| mutable_copy(launch, x_z).map(drop)
}

op! {
    /// The gradient of `identity`: a copy of `g`.
    identity_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        in_place: [g -> dx as g_dx], view: |g| g.clone(), shape_only: [x], synonyms: [LinearGrad],
    }
    |launch| mutable_copy(launch, g_dx).map(drop)
}

custom_op! {
    /// A copy of each input.
    identity_n {
        inputs: [xs..: ANY], outputs: [zs..: same_as(xs)],
        shape: xs, in_place: [xs -> zs as pairs], gradient: identity_n(upstream(zs)) -> [xs],
    }
    |launch| pairs.try_for_each(|x_z| mutable_copy(launch, x_z).map(drop))
}

op! {
    /// A copy of `x`, through which no gradient passes.
    #[doc(alias("detach"))]
    stop_gradient {
        inputs: [x: ANY], outputs: [z: same_as(x)],
        in_place: [x -> z as x_z], view: |x| x.clone(), zero_gradient: [x], synonyms: [StopGradient],
    }
    |launch| mutable_copy(launch, x_z).map(drop)
}
