//! The ways to find and call an op, and what a wrong call is told.

use nd4rs::ndarray::{Array2, array, s};
use nd4rs::{Args, Array, DType, Error, ErrorKind, LaunchContext, Op, Spec, View, ops, rayon};

fn refusal(name: &str, inputs: &[Spec], args: Args) -> (ErrorKind, String) {
    let error = nd4rs::op(name).and_then(|op| op.output_specs(inputs, &args)).unwrap_err();
    (error.kind(), error.to_string())
}

#[test]
fn a_refusal_says_what_was_expected_and_what_came() {
    use ErrorKind::*;
    let [x, y, n] = [
        Spec::new(DType::F32, [2, 3]),
        Spec::new(DType::F32, [3, 2]),
        Spec::new(DType::I32, [2, 3]),
    ];
    let (one, none) = (std::slice::from_ref(&x), Args::new);
    let cases = [
        (refusal("Relu6", one, none()), UnknownOp, "unknown op `Relu6`; did you mean `relu6`?"),
        (refusal("relu7", one, none()), UnknownOp, "unknown op `relu7`; did you mean `relu6`?"),
        (refusal("frobnicate", one, none()), UnknownOp, "unknown op `frobnicate`"),
        (
            refusal("relu6", one, none()),
            Argument,
            "relu6: missing argument `cutoff` (T argument 0)",
        ),
        (
            refusal("relu6", one, none().t([0.0, 1.0])),
            Argument,
            "relu6: takes at most 1 T argument, but got 2",
        ),
        (refusal("tanh", one, none().i([1])), Argument, "tanh: takes no I arguments, but got 1"),
        (
            refusal("relu6", one, none().named("cutof", 0)),
            Argument,
            "relu6: unknown argument `cutof`; did you mean `cutoff`?",
        ),
        (
            refusal("relu", one, none().t([f64::NAN])),
            Argument,
            "relu: argument `cutoff` must be a number, but is NaN",
        ),
        (
            refusal("relu", one, none().named("cutoff", [1, 2])),
            Argument,
            "relu: argument `cutoff` must be a number, but has 2 values",
        ),
        (refusal("relu_bp", one, none()), Count, "relu_bp: takes 2 inputs (x, g), but got 1"),
        (
            refusal("identity_n", &[], none()),
            Count,
            "identity_n: takes at least 1 input (xs..), but got 0",
        ),
        (
            refusal("relu_bp", &[x.clone(), n], none()),
            Type,
            "relu_bp: g must be a float, but is i32",
        ),
        (
            refusal("relu_bp", &[x.clone(), y], none()),
            Shape,
            "relu_bp: g must be shaped like x (g is f32[3,2], x is f32[2,3])",
        ),
    ];
    for (found, kind, message) in cases {
        assert_eq!(found, (kind, message.to_owned()));
    }
}

#[test]
fn outputs_must_fit_and_are_left_alone_if_they_do_not() {
    let (x, mut z) = (array![-1, 2], array![7.0_f32, 7.0, 7.0]);
    let error = ops::tanh(&x).run_into(&mut z).unwrap_err();
    assert_eq!(error.to_string(), "tanh: z must have shape [2], but is f32[3]");
    assert_eq!(z, array![7.0, 7.0, 7.0]);
    let error = ops::tanh(&mut x.clone()).run_in_place().unwrap_err();
    assert_eq!(error.to_string(), "tanh: cannot work in place: x is i32[2] but z is f32[2]");
}

#[test]
fn the_memory_limit_counts_outputs_and_scratch() {
    let (x, b, mut z) = (
        Array2::<f32>::ones((100, 100)),
        Array::zeros(DType::F32, [100]).unwrap(),
        Array2::<f32>::ones((100, 100)),
    );
    let launch = LaunchContext::default().with_memory_limit(40_000);
    assert!(ops::tanh(&x).on(&launch).run().is_ok());
    let error = ops::relu_layer(&x, &x, &b).on(&launch).run().unwrap_err();
    assert!(matches!(
        error,
        Error::Operand { op: "relu_layer", cause: nd4rs::ArrayError::MemoryLimit { .. }, .. }
    ));
    assert!(
        ops::relu_layer(&x, &x, &b).on(&launch.with_memory_limit(100)).run_into(&mut z).is_err()
    );
    assert_eq!(z, x);
}

