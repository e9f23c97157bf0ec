//! Adam and its relatives, which keep running means of the gradient and of its size.

use nd4rs_array::ArrayError;
use nd4rs_loops::{Mask, Vector};

use super::{blend, updater};

updater! {
    /// Adam: `update = step·m′ / (√v′ + epsilon)`.
    ///
    /// `v′ = beta2·v + (1 − beta2)·g²` and `m′ = beta1·m + (1 − beta1)·g`. `iteration` counts from 0,
    /// and with `t = iteration + 1` the `step` is `learning_rate·√(1 − beta2ᵗ) / (1 − beta1ᵗ)`.
    adam_updater [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next]
    (learning_rate, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8; iteration)
    where step = adam_step(learning_rate, [beta1, beta2], iteration)?;
    3 => {
        let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
        [m * step / (v.sqrt() + epsilon), v, m]
    }
}

updater! {
    /// AdaBelief: as `adam_updater`, with `v′ = beta2·v + (1 − beta2)·(g − m′)² + epsilon`.
    adabelief_updater [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next]
    (learning_rate, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-14; iteration)
    where step = adam_step(learning_rate, [beta1, beta2], iteration)?;
    3 => {
        let m = blend(m, beta1, g);
        let v = blend(v, beta2, (g - m) * (g - m)) + epsilon;
        [m * step / (v.sqrt() + epsilon), v, m]
    }
}

updater! {
    /// AMSGrad: as `adam_updater`, but it divides by `√h′ + epsilon`, where `h′ = max(h, v′)`.
    ams_grad_updater [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next, h -> next_h as h_next]
    (learning_rate, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8; iteration)
    where step = adam_step(learning_rate, [beta1, beta2], iteration)?;
    4 => {
        let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
        let h = larger(h, v);
        [m * step / (h.sqrt() + epsilon), v, m, h]
    }
}

updater! {
    /// AdaMax: `update = step·m′ / v′`, with `v′ = max(beta2·v, |g|) + 10⁻³²` and `m′` as for Adam.
    ///
    /// The `step` is `learning_rate / (1 − beta1ᵗ)`, with `t = iteration + 1`. `epsilon` has no effect.
    ada_max_updater [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next]
    (learning_rate, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8; iteration)
    where step = learning_rate / weight_so_far("beta1", beta1, iteration)?;
    3 => {
        let (v, m) = (larger(v * beta2, g.abs()) + 1e-32, blend(m, beta1, g));
        [m * step / v, v, m]
    }
}

updater! {
    /// Nadam: `update = step·(beta1·m′ + (1 − beta1)·g) / (√v′ + epsilon)`, with `v′` and `m′` as for Adam.
    ///
    /// The `step` is `learning_rate / (1 − beta1ᵗ)`, with `t = iteration + 1`.
    nadam_updater [g -> update as g_update, v -> next_v as v_next, m -> next_m as m_next]
    (learning_rate, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8; iteration)
    where step = learning_rate / weight_so_far("beta1", beta1, iteration)?;
    3 => {
        let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
        [blend(m, beta1, g) * step / (v.sqrt() + epsilon), v, m]
    }
}

fn adam_step(
    learning_rate: f64,
    [beta1, beta2]: [f64; 2],
    iteration: u64,
) -> Result<f64, ArrayError> {
    Ok(learning_rate * weight_so_far("beta2", beta2, iteration)?.sqrt()
        / weight_so_far("beta1", beta1, iteration)?)
}

/// The part of a running mean that gradients have filled, and that is not still its initial 0.
fn weight_so_far(name: &str, decay: f64, iteration: u64) -> Result<f64, ArrayError> {
    match (0.0..1.0).contains(&decay) {
        true => Ok(1.0 - decay.powf(iteration as f64 + 1.0)),
        false => {
            Err(ArrayError::Value(format!("{name} must be at least 0 and below 1, but is {decay}")))
        }
    }
}

#[inline(always)]
fn larger<V: Vector>(a: V, b: V) -> V {
    b.is_nan().select(b, a.max(b))
}
