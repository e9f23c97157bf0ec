//! The dense layers against a triple loop.

use nd4rs::ndarray::{Array2, ArrayD, Axis};
use nd4rs::{Array, DType, LaunchContext, PackedWeights, TypeSet, View, f16, ops};
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::assert_near_at_scale;
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

/// Examples, inputs and outputs: around a tile, past a block of the sum, past a panel, past a part.
fn sizes() -> impl Strategy<Value = (usize, usize, usize)> {
    prop_oneof![
        4 => (0..15_usize, 0..20_usize, 0..140_usize),
        2 => (1..15_usize, 1..40_usize, (1..9_usize).prop_map(|vectors| vectors * 16)),
        2 => (1..20_usize, 250..600_usize, 1..80_usize),
        2 => (1..5_usize, 1000..1100_usize, 1..12_usize),
        1 => (1..4_usize, 100..200_usize, Just(2064)),
        1 => (1..30_usize, 30..70_usize, 250..600_usize),
        1 => (1000..1100_usize, 1..20_usize, 1..40_usize),
    ]
}

fn matrix(view: &View, rows: usize, columns: usize) -> Array2<f64> {
    to_f64(view).into_shape_with_order((rows, columns)).unwrap()
}

fn product(a: &Array2<f64>, b: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((a.nrows(), b.ncols()), |(row, column)| {
        (0..a.ncols()).map(|step| a[[row, step]] * b[[step, column]]).sum()
    })
}

#[track_caller]
fn assert_sums(found: &View, sums: Array2<f64>, magnitudes: Array2<f64>) {
    let shaped = |values: Array2<f64>| {
        ArrayD::from_shape_vec(found.shape(), values.into_iter().collect()).unwrap()
    };
    assert_near_at_scale(found, &shaped(sums), &shaped(magnitudes));
}

fn assert_gradients(found: [View; 3], [x, w, g]: [Array2<f64>; 3]) {
    let transposed = |matrix: &Array2<f64>| matrix.t().to_owned();
    assert_sums(&found[0], product(&g, &transposed(&w)), product(&g.abs(), &transposed(&w).abs()));
    assert_sums(&found[1], product(&transposed(&x), &g), product(&transposed(&x).abs(), &g.abs()));
    let [sums, magnitudes] =
        [g.clone(), g.abs()].map(|terms| terms.sum_axis(Axis(0)).insert_axis(Axis(0)));
    assert_sums(&found[2], sums, magnitudes);
}

pub(crate) fn cases() -> Vec<Case> {
    let layer = "[[1,2],[-3,4]] [[10,1],[-2,3]] [0.5,-8]";
    vec![
        case("xw_plus_b", layer, "[[6.5,-1],[-37.5,1]]"),
        case("relu_layer", layer, "[[6.5,0],[0,1]]"),
        case("biasadd", "[[1,2],[3,4]] [10,20]", "[[11,22],[13,24]]"),
    ]
}

