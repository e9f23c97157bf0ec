//! The memory limit covers the whole of a call, and time follows the work.

use nd4rs::{Args, Array, DType, ErrorKind, LaunchContext};
use nd4rs_tests::cases::{array, call};

fn fits(op: &str, inputs: &[Array], args: &Args, threads: usize, limit: usize) -> bool {
    let launch = LaunchContext::default().with_threads(threads).with_memory_limit(limit);
    let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
    let outcome = nd4rs::op(op).unwrap().run(&launch, &inputs, args);
    outcome.map_err(|error| assert_eq!(error.kind(), ErrorKind::Memory, "{error}")).is_ok()
}

#[test]
fn a_list_of_empty_outputs_counts() {
    let many = Args::new().i([100_000]);
    for (op, inputs) in
        [("dynamic_partition", vec![array("[1]"), array("i32:[0]")]), ("split", vec![array("[]")])]
    {
        assert!(
            !fits(op, &inputs, &many, 1, 1 << 20) && fits(op, &inputs, &many, 1, 1 << 30),
            "{op}"
        );
    }
}

#[test]
fn what_a_shape_function_takes_counts() {
    // The body is not reached, as it is given no outputs.
    let (x, launch) = (
        Array::zeros(DType::F32, [100_000]).unwrap(),
        LaunchContext::default().with_memory_limit(1 << 10),
    );
    let error = nd4rs::op("unique")
        .unwrap()
        .run_into(&launch, &[x.view()], &Args::new(), &mut [])
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Memory, "{error}");
}

#[test]
fn what_fits_one_thread_fits_any_number() {
    let zeros = |shape: &[usize], count| vec![Array::zeros(DType::F32, shape).unwrap(); count];
    for (op, inputs, args) in [
        ("scaled_dot_product_attention", zeros(&[8, 128, 16], 3), Args::new()),
        ("scaled_dot_product_attention_bp", zeros(&[8, 128, 16], 4), Args::new()),
        ("matmul", zeros(&[8, 96, 96], 2), Args::new()),
        ("top_k", zeros(&[64, 4096], 1), Args::new().named("k", 1000)),
    ] {
        let (mut refused, mut enough) = (0, 1 << 26);
        while enough - refused > 1 {
            let limit = usize::midpoint(refused, enough);
            *(if fits(op, &inputs, &args, 1, limit) { &mut enough } else { &mut refused }) = limit;
        }
        assert!(fits(op, &inputs, &args, 8, enough), "{op} in {enough} bytes");
    }
}

#[test]
fn a_long_stride_spreads_the_values_over_the_bias() {
    let args = Args::new().named("stride", [700, 900]).named("padding_mode", "same");
    let z = call("deconv2d", &["[[[[2, 3]]]]", "[[[[5]]]]", "[1]"], &args).unwrap().remove(0);
    let values = z.as_slice::<f32>().unwrap().iter().copied().enumerate();
    assert_eq!(z.shape(), [1, 1, 700, 1800]);
    assert_eq!(
        values.filter(|&(_, value)| value != 1.0).collect::<Vec<_>>(),
        [(0, 11.0), (900, 16.0)]
    );
}

/// Nearly all of its taps lie in the padding, and would be 10¹⁰ products.
#[test]
fn a_kernel_that_dwarfs_its_image_is_copied_out() {
    const SIDE: usize = 320;
    let values: Vec<_> = (0..SIDE * SIDE).map(|at| (at % 1009) as f32).collect();
    let (two, w) =
        (array("[[[[2]]]]"), Array::from_vec(values.clone(), [SIDE, SIDE, 1, 1]).unwrap());
    let run = |op, inputs: &[_], args| {
        nd4rs::op(op).unwrap().run(LaunchContext::global(), inputs, &args).unwrap()
    };
    let doubled: Vec<_> = values.iter().map(|value| value * 2.0).collect();
    let reversed: Vec<_> = doubled.iter().rev().copied().collect();
    let padded = || Args::new().named("padding", [SIDE as i64 - 1; 2]);

    assert_eq!(
        run("deconv2d", &[two.view(), w.view()], Args::new())[0].as_slice::<f32>().unwrap(),
        doubled
    );
    let g = w.view().reshape([1, 1, SIDE, SIDE]).unwrap();
    for (op, gradient) in [("conv2d", "conv2d_bp"), ("depthwise_conv2d", "depthwise_conv2d_bp")] {
        assert_eq!(
            run(op, &[two.view(), w.view()], padded())[0].as_slice::<f32>().unwrap(),
            reversed
        );
        let gradients = run(gradient, &[two.view(), w.view(), g.clone()], padded());
        assert_eq!(gradients[1].as_slice::<f32>().unwrap(), reversed);
    }
}
