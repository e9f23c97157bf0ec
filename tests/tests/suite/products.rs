//! Matrix products, contractions and biases against sums over every index.

use nd4rs::loops::Matmul;
use nd4rs::ndarray::{Array2, ArrayD, Axis, Dimension, IxDyn, array, indices};
use nd4rs::{
    Args, Array, DType, Element, Error, LaunchContext, PackedWeights, Shape, TypeSet, View, f16,
    match_dtype,
};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{Draw, config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::assert_near_at_scale;
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

/// The batches of `x` and `y`, and the rows, depth and columns.
type Sizes = (Vec<usize>, Vec<usize>, [usize; 3]);

/// Two batches that broadcast to `common`.
fn batches(
    common: impl Strategy<Value = Vec<usize>>,
) -> impl Strategy<Value = (Vec<usize>, Vec<usize>)> {
    (common, any::<[u8; 2]>()).prop_map(|(common, choices)| {
        let [x, y] = choices.map(|bits| {
            let kept =
                |(axis, &len): (usize, &usize)| if bits >> (2 * axis) & 3 == 0 { 1 } else { len };
            let dropped = usize::from(bits >> 6 == 0);
            common.iter().enumerate().map(kept).skip(dropped).collect()
        });
        (x, y)
    })
}

fn sizes() -> impl Strategy<Value = Sizes> {
    let few = || batches(prop::collection::vec(1..4_usize, 0..3));
    let whole_vectors = (1..9_usize).prop_map(|vectors| vectors * 16);
    prop_oneof![
        2 => (batches(prop::collection::vec(0..4_usize, 0..4)), [0..5_usize, 0..5, 0..5]).boxed(),
        3 => (batches((1..4_usize, 1..300_usize).prop_map(|(a, b)| vec![a, b])), [1..9_usize, 1..9, 1..9]).boxed(),
        1 => (batches((20..40_usize, 2..4_usize).prop_map(|(a, b)| vec![a, b])), [1..12_usize, 1..12, 1..12]).boxed(),
        3 => (few(), [1..20_usize, 1..40, 1..80]).boxed(),
        2 => (few(), (1..20_usize, 1..40_usize, whole_vectors).prop_map(<[usize; 3]>::from)).boxed(),
        1 => (few(), [1..15_usize, 250..300, 1..40]).boxed(),
        2 => (few(), [1..40_usize, 60..100, 1..2]).boxed(),
    ]
    .prop_map(|((x, y), sizes)| (x, y, sizes))
}

fn shape(batch: &[usize], [rows, columns]: [usize; 2], is_transposed: bool) -> Vec<usize> {
    [batch, &if is_transposed { [columns, rows] } else { [rows, columns] }].concat()
}

fn transposed_if<T>(is_transposed: bool, mut matrices: ArrayD<T>) -> ArrayD<T> {
    if is_transposed {
        matrices.swap_axes(matrices.ndim() - 2, matrices.ndim() - 1);
    }
    matrices
}

/// The sums over `k` of `add(sum, a[.., i, k], b[.., k, j])`.
fn product<T: Copy + Default>(a: &ArrayD<T>, b: &ArrayD<T>, add: fn(T, T, T) -> T) -> ArrayD<T> {
    let [(a_batch, a_matrix), (b_batch, b_matrix)] =
        [a, b].map(|x| x.shape().split_at(x.ndim() - 2));
    let batch = Shape::broadcast(a_batch, b_batch).unwrap();
    let [a, b] = [(a, a_matrix), (b, b_matrix)].map(|(x, matrix)| {
        x.broadcast([&*batch, matrix].concat()).unwrap().iter().copied().collect::<Vec<_>>()
    });
    let (m, k, n) = (a_matrix[0], a_matrix[1], b_matrix[1]);
    let sums = (0..batch.iter().product::<usize>() * m * n).map(|at| {
        let (item, row, column) = (at / (m * n), at / n, at % n);
        let term = |sum, step| add(sum, a[row * k + step], b[(item * k + step) * n + column]);
        (0..k).fold(T::default(), term)
    });
    ArrayD::from_shape_vec(shape(&batch, [m, n], false), sums.collect()).unwrap()
}

fn summed_to(shape: &[usize], mut values: ArrayD<f64>) -> ArrayD<f64> {
    while values.ndim() > shape.len() {
        values = values.sum_axis(Axis(0));
    }
    for axis in (0..shape.len()).filter(|&axis| shape[axis] == 1) {
        values = values.sum_axis(Axis(axis)).insert_axis(Axis(axis));
    }
    values
}

#[track_caller]
fn assert_product(found: &View, alpha: f64, [a, b]: [&ArrayD<f64>; 2], is_transposed: bool) {
    let [sums, scale] = [|sum, a, b| sum + a * b, |sum, a: f64, b: f64| sum + (a * b).abs()]
        .map(|add| summed_to(found.shape(), transposed_if(is_transposed, product(a, b, add))));
    assert_near_at_scale(found, &(sums * alpha), &(scale * alpha.abs()));
}

fn run(name: &str, inputs: &[View], args: &Args) -> Result<Vec<Array>, Error> {
    nd4rs::op(name)?.run(LaunchContext::global(), inputs, args)
}

fn values<T: Element>(name: &str, inputs: &[View], args: &Args) -> Vec<ArrayD<T>> {
    let to_ndarray = |output: &Array| output.view().to_ndarray().unwrap().into_owned();
    run(name, inputs, args).unwrap().iter().map(to_ndarray).collect()
}

/// Runs an op into outputs of random layouts.
fn run_arranged(
    name: &str,
    launch: &LaunchContext,
    inputs: &[View],
    args: &Args,
    draw: &mut Draw,
) -> Vec<Array> {
    let op = nd4rs::op(name).unwrap();
    let fresh = op.run(launch, inputs, args).unwrap();
    assert!(fresh == op.run(&launch.clone().with_threads(1), inputs, args).unwrap());
    let mut outputs: Vec<_> = fresh.iter().map(|z| draw.operand(z.dtype(), z.shape())).collect();
    let mut views: Vec<_> = outputs.iter_mut().map(|z| z.view_mut()).collect();
    op.run_into(launch, inputs, args, &mut views).unwrap();
    assert!(outputs.iter().all(|z| z.has_clean_gaps().unwrap()));
    outputs.iter().map(|z| z.view().to_array().unwrap()).collect()
}

pub(crate) fn cases() -> Vec<Case> {
    let pair = "[[1,2],[3,4]] [[10,1],[-2,3]]";
    vec![
        case("matmul", pair, "[[6,7],[22,15]]"),
        case("addmm", &format!("[[1,2],[3,4]] {pair}"), "[[7,9],[25,19]]"),
        case("addmm", &format!("[100,200] {pair}"), "[[62,114],[94,130]]").t([2.0, 0.5]),
        case("addmm", &format!("[[100],[200]] {pair}"), "[[-94,-93],[-178,-185]]").t([1.0, -1.0]),
        case("addmm", &format!("[NaN,Infinity] {pair}"), "[[12,14],[44,30]]").t([2.0, 0.0]),
        case("tensormmul", pair, "[[13,7],[24,8]]").i([1, 0, 1, 1]),
        case("batched_gemm", &format!("[2] [5] {pair}"), "[[12,14],[44,30]]")
            .i([0, 0, 2, 2, 2, 2, 2, 2, 1]),
        case("axpy", pair, "[[13,7],[7,15]]").t([3.0]),
    ]
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn matmul_and_its_gradients(
        (x_batch, y_batch, [m, k, n]) in sizes(), [tx, ty, tz]: [bool; 3], alpha in prop::sample::select(&[1.0, -0.375][..]),
        dtype in dtype(TypeSet::FLOATS), y_type in prop::option::weighted(0.2, dtype(TypeSet::FLOATS)),
        launch in launch(), mut draw in draw(),
    ) {
        let x = draw.operand(dtype, &shape(&x_batch, [m, k], tx));
        let y = draw.operand(y_type.unwrap_or(dtype), &shape(&y_batch, [k, n], ty));
        let args = Args::new().t([alpha]).i([tx, ty, tz].map(i64::from));
        let (xs, ys) = (transposed_if(tx, to_f64(&x.view())), transposed_if(ty, to_f64(&y.view())));
        let z = run_arranged("matmul", &launch, &[x.view(), y.view()], &args, &mut draw).remove(0);
        assert_product(&z.view(), alpha, [&xs, &ys], tz);

        let g = draw.operand(dtype, z.shape());
        let gs = transposed_if(tz, to_f64(&g.view()));
        let found = run_arranged("matmul_bp", &launch, &[x.view(), y.view(), g.view()], &args, &mut draw);
        assert_product(&found[0].view(), alpha, [&gs, &transposed_if(true, ys)], tx);
        assert_product(&found[1].view(), alpha, [&transposed_if(true, xs), &gs], ty);
    }

    #[test]
    fn integer_products_are_exact_and_wrap(
        (x_batch, y_batch, [m, k, n]) in sizes(), alpha in -2..3_i64,
        x_type in dtype(TypeSet::INTEGERS), y_type in dtype(TypeSet::INTEGERS), launch in launch(), mut draw in draw(),
    ) {
        let [x, y] = [(x_type, shape(&x_batch, [m, k], false)), (y_type, shape(&y_batch, [k, n], false))].map(|(dtype, shape)| {
            let seeds = to_f64(&draw.filled(DType::F64, &shape, |random| random.random()).view());
            let bits = seeds.iter().map(|seed| seed.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes());
            draw.arranged(&match_dtype!(dtype, T => Array::from_vec(bits.map(u64::cast::<T>).collect(), &shape)).unwrap().view())
        });
        let [xs, ys] = [x.view(), y.view()].map(|x| ArrayD::from_shape_vec(x.shape(), x.scalars().map(i64::from_scalar).collect()).unwrap());
        let sums = product(&xs, &ys, |sum, a, b| sum.wrapping_add(a.wrapping_mul(b)));
        let expected = match_dtype!(x_type, T => Array::from_vec(sums.iter().map(|sum| sum.wrapping_mul(alpha).cast::<T>()).collect(), sums.shape()));
        let found = run_arranged("matmul", &launch, &[x.view(), y.view()], &Args::new().t([alpha as f64]), &mut draw);
        prop_assert_eq!(found, [expected.unwrap()]);
    }

    #[test]
    fn a_batch_takes_a_bias_a_floor_and_a_scale(
        (x_batch, y_batch, [m, k, n]) in sizes(), is_summed: bool, launch in launch(), mut draw in draw(),
    ) {
        let batch = if is_summed { x_batch.as_slice().into() } else { Shape::broadcast(&x_batch, &y_batch).unwrap() };
        let shapes = [shape(&x_batch, [m, k], false), shape(&y_batch, [k, n], false), vec![n], shape(&batch, [m, n], false)];
        let [a, b, bias, mut c] = shapes.each_ref().map(|shape| draw.filled(DType::F32, shape, |random| random.random_range(-3..4).into()));
        let (a, b, bias) = (a.view(), b.view(), bias.view());
        Matmul::new(&launch, &a, &b, &mut c.view_mut())?.bias(&bias)?.clamp_min(1.0).scale(-2.0)?.run();
        let sums = summed_to(&shapes[3], product(&to_f64(&a), &to_f64(&b), |sum, a, b| sum + a * b)) + to_f64(&bias);
        prop_assert_eq!(to_f64(&c.view()), sums.mapv(|sum| sum.max(1.0) * -2.0));
    }

    #[test]
    fn tensormmul_and_its_gradients(
        [x_free, y_free, paired] in [(); 3].map(|()| prop::collection::vec(prop_oneof![1 => Just(0), 15 => 1..5_usize], 0..3)),
        x_order in Just([0, 1, 2, 3]).prop_shuffle(), y_order in Just([0, 1, 2, 3]).prop_shuffle(),
        dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        // An operand's shape, and where its paired axes are.
        let arrange = |free: &[usize], order: [usize; 4]| {
            let rank = free.len() + paired.len();
            let axes: Vec<_> = order.into_iter().filter(|&axis| axis < rank).take(paired.len()).collect();
            let mut free = free.iter();
            let length = |axis| axes.iter().position(|&at| at == axis).map_or_else(|| *free.next().unwrap(), |pair| paired[pair]);
            ((0..rank).map(length).collect::<Vec<_>>(), axes)
        };
        let ((x_shape, x_axes), (y_shape, y_axes)) = (arrange(&x_free, x_order), arrange(&y_free, y_order));
        let z_shape = [x_free, y_free].concat();
        let [x, y, g] = [&x_shape, &y_shape, &z_shape].map(|shape| draw.filled(dtype, shape, |random| random.random_range(-2..3).into()));
        let [xs, ys, gs] = [&x, &y, &g].map(|operand| to_f64(&operand.view()));
        let [mut z, mut dx, mut dy] = [&z_shape, &x_shape, &y_shape].map(|shape| ArrayD::<f64>::zeros(IxDyn(shape)));
        let free = |index: &IxDyn, axes: &[usize]| (0..index.ndim()).filter(|axis| !axes.contains(axis)).map(|axis| index[axis]).collect::<Vec<_>>();
        for i in indices(xs.raw_dim()) {
            for j in indices(ys.raw_dim()).into_iter().filter(|j| x_axes.iter().zip(&y_axes).all(|(&a, &b)| i[a] == j[b])) {
                let at = IxDyn(&[free(&i, &x_axes), free(&j, &y_axes)].concat());
                z[&at] += xs[&i] * ys[&j];
                dx[&i] += gs[&at] * ys[&j];
                dy[&j] += gs[&at] * xs[&i];
            }
        }
        let args = Args::new().named("x_axes", x_axes.as_slice()).named("y_axes", y_axes.as_slice());
        let mut found = run_arranged("tensordot", &launch, &[x.view(), y.view()], &args, &mut draw);
        found.extend(run_arranged("tensormmul_bp", &launch, &[x.view(), y.view(), g.view()], &args, &mut draw));
        prop_assert_eq!(found.iter().map(|found| to_f64(&found.view())).collect::<Vec<_>>(), [z, dx, dy]);
    }
}

#[test]
fn a_vector_leaves_no_axis_and_is_never_transposed() {
    let (vector, batch) = (array![1.0, 10.0], array![[[1.0, 2.0], [3.0, 4.0]]]);
    let (vector, batch) = (View::from(&vector), View::from(&batch));
    let product = |x: &View, y: &View, transposed: [i64; 3]| {
        values::<f64>("matmul", &[x.view(), y.view()], &Args::new().i(transposed)).remove(0)
    };
    assert_eq!(product(&vector, &batch, [1, 0, 1]), array![[31.0, 42.0]].into_dyn());
    assert_eq!(product(&batch, &vector, [0, 1, 1]), array![[21.0, 43.0]].into_dyn());
    assert_eq!(product(&vector, &vector, [1, 1, 1]), ArrayD::from_elem(vec![], 101.0));
}

#[test]
fn a_gradient_summed_over_a_batch_is_rounded_once() {
    let ones = Array::from_vec(vec![f16::ONE; 5000 * 4], [5000, 2, 2]).unwrap();
    let x = Array::zeros(DType::F16, [2, 2]).unwrap();
    let dx = values::<f16>("matmul_bp", &[x.view(), ones.view(), ones.view()], &Args::new());
    assert_eq!(dx[0], ArrayD::from_elem(vec![2, 2], f16::from_f32(10000.0)));
}

#[test]
fn an_empty_batch_of_any_length_takes_no_time() {
    let [x, y, g] = [&[1 << 40, 0, 2][..], &[2, 3], &[1 << 40, 0, 3]]
        .map(|shape| Array::zeros(DType::F32, shape).unwrap());
    assert_eq!(run("matmul", &[x.view(), y.view()], &Args::new()).unwrap()[0].shape(), g.shape());
    assert_eq!(run("matmul_bp", &[x.view(), y.view(), g.view()], &Args::new()).unwrap(), [x, y]);
}

#[test]
fn a_batch_uses_packed_weights_whatever_its_strides() {
    // There is no room here to pack anything.
    let launch = LaunchContext::default().with_threads(1);
    let frugal = launch.clone().with_memory_limit(16 << 10);
    let w = Array2::from_shape_fn((256, 256), |(row, column)| (row * 2 + column) as f32);
    let (packed, eye) = (PackedWeights::new(&launch, &w).unwrap(), Array2::<f32>::eye(256));
    let whole = View::from(&eye).reshape([8, 32, 256]).unwrap();
    for x in [whole.view(), whole.slice(1, 0..20).unwrap()] {
        let mut z = Array::zeros(DType::F32, x.shape()).unwrap();
        let mut multiply = |w: View| {
            nd4rs::op("matmul")?.run_into(
                &frugal,
                &[x.view(), w],
                &Args::new(),
                &mut [z.view_mut()],
            )
        };
        assert!(multiply(View::from(&w)).is_err());
        multiply(packed.view()).unwrap();
        let rows = View::from(&w).reshape([8, 32, 256]).unwrap().slice(1, 0..x.shape()[1]);
        assert_eq!(z.view(), rows.unwrap());
    }
}

#[test]
fn batched_gemm_scales_each_product_and_starts_from_zero() {
    let (alphas, betas) = (array![2.0, -1.0], array![5.0, f64::NAN]);
    let (first, second) = (array![[1.0, 2.0]], array![[3.0], [4.0]]);
    let [first, second] = [&first, &second].map(View::from);
    let inputs = [
        View::from(&alphas),
        View::from(&betas),
        first.view(),
        second.transpose(),
        second.view(),
        second.view(),
    ];
    let c = values::<f64>("batched_gemm", &inputs, &Args::new().i([111, 1, 1, 1, 2, 1, 1, 1, 2]));
    assert_eq!(c, [array![[22.0]].into_dyn(), array![[-25.0]].into_dyn()]);
}

#[test]
fn axpy_takes_alpha_as_an_argument_or_an_input() {
    let (x, y, alpha) = (array![1.0, 2.0], array![10.0, 20.0], array![3.0]);
    let inputs = [&x, &y, &alpha].map(View::from);
    let expected = [array![13.0, 26.0].into_dyn()];
    assert_eq!(values::<f64>("axpy", &inputs, &Args::new()), expected);
    assert_eq!(values::<f64>("axpy", &inputs[..2], &Args::new().t([3.0])), expected);
}

#[test]
fn a_bias_follows_the_channels_of_either_layout() {
    let (x, bias) = (array![[[1, 2], [3, 4]]], array![10.0, 20.0]);
    let g = x.mapv(f64::from);
    let inputs = [View::from(&x), View::from(&bias), View::from(&g)];
    for (channels_first, z, dbias) in [
        (false, array![[[11.0, 22.0], [13.0, 24.0]]], array![4.0, 6.0]),
        (true, array![[[11.0, 12.0], [23.0, 24.0]]], array![3.0, 7.0]),
    ] {
        let args = Args::new().b([channels_first]);
        assert_eq!(values::<f64>("bias_add", &inputs[..2], &args), [z.into_dyn()]);
        let gradients = [g.clone().into_dyn(), dbias.into_dyn()];
        assert_eq!(values::<f64>("BiasAddGrad", &inputs, &args), gradients);
    }
}

#[test]
fn refusals_name_what_is_wrong() {
    let message = |name: &str, dtype: DType, shapes: [&[usize]; 2], args: Args| {
        let inputs = shapes.map(|shape| Array::zeros(dtype, shape).unwrap());
        run(name, &inputs.each_ref().map(Array::view), &args).unwrap_err().to_string()
    };
    let of_floats = |name, shapes, i_args: &[i64]| {
        message(name, DType::F32, shapes, Args::new().i(i_args.iter().copied()))
    };
    assert_eq!(
        of_floats("matmul", [&[2, 3], &[3]], &[1]),
        "matmul: x has 2 rows but y has 3 values (x is f32[2,3], y is f32[3])"
    );
    assert_eq!(
        of_floats("matmul", [&[2, 1, 1], &[3, 1, 1]], &[]),
        "matmul: the batches of x and y do not broadcast (x is f32[2,1,1], y is f32[3,1,1])"
    );
    assert_eq!(
        message("matmul", DType::I32, [&[1], &[1]], Args::new().t([0.5])),
        "matmul: alpha must be an integer where x and y are, but is 0.5"
    );
    assert_eq!(
        of_floats("tensormmul", [&[2, 2], &[2, 2]], &[2, 1, -1, 2, 0, 1]),
        "tensormmul: an axis of x is given twice in [1,1]"
    );
    assert_eq!(
        of_floats("tensormmul", [&[2, 2], &[2, 2]], &[2, 0, 1, 0]),
        "tensormmul: 2 axes of x cannot pair with 0 of y"
    );
    assert_eq!(
        of_floats("tensormmul", [&[2, 2], &[2, 2]], &[1, 0, 2, 1]),
        "tensormmul: argument `y_axes` must follow its length"
    );
    assert_eq!(
        of_floats("biasadd", [&[2, 3], &[2]], &[]),
        "biasadd: bias has 2 values but x has 3 channels (bias is f32[2], x is f32[2,3])"
    );
}

#[test]
fn addmm_rounds_a_half_result_once() {
    // The product is 2049, which `f16` would round to 2048.
    let inputs = ["f16:-2048", "f16:[[2048,1]]", "f16:[[1],[1]]"];
    check("addmm", &inputs, &Args::new(), &["f16:[[1]]"]);
}

#[test]
fn addmm_names_the_operand_that_does_not_fit() {
    let (none, matrix) = (&Args::new(), "[[1,2],[3,4]]");
    refuse("addmm", &["0", "[1,2]", matrix], none, "a must be a matrix");
    refuse("addmm", &["0", matrix, "[[1,2]]"], none, "a has 2 columns but b has 1 rows");
    refuse("addmm", &["[1,2,3]", matrix, matrix], none, "c must broadcast");
}
