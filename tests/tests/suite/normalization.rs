//! Softmax and the normalisations against their definitions, fused and not.

use nd4rs::ndarray::{Array1, Array2, Array3, Array4, ArrayD, Axis, array};
use nd4rs::{Args, DType, LaunchContext, SimdLevel, TypeSet, View, ops};
use nd4rs_tests::cases::check;
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::reference::{assert_near, assert_near_at_scale};
use nd4rs_tests::values::{Case, case, literal};
use proptest::prelude::*;

fn by_lanes(x: &View, axis: usize, change: impl Fn(Array1<f64>) -> Array1<f64>) -> ArrayD<f64> {
    let mut values = to_f64(x);
    for mut lane in values.lanes_mut(Axis(axis)) {
        let changed = change(lane.to_owned());
        lane.assign(&changed);
    }
    values
}

fn standard(lane: Array1<f64>, epsilon: f64) -> Array1<f64> {
    let centred = &lane - lane.mean().unwrap_or(0.0);
    &centred / (centred.pow2().mean().unwrap_or(0.0) + epsilon).sqrt()
}

pub(crate) fn cases() -> Vec<Case> {
    // The columns have the means 2 and 3, and with an epsilon of 0.5 the deviations 2 and 4.
    let (x, scale_and_offset) = ("[[0,2],[1,-2],[2,9],[5,3]]", "[3,-2] [10,20]");
    let normalized = "[[7,20.5],[8.5,22.5],[10,17],[14.5,20]]";
    let (moments, by_moments) = ("[1,2] [0.5,3.5]", "[[7,20],[10,24],[13,13],[22,19]]");
    let normalize = |op, inputs: &str, outputs: &str| case(op, inputs, outputs).t([0.5]).near();
    let fused = format!("[[{x}]] {scale_and_offset}");
    let trained = format!("[[{normalized}]] [2,3] [{},{}]", 14.0 / 3.0, 62.0 / 3.0);
    let logits = array![1.0_f64, -2.0, 0.5].into_dyn();
    let shares = logits.exp() / logits.exp().sum();
    let [a, b, c] = [5.0_f64, 14.0, 13.0].map(|squares| (2.0 + 0.5 * squares).powf(-0.75));
    let local = format!("[[[[{a},{},{}]]]]", -2.0 * b, 3.0 * c);
    vec![
        case("softmax", &literal(&logits), &literal(&shares)).near(),
        case("log_softmax", &literal(&logits), &literal(&shares.ln())).near(),
        normalize("standardize", x, "[[-1,-0.25],[-0.5,-1.25],[0,1.5],[1.5,0]]").i([0]),
        normalize("layer_norm", &format!("{x} {scale_and_offset}"), normalized).i([0]),
        normalize(
            "instance_norm",
            &format!("[{x}] {scale_and_offset}"),
            &format!("[{normalized}]"),
        )
        .named("channels_first", false),
        normalize(
            "group_norm",
            "[[[0,1],[2,5],[2,-2],[9,3]]] [3,1,-2,4] [10,0,20,0]",
            "[[[7,8.5],[0,1.5],[20.5,22.5],[6,0]]]",
        )
        .i([2]),
        // With the epsilon, the mean squares are 9 and 1.
        normalize("rms_norm", "[[1,-4],[0,1]] [3,6]", "[[1,-8],[0,6]]"),
        normalize("rms_norm", "[[3,3],[0,-4]]", "[[1,1],[0,-1.3333334]]").i([0]),
        normalize("rms_norm", "[[1,0],[-4,1]] [[3],[6]]", "[[1,0],[-8,6]]").i([0, 0]),
        normalize("batchnorm", &format!("{x} {moments} {scale_and_offset}"), by_moments),
        // `dx = gamma·(g − mean(g) − x̂·mean(g·x̂)) / deviation`, for the standardised `x̂`.
        normalize(
            "batchnorm_bp",
            "[[0],[1],[2],[5]] [2] [3.5] [3] [10] [[1],[2],[-3],[8]]",
            "[[2.25],[1.875],[-7.5],[3.375]] [0] [0] [10] [8]",
        ),
        normalize("fused_batch_norm", &fused, &trained).i([0, 1]),
        normalize(
            "fused_batch_norm",
            &format!("{fused} {moments}"),
            &format!("[[{by_moments}]] [0,0] [0,0]"),
        )
        .i([0, 0]),
        case("normalize_moments", "4 [8,12] [30,98]", "[12,13] [3.5,15.5]").t([10.0]),
        case("lrn", "[[[[1,-2,3]]]]", &local).t([2.0, 0.5, 0.75]).i([1]).near(),
    ]
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn softmax_matches_its_definition(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), from_end in 0..2_usize, launch in launch(), mut draw in draw(),
    ) {
        prop_assume!(from_end < shape.len());
        let (mut x, axis) = (draw.operand(dtype, &shape), shape.len() - 1 - from_end);
        let shares = by_lanes(&x.view(), axis, |lane| lane.exp() / lane.exp().sum());
        // Rounding `x − max` moves a share by a part of that difference.
        let logs = shares.ln();
        let z = ops::softmax(x.view()).axis(axis as i64).on(&launch).run().unwrap();
        assert_near_at_scale(&z.view(), &shares, &(&shares * (1.0 - &logs / 4.0)));
        ops::log_softmax(x.view_mut()).axis(axis as i64).on(&launch).run_in_place().unwrap();
        assert_near_at_scale(&x.view(), &logs, &(1.0 - &logs));
        prop_assert!(x.has_clean_gaps().unwrap());
    }

    #[test]
    fn layer_norm_matches_its_definition(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), has_bias: bool, launch in launch(), mut draw in draw(),
    ) {
        prop_assume!(!shape.is_empty());
        let last = shape.len() - 1;
        let [mut x, gain, bias] = [&shape[..], &shape[last..], &shape[last..]].map(|shape| draw.operand(dtype, shape));
        let scaled = by_lanes(&x.view(), last, |lane| standard(lane, 0.25)) * to_f64(&gain.view());
        let offset = to_f64(&bias.view()) * f64::from(has_bias);
        let call = ops::layer_norm(x.view_mut(), gain.view(), &[-1]).epsilon(0.25).channels_first(false).on(&launch);
        if has_bias { call.bias(bias.view()) } else { call }.run_in_place().unwrap();
        let scale = scaled.abs() + offset.abs() + to_f64(&gain.view()).abs();
        assert_near_at_scale(&x.view(), &(scaled + offset), &scale);
    }
}

