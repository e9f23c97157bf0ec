//! The updaters that scale each gradient by its past sizes.

use super::{sum_and_root, updater};

updater! {
    /// AdaGrad: `v′ = v + g²`, and `update = learning_rate·g / (√v′ + epsilon)`.
    ada_grad_updater [g -> update as g_update, v -> next_v as v_next] (learning_rate: FINITE, epsilon: NOT_NEGATIVE = 1e-6)
    2 => {
        let (v, root) = sum_and_root(v, 1.0, g, epsilon);
        [g / (root + epsilon) * learning_rate, v]
    }
}

updater! {
    /// RMSProp: `v′ = decay·v + (1 − decay)·g²`, and `update = learning_rate·g / (√v′ + epsilon)`.
    rms_prop_updater [g -> update as g_update, v -> next_v as v_next] (learning_rate: FINITE, decay: FRACTION = 0.95, epsilon: NOT_NEGATIVE = 1e-8)
    2 => {
        let (v, root) = sum_and_root(v * decay, 1.0 - decay, g, epsilon);
        [g / (root + epsilon) * learning_rate, v]
    }
}

updater! {
    /// AdaDelta: `update = g·√(u + epsilon) / √(v′ + epsilon)`.
    ///
    /// `v` is the running mean of `g²` and `u` that of `update²`. Both decay by `rho`.
    ada_delta_updater [g -> update as g_update, v -> next_v as v_next, u -> next_u as u_next] (rho: FRACTION, epsilon: NOT_NEGATIVE = 1e-6)
    3 => {
        let next_v = (g * (1.0 - rho)).mul_add(g, v * rho);
        let ratio = (u + epsilon) / (next_v + epsilon);
        let mut update = g * ratio.sqrt();
        // Two roots cost more than one, and so are kept for a ratio that has left its range.
        let is_extreme = ratio.abs().lt(f64::from(f32::MIN_POSITIVE)) | ratio.eq(f64::INFINITY);
        if is_extreme.any() {
            let (_, root) = sum_and_root(v * rho + epsilon, 1.0 - rho, g, 0.0);
            update = is_extreme.select(g / root * (u + epsilon).sqrt(), update);
        }
        [update, next_v, (update * (1.0 - rho)).mul_add(update, u * rho)]
    }
}
