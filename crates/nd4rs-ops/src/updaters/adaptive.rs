//! The updaters that scale each gradient by its past sizes.

use nd4rs_declarable::configurable_op;
use nd4rs_helpers::domain::Domain;
use nd4rs_loops::{formula, zip_many};

use super::{IS_A_STEP, rarely, sum_and_root};

configurable_op! {
    /// AdaGrad: `v′ = v + g²`, and `update = learning_rate·g / (√v′ + epsilon)`.
    #[doc(alias("Adagrad"))]
    ada_grad_updater {
        inputs: [g: FLOATS, v: FLOATS, learning_rate?: NUMERIC, epsilon?: NUMERIC],
        outputs: [update: same_as(g), next_v: same_as(v)],
        t_args: [learning_rate or input, epsilon or input = 1e-6],
        in_place: [g -> update as g_update, v -> next_v as v_next], no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        Domain::NOT_NEGATIVE.require("epsilon", epsilon)?;
        let rule = formula!([learning_rate, epsilon], |g, v| -> [V; 2] {
            let (v, root) = sum_and_root(v, 1.0, g, epsilon);
            [g / (root + epsilon) * learning_rate, v]
        });
        zip_many(launch, [g_update, v_next], [], rule)
    }
}

configurable_op! {
    /// RMSProp: `v′ = decay·v + (1 − decay)·g²`, and `update = learning_rate·g / (√v′ + epsilon)`.
    #[doc(alias("RMSprop"))]
    rms_prop_updater {
        inputs: [g: FLOATS, v: FLOATS, learning_rate?: NUMERIC, decay?: NUMERIC, epsilon?: NUMERIC],
        outputs: [update: same_as(g), next_v: same_as(v)],
        t_args: [learning_rate or input, decay or input = 0.95, epsilon or input = 1e-8],
        in_place: [g -> update as g_update, v -> next_v as v_next], no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        Domain::FRACTION.require("decay", decay)?;
        Domain::NOT_NEGATIVE.require("epsilon", epsilon)?;
        let rule = formula!([learning_rate, decay, epsilon], |g, v| -> [V; 2] {
            let (v, root) = sum_and_root(v * decay, 1.0 - decay, g, epsilon);
            [g / (root + epsilon) * learning_rate, v]
        });
        zip_many(launch, [g_update, v_next], [], rule)
    }
}

configurable_op! {
    /// AdaDelta: `update = g·√(u + epsilon) / √(v′ + epsilon)`.
    ///
    /// `v` is the running mean of `g²` and `u` that of `update²`. Both decay by `rho`.
    #[doc(alias("Adadelta"))]
    ada_delta_updater {
        inputs: [g: FLOATS, v: FLOATS, u: FLOATS, rho?: NUMERIC, epsilon?: NUMERIC],
        outputs: [update: same_as(g), next_v: same_as(v), next_u: same_as(u)],
        t_args: [rho or input, epsilon or input = 1e-6],
        in_place: [g -> update as g_update, v -> next_v as v_next, u -> next_u as u_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FRACTION.require("rho", rho)?;
        Domain::NOT_NEGATIVE.require("epsilon", epsilon)?;
        let rule = formula!([rho, epsilon], |g, v, u| -> [V; 3] {
            let next_v = (g * (1.0 - rho)).mul_add(g, v * rho);
            let ratio = (u + epsilon) / (next_v + epsilon);
            let mut update = g * ratio.sqrt();
            // Two roots cost more than one, and so are kept for a ratio that has left its range.
            let is_extreme = ratio.abs().lt(f64::from(f32::MIN_POSITIVE)) | ratio.eq(f64::INFINITY);
            if is_extreme.any() {
                rarely();
                let (_, root) = sum_and_root(v * rho + epsilon, 1.0 - rho, g, 0.0);
                update = is_extreme.select(g / root * (u + epsilon).sqrt(), update);
            }
            [update, next_v, (update * (1.0 - rho)).mul_add(update, u * rho)]
        });
        zip_many(launch, [g_update, v_next, u_next], [], rule)
    }
}
