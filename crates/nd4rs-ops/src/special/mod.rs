//! The relatives of the gamma function, element-wise. They are computed in `f64`, and rounded once.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::op;
use nd4rs_helpers::special;
use nd4rs_loops::{map_values, zip_values};

unary_op! {
    /// `ln |Γ(x)|`.
    #[doc(alias("gammaln"))]
    lgamma { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| map_values(launch, x_z, special::lgamma);

    /// The gradient of `lgamma`: `g·digamma(x)`.
    lgamma_bp {}
    |launch, g_dx| zip_values(launch, g_dx, x, |g: f64, x| g * special::digamma(x));
}

unary_op! {
    /// The derivative of `lgamma`. It is `∓∞` at `±0`, and NaN at the negative integers.
    #[doc(alias("psi"))]
    digamma { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| map_values(launch, x_z, special::digamma);

    /// The gradient of `digamma`.
    digamma_bp {}
    |launch, g_dx| zip_values(launch, g_dx, x, |g: f64, x| g * special::trigamma(x));
}

op! {
    /// The `n`th derivative of `digamma`, for whole `n` from 0 up and positive `x`.
    polygamma {
        inputs: [n: NUMERIC, x: FLOATS], outputs: [z: same_as(x)],
        in_place: [x -> z as x_z], synonyms: [polyGamma, PolyGamma],
    }
    |launch| special::polygamma(launch, n, x_z)
}

op! {
    /// Hurwitz's zeta function: the sum of `(q + k)⁻ˣ` over `k` from 0 up, for `x > 1` and `q > 0`.
    zeta {
        inputs: [x: FLOATS, q: FLOATS], outputs: [z: same_as(x, q)],
        in_place: [x -> z as x_z], synonyms: [Zeta],
    }
    |launch| special::zeta(launch, x_z, q)
}

op! {
    /// The regularised incomplete beta function: the chance that a beta variate with the positive
    /// shapes `a` and `b` is below `x`, which is from 0 to 1.
    betainc {
        inputs: [a: FLOATS, b: FLOATS, x: FLOATS], outputs: [z: same_as(a, b, x)],
        in_place: [x -> z as x_z], synonyms: [BetaInc, betaInc],
    }
    |launch| special::betainc(launch, a, b, x_z)
}
