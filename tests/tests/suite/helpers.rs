//! The legacy helpers that no op reaches.

use nd4rs::ndarray::{ArrayD, Axis, Zip, arr0, array};
use nd4rs::{Array, DType, InOut, LaunchContext, TypeSet, View, helpers};
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::reference::{assert_near, assert_near_at_scale, sigmoid};
use proptest::prelude::*;
use rand::Rng;

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn element_wise(dtype in dtype(TypeSet::FLOATS), shape in shape(), launch in launch(), mut draw in draw()) {
        let [mut x, g, mut z] = [(); 3].map(|()| draw.operand(dtype, &shape));
        let y = draw.filled(dtype, &shape, |random| random.random());
        let [xs, gs, ys] = [&x, &g, &y].map(|operand| to_f64(&operand.view()));
        let pairs = |other: &ArrayD<f64>, formula: fn(f64, f64) -> f64| Zip::from(&xs).and(other).map_collect(|&x, &other| formula(x, other));

        helpers::reduce_norm1(&launch, &x.view(), InOut::new(&g.view(), &mut z.view_mut())).unwrap();
        assert_near(&z.view(), &pairs(&gs, |x, g| if x > 0.0 { g } else { -g }));

        helpers::sigmoid_cross_entropy(&launch, InOut::new(&x.view(), &mut z.view_mut()), &y.view()).unwrap();
        assert_near(&z.view(), &pairs(&ys, |x, y| y * (-x).exp().ln_1p() + (1.0 - y) * x.exp().ln_1p()));

        helpers::sigmoid_cross_entropy_gradient(&launch, InOut::new(&x.view(), &mut z.view_mut()), &y.view()).unwrap();
        assert_near_at_scale(&z.view(), &pairs(&ys, |x, y| sigmoid(x) - y), &pairs(&ys, |x, y| sigmoid(x) + y));

        helpers::relu_derivative_over_x(&launch, &mut x.view_mut(), &g.view()).unwrap();
        assert_near(&x.view(), &pairs(&gs, |x, g| if x > 0.0 { g } else { 0.0 }));
    }

    #[test]
    fn log_sum_exp(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), chosen: [bool; 10], keeps_axes: bool,
        launch in launch(), mut draw in draw(),
    ) {
        let rank = shape.len();
        let axes: Vec<i64> = (0..rank).filter(|&axis| chosen[axis]).map(|axis| axis as i64 - (axis % 2 * rank) as i64).collect();
        let reference = |values: ArrayD<f64>| {
            let reduced = (0..rank).rev().filter(|&axis| chosen[axis] || axes.is_empty()).map(Axis);
            let sum = |sums: ArrayD<f64>, axis| if keeps_axes { sums.sum_axis(axis).insert_axis(axis) } else { sums.sum_axis(axis) };
            reduced.fold(values.exp(), sum).ln()
        };
        let (x, row) = (draw.operand(dtype, &shape), draw.operand(dtype, &shape[rank.saturating_sub(1)..]));

        let expected = reference(to_f64(&x.view()));
        let (mut z, scale) = (draw.operand(dtype, expected.shape()), expected.mapv(|_| 16.0));
        helpers::log_sum_exp(&launch, &x.view(), &axes, &mut z.view_mut()).unwrap();
        assert_near_at_scale(&z.view(), &expected, &scale);

        helpers::log_sum_exp_of_difference(&launch, &x.view(), &row.view(), &axes, &mut z.view_mut()).unwrap();
        assert_near_at_scale(&z.view(), &reference(to_f64(&x.view()) - to_f64(&row.view())), &scale);
    }
}

#[test]
fn log_sum_exp_does_not_overflow() {
    const INF: f32 = f32::INFINITY;
    let x =
        array![[3e38, 3e38], [-1e4, -1e4], [-INF, -INF], [INF, 0.0], [-INF, 2.0], [f32::NAN, INF]];
    let mut z = Array::zeros(DType::F32, [6]).unwrap();
    helpers::log_sum_exp(LaunchContext::global(), &View::from(&x), &[1], &mut z.view_mut())
        .unwrap();
    let expected = array![3e38, 2_f64.ln() - 1e4, f64::NEG_INFINITY, f64::INFINITY, 2.0, f64::NAN];
    assert_near(&z.view(), &expected.into_dyn());
}

#[test]
fn a_confident_right_answer_keeps_its_small_loss_and_gradient() {
    let (launch, y) = (LaunchContext::global(), arr0(1.0_f32));
    for (logit, tail) in [(40.0, (-40_f64).exp()), (f32::INFINITY, 0.0)] {
        let [mut loss, mut gradient] = [(); 2].map(|()| Array::from_vec(vec![logit], []).unwrap());
        helpers::sigmoid_cross_entropy(
            launch,
            InOut::in_place(&mut loss.view_mut()),
            &View::from(&y),
        )
        .unwrap();
        assert_near(&loss.view(), &arr0(tail).into_dyn());
        helpers::sigmoid_cross_entropy_gradient(
            launch,
            InOut::in_place(&mut gradient.view_mut()),
            &View::from(&y),
        )
        .unwrap();
        assert_near(&gradient.view(), &arr0(-tail).into_dyn());
    }
}

#[test]
fn helpers_check_their_own_operands() {
    let launch = LaunchContext::global();
    let x = Array::zeros(DType::F32, [2, 3]).unwrap();
    let mut transposed = Array::zeros(DType::F32, [3, 2]).unwrap();
    let mut integers = Array::zeros(DType::I32, [2, 3]).unwrap();
    let errors = [
        helpers::tanh_derivative(launch, &x.view(), InOut::in_place(&mut transposed.view_mut())),
        helpers::tanh(launch, InOut::in_place(&mut integers.view_mut())),
        helpers::relu(launch, InOut::new(&x.view(), &mut integers.view_mut()), 0.0),
        helpers::log_sum_exp(launch, &x.view(), &[2], &mut transposed.view_mut()),
        helpers::log_sum_exp(launch, &x.view(), &[-1], &mut transposed.view_mut()),
    ];
    let expected = [
        "g must have shape [2,3], but is f32[3,2]",
        "the output must be a float, but is i32",
        "the output must be f32, but is i32",
        "axis 2 is out of range for rank 2",
        "z must have shape [2] or [2,1], but is f32[3,2]",
    ];
    assert_eq!(errors.map(|error| error.unwrap_err().to_string()), expected);
}
