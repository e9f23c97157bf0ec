//! Gradient descent, with and without momentum.

use nd4rs_declarable::configurable_op;
use nd4rs_helpers::domain::Domain;
use nd4rs_loops::{formula, zip_many};

use super::IS_A_STEP;

configurable_op! {
    /// Plain gradient descent: `update = learning_rate·g`.
    #[doc(alias("SGD"))]
    sgd_updater {
        inputs: [g: FLOATS, learning_rate?: NUMERIC],
        outputs: [update: same_as(g)],
        t_args: [learning_rate or input],
        in_place: [g -> update as g_update], no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        zip_many(launch, [g_update], [], formula!([learning_rate], |g| g * learning_rate))
    }
}

configurable_op! {
    /// Nesterov's momentum: `v′ = momentum·v − learning_rate·g`, and
    /// `update = momentum·v − (1 + momentum)·v′`.
    nesterovs_updater {
        inputs: [g: FLOATS, v: FLOATS, learning_rate?: NUMERIC, momentum?: NUMERIC],
        outputs: [update: same_as(g), next_v: same_as(v)],
        t_args: [learning_rate or input, momentum or input = 0.9],
        in_place: [g -> update as g_update, v -> next_v as v_next], no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        Domain::FRACTION.require("momentum", momentum)?;
        let rule = formula!([learning_rate, momentum], |g, v| -> [V; 2] {
            let (carried, step) = (v * momentum, g * learning_rate);
            // The update, with the terms that cancel taken out.
            [step - (carried - step) * momentum, carried - step]
        });
        zip_many(launch, [g_update, v_next], [], rule)
    }
}

configurable_op! {
    /// One step of gradient descent: `parameters − learning_rate·g`.
    apply_sgd {
        inputs: [parameters: FLOATS, g: FLOATS, learning_rate?: NUMERIC], outputs: [z: same_as(parameters)],
        t_args: [learning_rate or input], in_place: [parameters -> z as pair],
        no_gradient: IS_A_STEP, synonyms: [ApplyGradientDescent],
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        zip_many(launch, [pair], [g], formula!([learning_rate], |parameters, g| g.mul_add(-learning_rate, parameters)))
    }
}