/// Rows that start with these logits and are then masked, in lengths that take each path.
#[test]
fn softmax_gives_its_limits_and_keeps_small_results() {
    const INF: f64 = f64::INFINITY;
    let tail = (-100_f64).exp();
    let rows = [
        ([1000.0, 1000.0], [0.5, 0.5], [-(2_f64.ln()); 2]),
        ([0.0, -100.0], [1.0, tail], [-tail, -100.0]),
        ([INF, 3e38], [1.0, 0.0], [0.0, -INF]),
        ([5.0, -INF], [1.0, 0.0], [0.0, -INF]),
    ];
    for (level, len) in
        SimdLevel::available().flat_map(|level| [2, 33, 100, 5000].map(|len| (level, len)))
    {
        let launch = LaunchContext::default().with_simd(level);
        let padded = |first: [f64; 2], rest| {
            Array1::from_shape_fn(len, |at| *first.get(at).unwrap_or(&rest)).into_dyn()
        };
        for (logits, shares, logs) in rows {
            let x = padded(logits, -INF).mapv(|x| x as f32);
            assert_near(&ops::softmax(&x).on(&launch).run().unwrap().view(), &padded(shares, 0.0));
            assert_near(
                &ops::log_softmax(&x).on(&launch).run().unwrap().view(),
                &padded(logs, -INF),
            );
        }
        for (second, each) in [(-INF, 1.0 / len as f64), (f64::NAN, f64::NAN)] {
            let x = padded([-INF, second], -INF);
            assert_near(
                &ops::softmax(&x).on(&launch).run().unwrap().view(),
                &padded([each; 2], each),
            );
        }
    }
}

#[test]
fn standardizing_loses_nothing_to_a_large_mean() {
    for len in [3, 99] {
        let x = Array1::from_shape_fn(len, |at| 16_777_216.0 - f32::from(at % 3 == 0));
        let expected = standard(x.mapv(|x| f64::from(x) - 16_777_216.0), 0.0).into_dyn();
        assert_near(&ops::standardize(&x, &[0]).run().unwrap().view(), &expected);

        let constant = Array1::from_elem(len, 0.1_f32);
        let zeros = nd4rs::Array::zeros(DType::F32, [len]).unwrap();
        assert_eq!(ops::standardize(&constant, &[0]).run().unwrap(), zeros);
        assert_eq!(ops::standardize_bp(&constant, &x, &[0]).run().unwrap(), zeros);
    }
}

