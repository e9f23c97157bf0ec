//! Values at which libraries go wrong.

use nd4rs::ndarray::{ArrayD, array};
use nd4rs::{Args, Array, DType, Element, ErrorKind, LaunchContext, SimdLevel, TypeSet, View, ops};
use nd4rs_tests::reference::assert_near;

const INF: f64 = f64::INFINITY;

fn values<T: Element>(result: Result<Array, nd4rs::Error>) -> Vec<T> {
    result.unwrap().into_vec().unwrap()
}

#[test]
fn integers_stay_exact() {
    let x = array![i64::MIN, -3, (1 << 53) + 1, i64::MAX];
    assert_eq!(values::<i64>(ops::relu(&x).run()), [0, 0, (1 << 53) + 1, i64::MAX]);
    assert_eq!(values::<i64>(ops::relu6(&x, -2.5).run()), [-2, -2, 6, 6]);
    let theta = (1_i64 << 53) as f64;
    assert_eq!(
        values::<i64>(ops::thresholdedrelu(&x).theta(theta).run()),
        [0, 0, (1 << 53) + 1, i64::MAX]
    );
    assert_eq!(values::<i64>(ops::thresholdedrelu(&x).theta(-3.5).run())[..2], [0, -3]);
    assert_eq!(values::<i64>(ops::thresholdedrelu(&x).theta(-INF).run()), x.to_vec());
    assert_eq!(values::<u64>(ops::relu(&array![u64::MAX]).cutoff(-1.0).run()), [u64::MAX]);
    assert_eq!(values::<i8>(ops::cube(&array![6_i8, -5]).run()), [-40, -125]);
    assert_eq!(values::<bool>(ops::relu6(&array![true, false], 0.0).run()), [true, false]);
}

#[test]
fn a_slope_of_zero_stops_any_gradient() {
    let (x, g) = (array![-7.0, -7.0], array![f64::NAN, INF]);
    for name in ["relu", "relu6", "thresholdedrelu", "hardtanh", "hardsigmoid", "rectifiedtanh"] {
        let op = nd4rs::op(&format!("{name}_bp")).unwrap();
        let dx = op
            .run(LaunchContext::global(), &[View::from(&x), View::from(&g)], &Args::new())
            .unwrap();
        assert_eq!(dx[0].as_slice::<f64>().unwrap(), [0.0, 0.0], "{name}");
    }
    assert_eq!(values::<f64>(ops::lrelu(&array![-INF]).alpha(0.0).run()), [0.0]);
}

#[test]
fn smooth_slopes_vanish_at_the_infinities() {
    for name in ["tanh_bp", "sigmoid_bp", "softsign_bp", "rationaltanh_bp"] {
        for level in SimdLevel::available() {
            let (launch, x, g) =
                (LaunchContext::default().with_simd(level), array![-INF, INF], array![1.0, 1.0]);
            let dx = nd4rs::op(name)
                .unwrap()
                .run(&launch, &[View::from(&x), View::from(&g)], &Args::new())
                .unwrap();
            assert_eq!(dx[0].as_slice::<f64>().unwrap(), [0.0, 0.0], "{name} at {level}");
        }
    }
}

#[test]
fn a_narrow_gradient_does_not_round_a_wide_input() {
    let dx = ops::relu_bp(&array![1e-300], &array![2.0_f32]).run().unwrap();
    assert_near(&dx.view(), &ArrayD::from_elem(vec![1], 2.0));
}

#[test]
fn an_empty_array_with_very_many_rows_takes_no_time() {
    for dtype in TypeSet::FLOATS.iter() {
        let [x, w, b] = [&[10_usize.pow(13), 0][..], &[0, 0], &[0]]
            .map(|shape| Array::zeros(dtype, shape).unwrap());
        assert_eq!(ops::tanh(x.view().transpose()).run().unwrap().shape(), [0, 10_usize.pow(13)]);
        assert_eq!(ops::relu_layer_bp(&x, &w, &b, &x).run().unwrap(), [x, w, b]);
    }
}

#[test]
fn a_result_too_large_to_allocate_is_refused() {
    let [x, w, b] = [&[10_usize.pow(16), 0][..], &[0, 4], &[4]]
        .map(|shape| Array::zeros(DType::F32, shape).unwrap());
    assert_eq!(ops::xw_plus_b(&x, &w, &b).run().unwrap_err().kind(), ErrorKind::Memory);
    let too_deep = ArrayD::<f32>::zeros(vec![1; 33]);
    assert_eq!(
        ops::tanh(&too_deep).run().unwrap_err().to_string(),
        "tanh: rank 33 is above the limit of 32"
    );
}

#[test]
fn a_small_gradient_keeps_a_large_slope_finite() {
    let dx = ops::cube_bp(&array![1e20_f32, 1e20], &array![1e-10_f32, 0.0]).run().unwrap();
    assert_near(&dx.view(), &array![3e30, 0.0].into_dyn());
}

#[test]
fn relu_layer_and_its_gradient_agree_on_what_is_cut_off() {
    let db = |x: View, w: View, b: View, g: View| {
        let [.., db] = ops::relu_layer_bp(x, w, b, g).run().unwrap();
        f64::from_scalar(db.view().scalars().next().unwrap())
    };
    // In f32 this sum is 0, and an f64 gradient does not change that.
    let (x, w) = (array![[1.0_f32, 1.0]], array![[1.0_f32], [1e-10]]);
    assert_eq!(
        db((&x).into(), (&w).into(), (&array![-1.0_f32]).into(), (&array![[0.1]]).into()),
        0.0
    );
    assert_eq!(
        db((&x).into(), (&w).into(), (&array![0.0_f32]).into(), (&array![[0.1]]).into()),
        0.1
    );
    // An f64 bias makes a layer of integers f64, where this sum is 1.
    let (x, w) = (array![[16_777_217]], array![[1]]);
    assert_eq!(
        db((&x).into(), (&w).into(), (&array![-16_777_216.0]).into(), (&array![[1.0_f32]]).into()),
        1.0
    );
}

#[test]
fn a_bf16_nan_has_the_same_bits_however_the_work_is_cut() {
    let x = Array::from_vec(vec![nd4rs::bf16::INFINITY; 120 * 64], [120, 64]).unwrap();
    let [w, b] = [&[64, 72][..], &[72]].map(|shape| Array::zeros(DType::BF16, shape).unwrap());
    let [one, two] = [1, 2].map(|threads| {
        ops::xw_plus_b(&x, &w, &b)
            .on(&LaunchContext::default().with_threads(threads))
            .run()
            .unwrap()
    });
    assert!(one.view().as_bytes() == two.view().as_bytes());
}