#[test]
fn a_synonym_finds_the_same_op() {
    assert!(std::ptr::eq(nd4rs::op("linear").unwrap(), nd4rs::op("identity").unwrap()));
    assert_eq!(nd4rs::op("TanhGrad").unwrap().to_string(), "tanh_bp(x, g) -> dx");
}

#[test]
fn typed_functions_take_parts_of_ndarray_arrays() {
    let mut x = array![[-1.0, 9.0], [-3.0, 8.0]];
    ops::relu6(x.slice_mut(s![..;-1, 1]), 0.0).run_in_place().unwrap();
    assert_eq!(x, array![[-1.0, 6.0], [-3.0, 6.0]]);

    let mut g = Array2::from_elem((2, 2), 5.0);
    ops::relu_bp(x.t(), &mut g).run_in_place().unwrap();
    assert_eq!(g, array![[0.0, 0.0], [5.0, 5.0]]);

    let copies = ops::identity_n([View::from(&x), View::from(&array![true])]).run().unwrap();
    assert_eq!(copies, [x.try_into().unwrap(), Array::from_vec(vec![true], [1]).unwrap()]);
}

#[test]
fn arguments_have_a_serde_form() {
    let args = Args::new()
        .t([f64::NEG_INFINITY])
        .i([i64::MIN])
        .b([true])
        .d([DType::BF16])
        .named("axes", [0, -1])
        .named("layout", "nhwc");
    let text = r#"{"t_args":["-Infinity"],"i_args":[-9223372036854775808],"b_args":[true],"d_args":["bf16"],"args":{"axes":[0,-1],"layout":"nhwc"}}"#;
    assert_eq!(serde_json::to_string(&args).unwrap(), text);
    assert_eq!(serde_json::from_str::<Args>(text).unwrap(), args);
    assert_eq!(serde_json::from_str::<Args>("{}").unwrap(), Args::new());
}

#[test]
fn many_threads_share_an_op_and_a_pool() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let x =
        Array::from_vec((0..200_000).map(|value| value as f32 / 1e4).collect(), [200_000]).unwrap();
    let (op, launch, inputs, args): (&Op, _, _, _) = shared((
        nd4rs::op("tanh").unwrap(),
        LaunchContext::default().with_pool(pool),
        [x.view()],
        Args::new(),
    ));
    let expected = op.run(&launch.clone().with_threads(1), &inputs, &args);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert!(op.run(&launch, &inputs, &args) == expected));
        }
    });
}

#[test]
fn an_optional_input_finds_its_place_whether_or_not_the_call_is_in_place() {
    let [mean, variance, gamma, beta] = [1.0_f32, 4.0, 9.0, 100.0].map(|value| array![value]);
    macro_rules! assert_gives {
        ($expected:literal $(, $input:ident)*) => {
            let mut x = array![[5.0_f32]];
            let z = ops::batchnorm(&x, &mean, &variance, 0.0)$(.$input(&$input))*.run().unwrap();
            ops::batchnorm(&mut x, &mean, &variance, 0.0)$(.$input(&$input))*.run_in_place().unwrap();
            assert_eq!([z.as_slice::<f32>().unwrap()[0], x[[0, 0]]], [$expected; 2]);
        };
    }
    assert_gives!(118.0, gamma, beta);
    assert_gives!(118.0, beta, gamma);
    assert_gives!(18.0, gamma);
    assert_gives!(102.0, beta);

    let (x, gain, bias) = (array![[1.0_f32, 3.0]], array![2.0_f32, 2.0], array![10.0_f32, 10.0]);
    let z = ops::layer_norm(&x, &gain, &[1]).bias(&bias).run().unwrap();
    assert_eq!(z.as_slice::<f32>().unwrap(), [8.0, 12.0]);
}

#[test]
fn a_descriptor_gives_options_and_defaults_as_a_call_takes_them() {
    let arguments = serde_json::to_value(nd4rs::op("conv2d").unwrap()).unwrap()["arguments"].take();
    assert_eq!(arguments[0]["default"], "[-1, -1]");
    assert_eq!(arguments[5]["default"], "channels_first");
    assert_eq!(
        arguments[5]["options"],
        serde_json::json!([[0, "channels_first"], [1, "channels_last"]])
    );
}
