//! Gradient descent, with and without momentum.

use nd4rs_declarable::configurable_op;
use nd4rs_helpers::domain::Domain;
use nd4rs_loops::{formula, zip_many};

use super::updater;

updater! {
    /// Plain gradient descent: `update = learning_rate·g`.
    sgd_updater [g -> update as g_update] (learning_rate: FINITE)
    1 => { [g * learning_rate] }
}

updater! {
    /// Nesterov's momentum: `v′ = momentum·v − learning_rate·g`, and
    /// `update = momentum·v − (1 + momentum)·v′`.
    nesterovs_updater [g -> update as g_update, v -> next_v as v_next] (learning_rate: FINITE, momentum: FRACTION = 0.9)
    2 => {
        let (carried, step) = (v * momentum, g * learning_rate);
        // The update, with the terms that cancel taken out.
        [step - (carried - step) * momentum, carried - step]
    }
}

configurable_op! {
    /// One step of gradient descent: `parameters − learning_rate·g`.
    apply_sgd {
        inputs: [parameters: FLOATS, g: FLOATS, learning_rate?: NUMERIC], outputs: [z: same_as(parameters)],
        t_args: [learning_rate or input], in_place: [parameters -> z as pair], synonyms: [ApplyGradientDescent],
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        zip_many(launch, [pair], [g], formula!([learning_rate], |parameters, g| g.mul_add(-learning_rate, parameters)))
    }
}