/// `gradcheck` holds `standardize_bp` to its op, but cannot so hold this convention.
#[test]
fn the_gradient_of_batchnorm_flows_through_the_batch_moments() {
    let [x, g] = [1.3, 0.7].map(|step| {
        Array2::from_shape_fn((6, 3), |(row, column)| (step * (row * 3 + column) as f64).sin())
    });
    let (mean, variance) = (x.mean_axis(Axis(0)).unwrap(), x.var_axis(Axis(0), 0.0));
    let gamma = array![0.5, -2.0, 3.0];
    let gradients = ops::batchnorm_bp(&x, &mean, &variance, &g, 0.1)
        .apply_scale(true)
        .gamma(&gamma)
        .run()
        .unwrap();
    let expected = ops::standardize_bp(&x, &(&g * &gamma), &[0]).epsilon(0.1).run().unwrap();
    assert_near_at_scale(
        &gradients[0].view(),
        &to_f64(&expected.view()),
        &ArrayD::from_elem(vec![6, 3], 4.0),
    );
    assert!(gradients[1..3].iter().all(|moment| moment.as_slice::<f64>().unwrap() == [0.0; 3]));
}

#[test]
fn lrn_and_its_gradient_reach_the_neighbouring_channels() {
    // Each value is divided by 1 + its own square + its neighbour's: by 2.
    let (x, args) = ("[[[[1,0]]]]", Args::new().t([1.0, 1.0, 1.0]).i([1]));
    check("lrn", &[x], &args, &["[[[[0.5,0]]]]"]);
    let x = Array4::from_shape_vec((1, 1, 1, 2), vec![1.0, 2.0]).unwrap();
    let g = Array4::from_shape_vec((1, 1, 1, 2), vec![36.0, 0.0]).unwrap();
    // The slopes of x₀ / (1 + x₀² + x₁²) are (6 − 2) / 36 and −4 / 36.
    let dx = ops::lrn_bp(&x, &g, 1.0, 1.0, 1.0, 1).run().unwrap();
    assert_near(&dx.view(), &array![[[[4.0, -4.0]]]].into_dyn());
}

/// The second item is the first times a power of two whose square leaves the range of the type.
#[test]
fn rms_and_group_norms_hold_at_any_scale() {
    let exact = || Args::new().t([0.0]);
    let layers = [
        ("rms_norm", exact()),
        ("group_norm", exact().i([2])),
        ("group_norm", exact().i([2]).b([false])),
    ];
    for (dtype, exponent) in
        [(DType::F32, 100), (DType::F32, -100), (DType::F64, 900), (DType::F64, -900)]
    {
        let values = |seed: usize, factors: [f64; 2]| {
            let value = |(item, row, column)| {
                factors[item] * (((row * 7 + column * 13 + seed) % 31) as f64 - 9.0)
            };
            ops::cast(&Array3::from_shape_fn([2, 6, 70], value), dtype).run().unwrap()
        };
        let factor = 2_f64.powi(exponent);
        let (x, g) = (values(0, [1.0, factor]), values(5, [1.0; 2]));
        for (op, args) in &layers {
            for (op, inputs, factor) in [
                (op.to_string(), &[x.view()][..], 1.0),
                (format!("{op}_bp"), &[x.view(), g.view()], factor),
            ] {
                let found =
                    nd4rs::op(&op).unwrap().run(LaunchContext::global(), inputs, args).unwrap();
                let found = to_f64(&found[0].view());
                let error = &found.index_axis(Axis(0), 1) * factor - found.index_axis(Axis(0), 0);
                assert!(error.iter().all(|error| error.abs() < 1e-5), "{op} at 2^{exponent}");
            }
        }
    }
    check("rms_norm", &["[0,0]"], &exact(), &["[0,0]"]);
}

/// The squares about so far a first value would cancel.
#[test]
fn instance_norm_loses_nothing_to_an_outlier() {
    let x = Array3::from_shape_fn([1, 2, 20_000], |(_, channel, at)| match (channel, at) {
        (0, 0) => 1000.0,
        _ => (at % 17) as f32 / 7.0,
    });
    let z = nd4rs::op("instance_norm").unwrap().run(
        LaunchContext::global(),
        &[(&x).into()],
        &Args::new(),
    );
    let expected = by_lanes(&(&x).into(), 2, |lane| standard(lane, 1e-5));
    assert_near_at_scale(&z.unwrap()[0].view(), &expected, &(expected.abs() + 1.0));
}