proptest! {
    #![proptest_config(config(250))]

    #[test]
    fn xw_plus_b_and_its_gradients(
        (rows, inputs, outputs) in sizes(), batch in 1..3_usize, transposed: bool,
        dtype in dtype(TypeSet::FLOATS), w_type in prop::option::weighted(0.3, dtype(TypeSet::ANY)),
        launch in launch(), mut draw in draw(),
    ) {
        let (x_shape, z_shape) = ([batch, rows, inputs], [batch, rows, outputs]);
        let w_shape = if transposed { [outputs, inputs] } else { [inputs, outputs] };
        let [x, b, g, mut z] = [&x_shape[..], &[outputs], &z_shape, &z_shape].map(|shape| draw.operand(dtype, shape));
        let w = draw.operand(w_type.unwrap_or(dtype), &w_shape);
        let by_input = |w: View| if transposed { w.transpose().to_array() } else { w.to_array() }.unwrap();
        let (xs, ws) = (matrix(&x.view(), batch * rows, inputs), matrix(&by_input(w.view()).view(), inputs, outputs));
        let bs = matrix(&b.view(), 1, outputs);

        ops::xw_plus_b(x.view(), w.view(), b.view()).transposed(transposed).on(&launch).run_into(z.view_mut()).unwrap();
        assert_sums(&z.view(), product(&xs, &ws) + &bs, product(&xs.abs(), &ws.abs()) + bs.abs());
        prop_assert!(z.has_clean_gaps().unwrap());

        let [mut dx, mut dw, mut db] = [&x_shape[..], &w_shape, &[outputs]].map(|shape| draw.operand(dtype, shape));
        let call = ops::xw_plus_b_bp(x.view(), w.view(), b.view(), g.view()).transposed(transposed);
        call.on(&launch).run_into(dx.view_mut(), dw.view_mut(), db.view_mut()).unwrap();
        assert_gradients([dx.view(), by_input(dw.view()).view(), db.view()], [xs, ws, matrix(&g.view(), batch * rows, outputs)]);
    }

    #[test]
    fn relu_layer_and_its_gradients(
        (rows, inputs, outputs) in sizes(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        // Sums of small integers are exact, so none lands on the wrong side of the cutoff.
        let mut whole = |shape: &[usize]| draw.filled(dtype, shape, |random| random.random_range(-3..4).into());
        let [x, w, b, g] = [&[rows, inputs][..], &[inputs, outputs], &[outputs], &[rows, outputs]].map(&mut whole);
        let (xs, ws) = (matrix(&x.view(), rows, inputs), matrix(&w.view(), inputs, outputs));
        let sums = product(&xs, &ws) + matrix(&b.view(), 1, outputs);

        let z = ops::relu_layer(x.view(), w.view(), b.view()).cutoff(2.0).on(&launch).run().unwrap();
        assert_sums(&z.view(), sums.mapv(|sum| sum.max(2.0)), sums.abs());

        let found = ops::relu_layer_bp(x.view(), w.view(), b.view(), g.view()).cutoff(2.0).on(&launch).run().unwrap();
        let gated = matrix(&g.view(), rows, outputs) * sums.mapv(|sum| f64::from(sum > 2.0));
        assert_gradients(found.each_ref().map(Array::view), [xs, ws, gated]);
    }

    #[test]
    fn packed_weights_give_the_same_layer(
        (rows, inputs, outputs) in sizes(), transposed: bool, dtype in dtype(TypeSet::FLOATS),
        x_type in prop::option::weighted(0.2, dtype(TypeSet::FLOATS)),
        launch in launch(), packing in prop::option::weighted(0.2, launch()), mut draw in draw(),
    ) {
        let (x, w, b) = (draw.operand(x_type.unwrap_or(dtype), &[rows, inputs]), draw.operand(dtype, &[inputs, outputs]), draw.operand(dtype, &[outputs]));
        let (xs, ws, bs) = (matrix(&x.view(), rows, inputs), matrix(&w.view(), inputs, outputs), matrix(&b.view(), 1, outputs));
        let packing = packing.as_ref().unwrap_or(&launch);
        let packed = match transposed {
            true => PackedWeights::transposed(packing, w.view().transpose()),
            false => PackedWeights::new(packing, w.view()),
        };
        let z = ops::xw_plus_b(x.view(), &packed.unwrap(), b.view()).transposed(transposed).on(&launch).run().unwrap();
        assert_sums(&z.view(), product(&xs, &ws) + &bs, product(&xs.abs(), &ws.abs()) + bs.abs());
    }

    #[test]
    fn threads_change_no_bit((rows, inputs, outputs) in sizes(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw()) {
        let [x, w, b, g] = [&[rows, inputs][..], &[inputs, outputs], &[outputs], &[rows, outputs]].map(|shape| draw.operand(dtype, shape));
        let run = |launch: &LaunchContext| {
            let z = ops::relu_layer(x.view(), w.view(), b.view()).on(launch).run().unwrap();
            (z, ops::xw_plus_b_bp(x.view(), w.view(), b.view(), g.view()).on(launch).run().unwrap())
        };
        prop_assert!(run(&launch) == run(&launch.clone().with_threads(1)));
    }
}

#[test]
fn half_types_sum_in_f32() {
    let ones = Array::from_vec(vec![f16::ONE; 5000], [1, 5000]).unwrap();
    let zero = Array::zeros(DType::F16, [1]).unwrap();
    let z = ops::xw_plus_b(&ones, &ones, &zero).transposed(true).run().unwrap();
    assert_eq!(z.as_slice::<f16>().unwrap(), [f16::from_f32(5000.0)]);

    let column = ones.view().transpose();
    let [_, dw, db] =
        ops::xw_plus_b_bp(&column, zero.view().reshape([1, 1]).unwrap(), &zero, &column)
            .run()
            .unwrap();
    assert_eq!([dw, db].map(|sum| sum.as_slice::<f16>().unwrap()[0].to_f32()), [5000.0; 2]);
}

#[test]
fn the_relu_waits_for_the_whole_sum_and_keeps_nan() {
    let mut x = vec![-1.0_f32; 1000];
    x[999] = 1002.0;
    x.extend([f32::NAN; 1000]);
    let (x, w) = (
        Array::from_vec(x, [2, 1000]).unwrap(),
        Array::from_vec(vec![1.0_f32; 1000], [1000, 1]).unwrap(),
    );
    let z = ops::relu_layer(&x, &w, &Array::zeros(DType::F32, [1]).unwrap()).run().unwrap();
    assert_eq!(format!("{:?}", z.as_slice::<f32>().unwrap()), "[3.0, NaN]");
}

#[test]
fn each_check_has_its_own_message() {
    let message = |shapes: [&[usize]; 3]| {
        let [x, w, b] = shapes.map(|shape| Array::zeros(DType::F32, shape).unwrap());
        ops::relu_layer(&x, &w, &b).run().unwrap_err().to_string()
    };
    assert_eq!(message([&[2], &[2, 4], &[4]]), "relu_layer: x must be a matrix, but is f32[2]");
    assert_eq!(message([&[3, 2], &[2], &[4]]), "relu_layer: w must be a matrix, but is f32[2]");
    assert_eq!(
        message([&[3, 2], &[2, 4], &[2, 2]]),
        "relu_layer: b must be a vector, but is f32[2,2]"
    );
    assert_eq!(
        message([&[3, 2], &[2, 4], &[5]]),
        "relu_layer: b has 5 values but w has 4 columns (b is f32[5], w is f32[2,4])"
    );
    assert_eq!(
        message([&[32, 784], &[128, 784], &[784]]),
        "relu_layer: x has 784 columns but w has 128 rows (x is f32[32,784], w is f32[128,784])"
    );
}

#[test]
fn packed_weights_are_used_by_name_and_only_as_they_were_packed() {
    let launch = LaunchContext::default().with_threads(1);
    let w = Array2::from_shape_fn((256, 256), |(row, column)| (row * 2 + column) as f32);
    let (x, b) = (Array2::<f32>::eye(256), Array::zeros(DType::F32, [256]).unwrap());
    let packed = PackedWeights::new(&launch, &w).unwrap();
    let layer = |w: View, launch: &LaunchContext| {
        let mut z = Array2::<f32>::zeros((256, 256));
        let (inputs, outputs) = ([View::from(&x), w, b.view()], &mut [(&mut z).into()]);
        nd4rs::op("xw_plus_b")?.run_into(launch, &inputs, &nd4rs::Args::new(), outputs)?;
        Ok::<_, nd4rs::Error>(outputs[0].view().to_ndarray::<f32>()?.into_owned())
    };
    // There is no room here to pack anything.
    let frugal = launch.clone().with_memory_limit(16 << 10);
    assert_eq!(layer(packed.view(), &frugal).unwrap(), w.view().into_dyn());
    assert!(layer(View::from(&w), &frugal).is_err());

    assert_eq!(layer(packed.view().transpose(), &launch).unwrap(), w.t().into_dyn());
    let reversed = packed.view().step_by(0, -1).unwrap();
    assert_eq!(
        layer(reversed, &launch).unwrap(),
        w.slice(nd4rs::ndarray::s![..;-1, ..]).into_dyn()
    );
}
