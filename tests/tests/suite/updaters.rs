//! The optimisers against their formulas, and over several steps.

use nd4rs::ndarray::array;
use nd4rs::{Args, f16, ops};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::values::{Case, elementwise};

pub(crate) fn cases() -> Vec<Case> {
    ["f32", "f64"].into_iter().flat_map(steps).collect()
}

/// One step of each optimiser, with settings large enough for each to show.
fn steps(dtype: &str) -> Vec<Case> {
    // The states lie on both sides of each maximum that AdaMax and AMSGrad take.
    let columns = ["[0.5,-2,3]", "[4,0.25,1.5]", "[0.75,-1.25,-0.125]", "[1,2,8]"];
    let (rate, beta1, beta2, epsilon, iteration) = (0.3, 0.6, 0.8, 0.05, 2);
    let blend = |old: f64, decay: f64, new: f64| decay * old + (1.0 - decay) * new;
    let [filled1, filled2] = [beta1, beta2].map(|decay: f64| 1.0 - decay.powi(iteration + 1));
    let adam = |m: f64, v: f64| rate * filled2.sqrt() / filled1 * m / (v.sqrt() + epsilon);
    let inputs = |count| columns.map(|values| format!("{dtype}:{values}"))[..count].join(" ");
    let with_moments = [
        elementwise("adam_updater", &inputs(3), |[g, v, m]| {
            let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
            [adam(m, v), v, m]
        }),
        elementwise("adamw_updater", &inputs(4), |[g, v, m, parameter]| {
            let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
            [rate * (m / filled1 / ((v / filled2).sqrt() + epsilon) + 0.125 * parameter), v, m]
        })
        .named("weight_decay", 0.125),
        elementwise("adabelief_updater", &inputs(3), |[g, v, m]| {
            let m = blend(m, beta1, g);
            let v = blend(v, beta2, (g - m).powi(2)) + epsilon;
            [adam(m, v), v, m]
        }),
        elementwise("ams_grad_updater", &inputs(4), |[g, v, m, h]| {
            let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
            [adam(m, h.max(v)), v, m, h.max(v)]
        }),
        elementwise("ada_max_updater", &inputs(3), |[g, v, m]| {
            let (v, m) = (g.abs().max(beta2 * v), blend(m, beta1, g));
            [rate / filled1 * m / v, v, m]
        }),
        elementwise("nadam_updater", &inputs(3), |[g, v, m]| {
            let (v, m) = (blend(v, beta2, g * g), blend(m, beta1, g));
            [rate / filled1 * blend(m, beta1, g) / (v.sqrt() + epsilon), v, m]
        }),
    ];
    let with_squares = format!("{} {dtype}:{}", inputs(2), columns[3]);
    let others = [
        elementwise("sgd_updater", &inputs(1), |[g]| [rate * g]).t([rate]),
        elementwise("apply_sgd", &inputs(2), |[weight, g]| [weight - rate * g]).t([rate]),
        elementwise("nesterovs_updater", &inputs(2), |[g, v]| {
            let next = beta2 * v - rate * g;
            [beta2 * v - (1.0 + beta2) * next, next]
        })
        .t([rate, beta2]),
        elementwise("ada_grad_updater", &inputs(2), |[g, v]| {
            let v = v + g * g;
            [rate * g / (v.sqrt() + epsilon), v]
        })
        .t([rate, epsilon]),
        elementwise("rms_prop_updater", &inputs(2), |[g, v]| {
            let v = blend(v, beta2, g * g);
            [rate * g / (v.sqrt() + epsilon), v]
        })
        .t([rate, beta2, epsilon]),
        elementwise("ada_delta_updater", &with_squares, |[g, v, u]| {
            let v = blend(v, beta2, g * g);
            let update = g * ((u + epsilon) / (v + epsilon)).sqrt();
            [update, v, blend(u, beta2, update * update)]
        })
        .t([beta2, epsilon]),
    ];
    let settings = |case: Case| case.t([rate, beta1, beta2, epsilon]).i([iteration.into()]);
    with_moments.map(settings).into_iter().chain(others).collect()
}

#[test]
fn adam_in_place_follows_the_paper() {
    let (mut v, mut m) = (array![0.0_f64], array![0.0_f64]);
    let (mut second, mut first) = (0.0, 0.0);
    for (iteration, g) in (0..).zip([0.5_f64, -2.0, 0.0, 3.0]) {
        let mut update = array![g];
        let call = ops::adam_updater(&mut update, &mut v, &mut m, 0.1).epsilon(0.0);
        call.iteration(iteration).run_in_place().unwrap();

        (second, first) = (0.999 * second + 0.001 * g * g, 0.9 * first + 0.1 * g);
        let filled = |decay: f64| 1.0 - decay.powi(iteration as i32 + 1);
        let expected = 0.1 * first / filled(0.9) / (second / filled(0.999)).sqrt();
        assert!((update[0] / expected - 1.0).abs() < 1e-12, "{update} is not {expected}");
    }
}

#[test]
fn a_half_gradient_can_have_wide_states() {
    let (g, zeros) = (array![f16::from_f32(1.0 / 4096.0)], array![0.0_f32]);
    let [update, v, _] =
        ops::adam_updater(&g, &zeros, &zeros, 0.5).beta2(0.75).epsilon(0.0).run().unwrap();
    assert_eq!(update.as_slice::<f16>().unwrap(), [f16::from_f32(0.5)]);
    assert_eq!(v.as_slice::<f32>().unwrap(), [0.5_f32.powi(26)]);
}

#[test]
fn a_rate_of_zero_moves_nothing_and_a_decay_of_one_is_refused() {
    let inputs = ["[2]", "[0]", "[0]"];
    check("adam_updater", &inputs, &Args::new().t([0.0, 0.5, 0.5]), &["[0]", "[2]", "[1]"]);
    refuse("adam_updater", &inputs, &Args::new().t([0.1, 1.0]), "beta1 must be");
}
