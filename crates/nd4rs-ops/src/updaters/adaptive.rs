//! The updaters that scale each gradient by its past sizes.

use super::{blend, updater};

updater! {
    /// AdaGrad: `v′ = v + g²`, and `update = learning_rate·g / (√v′ + epsilon)`.
    ada_grad_updater [g -> update as g_update, v -> next_v as v_next] (learning_rate, epsilon = 1e-6)
    2 => {
        let v = g.mul_add(g, v);
        [g * learning_rate / (v.sqrt() + epsilon), v]
    }
}

updater! {
    /// RMSProp: `v′ = decay·v + (1 − decay)·g²`, and `update = learning_rate·g / (√v′ + epsilon)`.
    rms_prop_updater [g -> update as g_update, v -> next_v as v_next] (learning_rate, decay = 0.95, epsilon = 1e-8)
    2 => {
        let v = blend(v, decay, g * g);
        [g * learning_rate / (v.sqrt() + epsilon), v]
    }
}

updater! {
    /// AdaDelta: `update = g·√(u + epsilon) / √(v′ + epsilon)`.
    ///
    /// `v` is the running mean of `g²` and `u` that of `update²`. Both decay by `rho`.
    ada_delta_updater [g -> update as g_update, v -> next_v as v_next, u -> next_u as u_next] (rho, epsilon = 1e-6)
    3 => {
        let v = blend(v, rho, g * g);
        let update = g * ((u + epsilon) / (v + epsilon)).sqrt();
        [update, v, blend(u, rho, update * update)]
    }
}
