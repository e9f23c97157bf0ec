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
        in_place: [x -> z as x_z], zero_gradient: [n],
        gradient: polygamma_bp(n, x, upstream(z)) -> [x], synonyms: [polyGamma, PolyGamma],
    }
    |launch| special::polygamma(launch, n, x_z)
}

op! {
    /// The gradient of `polygamma` for `x`: `g·polygamma(n + 1, x)`.
    polygamma_bp { inputs: [n: NUMERIC, x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], in_place: [g -> dx as g_dx] }
    |launch| special::polygamma_gradient(launch, n, x, g_dx)
}

op! {
    /// Hurwitz's zeta function: the sum of `(q + k)⁻ˣ` over `k` from 0 up, for `x > 1` and `q > 0`.
    zeta {
        inputs: [x: FLOATS, q: FLOATS], outputs: [z: same_as(x, q)],
        in_place: [x -> z as x_z], gradient: zeta_bp(x, q, upstream(z)) -> [q], synonyms: [Zeta],
    }
    |launch| special::zeta(launch, x_z, q)
}

op! {
    /// The gradient of `zeta` for `q`: `−g·x·zeta(x + 1, q)`. That for `x` has no closed form.
    zeta_bp { inputs: [x: FLOATS, q: FLOATS, g: FLOATS], outputs: [dq: same_as(g)], in_place: [g -> dq as g_dq] }
    |launch| special::zeta_gradient(launch, x, q, g_dq)
}

op! {
    /// The regularised incomplete beta function: the chance that a beta variate with the positive
    /// shapes `a` and `b` is below `x`, which is from 0 to 1.
    betainc {
        inputs: [a: FLOATS, b: FLOATS, x: FLOATS], outputs: [z: same_as(a, b, x)],
        in_place: [x -> z as x_z], gradient: betainc_bp(a, b, x, upstream(z)) -> [x], synonyms: [BetaInc, betaInc],
    }
    |launch| special::betainc(launch, a, b, x_z)
}

op! {
    /// The gradient of `betainc` for `x`: `g` times the beta distribution's density. Those for `a` and
    /// `b` have no closed form.
    betainc_bp {
        inputs: [a: FLOATS, b: FLOATS, x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], in_place: [g -> dx as g_dx],
    }
    |launch| special::betainc_gradient(launch, a, b, x, g_dx)
}
