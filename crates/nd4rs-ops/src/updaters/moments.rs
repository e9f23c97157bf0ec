//! Adam and its relatives, which keep running means of the gradient and of its size.

use nd4rs_array::ArrayError;
use nd4rs_declarable::configurable_op;
use nd4rs_helpers::domain::Domain;
use nd4rs_loops::{Mask, Vector, formula, zip_many};

use super::{IS_A_STEP, blend, sum_and_root};

configurable_op! {
    /// Adam: `update = step·m′ / (√v′ + epsilon)`.
    ///
    /// `v′ = beta2·v + (1 − beta2)·g²` and `m′ = beta1·m + (1 − beta1)·g`. `iteration` counts from 0,
    /// and with `t = iteration + 1` the `step` is `learning_rate·√(1 − beta2ᵗ) / (1 − beta1ᵗ)`.
    #[doc(alias("Adam"))]
    adam_updater {
        inputs: [
            g: FLOATS, v: FLOATS, m: FLOATS,
            learning_rate?: NUMERIC, beta1?: NUMERIC, beta2?: NUMERIC, epsilon?: NUMERIC,
            iteration?: INTEGERS,
        ],
        outputs: [update: same_as(g), next_v: same_as(v), next_m: same_as(m)],
        t_args: [
            learning_rate or input, beta1 or input = 0.9,
            beta2 or input = 0.999, epsilon or input = 1e-8,
        ],
        i_args: [iteration or input: u64 = 0],
        in_place: [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        check_adam(learning_rate, beta1, beta2, epsilon)?;
        let step = adam_step(learning_rate, beta1, beta2, iteration);
        let rule = formula!([beta1, beta2, epsilon, step], |g, v, m| -> [V; 3] {
            let ((v, root), m) = (sum_and_root(v * beta2, 1.0 - beta2, g, epsilon), blend(m, beta1, g));
            [m / (root + epsilon) * step, v, m]
        });
        zip_many(launch, [g_update, v_next, m_next], [], rule)
    }
}

configurable_op! {
    /// AdamW, as in PyTorch: `update = learning_rate·(m̂ / (√v̂ + epsilon) + weight_decay·parameters)`.
    ///
    /// `v′` and `m′` are as for `adam_updater`. With `t = iteration + 1`, `v̂ = v′ / (1 − beta2ᵗ)` and
    /// `m̂ = m′ / (1 − beta1ᵗ)`. So unlike there, `epsilon` is added after the bias is corrected.
    #[doc(alias("AdamW"))]
    adamw_updater {
        inputs: [
            g: FLOATS, v: FLOATS, m: FLOATS, parameters: FLOATS, learning_rate?: NUMERIC,
            beta1?: NUMERIC, beta2?: NUMERIC, epsilon?: NUMERIC, weight_decay?: NUMERIC,
            iteration?: INTEGERS,
        ],
        outputs: [update: same_as(g), next_v: same_as(v), next_m: same_as(m)],
        t_args: [
            learning_rate or input, beta1 or input = 0.9, beta2 or input = 0.999,
            epsilon or input = 1e-8, weight_decay or input = 0.01,
        ],
        i_args: [iteration or input: u64 = 0],
        in_place: [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        check_adam(learning_rate, beta1, beta2, epsilon)?;
        Domain::NOT_NEGATIVE.require("weight_decay", weight_decay)?;
        let step = adam_step(learning_rate, beta1, beta2, iteration);
        let (epsilon, decay) = (epsilon * weight_so_far(beta2, iteration).sqrt(), learning_rate * weight_decay);
        let rule = formula!([beta1, beta2, epsilon, step, decay], |g, v, m, parameters| -> [V; 3] {
            let ((v, root), m) = (sum_and_root(v * beta2, 1.0 - beta2, g, epsilon), blend(m, beta1, g));
            [(m / (root + epsilon)).mul_add(step, parameters * decay), v, m]
        });
        zip_many(launch, [g_update, v_next, m_next], [parameters], rule)
    }
}

configurable_op! {
    /// AdaBelief: as `adam_updater`, with `v′ = beta2·v + (1 − beta2)·(g − m′)² + epsilon`.
    adabelief_updater {
        inputs: [
            g: FLOATS, v: FLOATS, m: FLOATS,
            learning_rate?: NUMERIC, beta1?: NUMERIC, beta2?: NUMERIC, epsilon?: NUMERIC,
            iteration?: INTEGERS,
        ],
        outputs: [update: same_as(g), next_v: same_as(v), next_m: same_as(m)],
        t_args: [
            learning_rate or input, beta1 or input = 0.9,
            beta2 or input = 0.999, epsilon or input = 1e-14,
        ],
        i_args: [iteration or input: u64 = 0],
        in_place: [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        check_adam(learning_rate, beta1, beta2, epsilon)?;
        let step = adam_step(learning_rate, beta1, beta2, iteration);
        let rule = formula!([beta1, beta2, epsilon, step], |g, v, m| -> [V; 3] {
            let m = blend(m, beta1, g);
            let (v, root) = sum_and_root(v * beta2 + epsilon, 1.0 - beta2, g - m, epsilon);
            [m / (root + epsilon) * step, v, m]
        });
        zip_many(launch, [g_update, v_next, m_next], [], rule)
    }
}

configurable_op! {
    /// AMSGrad: as `adam_updater`, but it divides by `√h′ + epsilon`, where `h′ = max(h, v′)`.
    ams_grad_updater {
        inputs: [
            g: FLOATS, v: FLOATS, m: FLOATS, h: FLOATS,
            learning_rate?: NUMERIC, beta1?: NUMERIC, beta2?: NUMERIC, epsilon?: NUMERIC,
            iteration?: INTEGERS,
        ],
        outputs: [update: same_as(g), next_v: same_as(v), next_m: same_as(m), next_h: same_as(h)],
        t_args: [
            learning_rate or input, beta1 or input = 0.9,
            beta2 or input = 0.999, epsilon or input = 1e-8,
        ],
        i_args: [iteration or input: u64 = 0],
        in_place: [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next, h -> next_h as h_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        check_adam(learning_rate, beta1, beta2, epsilon)?;
        let step = adam_step(learning_rate, beta1, beta2, iteration);
        let rule = formula!([beta1, beta2, epsilon, step], |g, v, m, h| -> [V; 4] {
            let (next_v, m) = ((g * (1.0 - beta2)).mul_add(g, v * beta2), blend(m, beta1, g));
            let stays = h.gt(next_v) | h.is_nan();
            let (h, root) = sum_and_root(stays.select(h, v * beta2), 1.0 - beta2, stays.select(0.0, g), epsilon);
            [m / (root + epsilon) * step, next_v, m, h]
        });
        zip_many(launch, [g_update, v_next, m_next, h_next], [], rule)
    }
}

configurable_op! {
    /// AdaMax: `update = step·m′ / v′`, with `v′ = max(beta2·v, |g|) + 10⁻³²` and `m′` as for Adam.
    ///
    /// The `step` is `learning_rate / (1 − beta1ᵗ)`, with `t = iteration + 1`. `epsilon` has no effect.
    #[doc(alias("Adamax"))]
    ada_max_updater {
        inputs: [
            g: FLOATS, v: FLOATS, m: FLOATS,
            learning_rate?: NUMERIC, beta1?: NUMERIC, beta2?: NUMERIC, epsilon?: NUMERIC,
            iteration?: INTEGERS,
        ],
        outputs: [update: same_as(g), next_v: same_as(v), next_m: same_as(m)],
        t_args: [
            learning_rate or input, beta1 or input = 0.9,
            beta2 or input = 0.999, epsilon or input = 1e-8,
        ],
        i_args: [iteration or input: u64 = 0],
        in_place: [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        Domain::PROPER_FRACTION.require("beta1", beta1)?;
        Domain::FRACTION.require("beta2", beta2)?;
        Domain::NOT_NEGATIVE.require("epsilon", epsilon)?;
        let step = learning_rate / weight_so_far(beta1, iteration);
        let rule = formula!([beta1, beta2, step], |g, v, m| -> [V; 3] {
            let (v, m) = (larger(v * beta2, g.abs()) + 1e-32, blend(m, beta1, g));
            [m / v * step, v, m]
        });
        zip_many(launch, [g_update, v_next, m_next], [], rule)
    }
}

configurable_op! {
    /// Nadam: `update = step·(beta1·m′ + (1 − beta1)·g) / (√v′ + epsilon)`, with `v′` and `m′` as for Adam.
    ///
    /// The `step` is `learning_rate / (1 − beta1ᵗ)`, with `t = iteration + 1`.
    #[doc(alias("NAdam"))]
    nadam_updater {
        inputs: [
            g: FLOATS, v: FLOATS, m: FLOATS,
            learning_rate?: NUMERIC, beta1?: NUMERIC, beta2?: NUMERIC, epsilon?: NUMERIC,
            iteration?: INTEGERS,
        ],
        outputs: [update: same_as(g), next_v: same_as(v), next_m: same_as(m)],
        t_args: [
            learning_rate or input, beta1 or input = 0.9,
            beta2 or input = 0.999, epsilon or input = 1e-8,
        ],
        i_args: [iteration or input: u64 = 0],
        in_place: [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next],
        no_gradient: IS_A_STEP,
    }
    |launch| {
        Domain::FINITE.require("learning_rate", learning_rate)?;
        Domain::PROPER_FRACTION.require("beta1", beta1)?;
        Domain::FRACTION.require("beta2", beta2)?;
        Domain::NOT_NEGATIVE.require("epsilon", epsilon)?;
        let step = learning_rate / weight_so_far(beta1, iteration);
        let rule = formula!([beta1, beta2, epsilon, step], |g, v, m| -> [V; 3] {
            let ((v, root), m) = (sum_and_root(v * beta2, 1.0 - beta2, g, epsilon), blend(m, beta1, g));
            [blend(m, beta1, g) / (root + epsilon) * step, v, m]
        });
        zip_many(launch, [g_update, v_next, m_next], [], rule)
    }
}

fn check_adam(learning_rate: f64, beta1: f64, beta2: f64, epsilon: f64) -> Result<(), ArrayError> {
    Domain::FINITE.require("learning_rate", learning_rate)?;
    Domain::PROPER_FRACTION.require("beta1", beta1)?;
    Domain::PROPER_FRACTION.require("beta2", beta2)?;
    Domain::NOT_NEGATIVE.require("epsilon", epsilon)
}

fn adam_step(learning_rate: f64, beta1: f64, beta2: f64, iteration: u64) -> f64 {
    learning_rate * weight_so_far(beta2, iteration).sqrt() / weight_so_far(beta1, iteration)
}

/// The part of a running mean that gradients have filled, and that is not still its initial 0.
fn weight_so_far(decay: f64, iteration: u64) -> f64 {
    1.0 - decay.powf(iteration as f64 + 1.0)
}

#[inline(always)]
fn larger<V: Vector>(a: V, b: V) -> V {
    b.is_nan().select(b, a.max(b))
}
