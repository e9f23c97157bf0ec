//! The optimisers over several steps.

use nd4rs::ndarray::array;
use nd4rs::{Args, f16, ops};
use nd4rs_tests::cases::{check, refuse};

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
