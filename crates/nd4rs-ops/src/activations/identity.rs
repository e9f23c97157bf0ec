//! The identities. In place they cost nothing.

use nd4rs_declarable::custom_op;
use nd4rs_loops::mutable_copy;

unary_op! {
    /// A copy of `x`.
    #[doc(alias("clone"))]
    identity { inputs: [x: ANY], outputs: [z: same_as(x)], synonyms: [linear] }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);

    /// The gradient of `identity`: a copy of `g`.
    identity_bp { synonyms: [LinearGrad] }
    |launch, g_dx| mutable_copy(launch, g_dx).map(drop);
}

custom_op! {
    /// A copy of each input.
    identity_n {
        inputs: [xs..: ANY], outputs: [zs..: same_as(xs)],
        shape: xs, in_place: [xs -> zs as pairs],
    }
    |launch| pairs.try_for_each(|x_z| mutable_copy(launch, x_z).map(drop))
}

unary_op! {
    /// A copy of `x` that has no gradient.
    #[doc(alias("detach"))]
    stop_gradient { inputs: [x: ANY], outputs: [z: same_as(x)], synonyms: [StopGradient] }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}
