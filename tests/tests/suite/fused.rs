//! The fused ops against the ops that they stand for, bit for bit.

use nd4rs::loops::Filters;
use nd4rs::verify::Arranged;
use nd4rs::{Args, Array, DType, LaunchContext, PackedWeights, TypeSet, View, ViewMut};
use nd4rs_tests::cases::refuse;
use nd4rs_tests::random::{Draw, config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use proptest::sample::select;
use rand::Rng;

const INF: f64 = f64::INFINITY;

/// An activation's word and T arguments, and the op that computes it.
type Activation = (&'static str, &'static [f64], &'static str);

const ACTIVATIONS: [Activation; 15] = [
    ("none", &[], "identity"),
    ("relu", &[], "relu"),
    ("clip", &[0.0, 6.0], "clipbyvalue"),
    ("clip", &[-0.5, INF], "clipbyvalue"),
    ("clip", &[-INF, 0.5], "clipbyvalue"),
    ("lrelu", &[], "lrelu"),
    ("lrelu", &[0.2], "lrelu"),
    ("hardsigmoid", &[], "hardsigmoid"),
    ("hardswish", &[], "hardswish"),
    ("hardswish", &[0.25, 0.75], "hardswish"),
    ("gelu", &[], "gelu"),
    ("gelu_tanh", &[], "gelu"),
    ("swish", &[], "swish"),
    ("sigmoid", &[], "sigmoid"),
    ("tanh", &[], "tanh"),
];

#[derive(Clone, Copy, Debug)]
enum Residual {
    None,
    /// Laid out as the results are, which lets each task add its own part.
    Alike,
    Strided,
    Broadcast,
}

/// All that a layer's case has but its sizes.
#[derive(Clone, Debug)]
struct Setting {
    activation: Activation,
    residual: Residual,
    has_bias: bool,
    is_finite: bool,
    dtype: DType,
    launch: LaunchContext,
    draw: Draw,
}

fn setting() -> impl Strategy<Value = Setting> {
    use Residual::*;
    let choices = (select(&ACTIVATIONS), select(&[None, None, Alike, Alike, Strided, Broadcast]));
    let dtype = prop_oneof![Just(DType::F32), dtype(TypeSet::FLOATS)];
    (choices, any::<[bool; 2]>(), dtype, launch(), draw()).prop_map(
        |((activation, residual), [has_bias, is_finite], dtype, launch, draw)| Setting {
            activation,
            residual,
            has_bias,
            is_finite,
            dtype,
            launch,
            draw,
        },
    )
}

fn run(op: &str, launch: &LaunchContext, inputs: &[View], args: &Args) -> Array {
    nd4rs::op(op).unwrap().run(launch, inputs, args).unwrap().remove(0)
}

#[track_caller]
fn assert_same(found: &View, expected: &View) {
    assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()));
    for (at, (found, expected)) in to_f64(found).into_iter().zip(to_f64(expected)).enumerate() {
        assert!(
            found == expected || found.is_nan() && expected.is_nan(),
            "{found} is not {expected} at {at}"
        );
    }
}

impl Setting {
    /// Small values, and unless the case is finite, a rare infinity or NaN.
    fn operand(&mut self, shape: &[usize]) -> Arranged {
        let (is_finite, len) = (self.is_finite, shape.iter().product::<usize>());
        self.draw.filled(self.dtype, shape, |random| match random.random_range(0..2 * len) {
            rare @ 0..3 if !is_finite => [INF, -INF, f64::NAN][rare],
            _ => random.random_range(-1.0..1.0),
        })
    }

    /// Holds the `fused` op to the `plain` one, then `add`, then the activation's op. Both write an
    /// output with the same layout, since that may decide the order of the sums.
    fn check(
        &mut self,
        [fused, plain]: [&str; 2],
        x: View,
        [w, plain_w]: [View; 2],
        outputs: usize,
        args: Args,
    ) {
        let bias = match self.has_bias {
            true => self.operand(&[outputs]).view().to_array(),
            false => Array::zeros(self.dtype, [outputs]),
        };
        let (bias, launch) = (bias.unwrap(), &self.launch.clone());
        let plain_inputs = [x.view(), plain_w, bias.view()];
        let shape = run(plain, launch, &plain_inputs, &args).shape().to_vec();
        let alike = self.clone().operand(&shape);
        let mut z = self.operand(&shape);
        let run_into = |op: &str, inputs: &[View], args: &Args, z: ViewMut| {
            nd4rs::op(op).unwrap().run_into(launch, inputs, args, &mut [z]).unwrap();
        };
        run_into(plain, &plain_inputs, &args, z.view_mut());

        let residual = match self.residual {
            Residual::None => None,
            Residual::Alike => Some(alike),
            Residual::Strided => Some(self.operand(&shape)),
            Residual::Broadcast => Some(self.operand(&shape[shape.len() - 1..])),
        };
        let sums = match &residual {
            Some(residual) => run("add", launch, &[z.view(), residual.view()], &Args::new()),
            None => z.view().to_array().unwrap(),
        };
        let (word, t_args, op) = self.activation;
        let of_op = Args::new().t(t_args.iter().copied()).i((word == "gelu_tanh").then_some(1));
        let expected = run(op, launch, &[sums.view()], &of_op);

        let args = args.t(t_args.iter().copied()).named("activation", word);
        let args = if self.has_bias { args } else { args.without("bias") };
        let optional = [self.has_bias.then(|| bias.view()), residual.as_ref().map(Arranged::view)];
        let inputs: Vec<_> =
            [x.view(), w].into_iter().chain(optional.into_iter().flatten()).collect();
        // The second call finds any weights that the first has packed.
        for _ in 0..2 {
            run_into(fused, &inputs, &args, z.view_mut());
            assert_same(&z.view(), &expected.view());
        }
        assert!(z.has_clean_gaps().unwrap());
    }
}

/// The groups, the channels and filters of each, the kernel, the stride and the images' side. Between
/// them they reach every algorithm.
fn layers() -> impl Strategy<Value = [usize; 6]> {
    let layers = prop_oneof![
        (1..4_usize, 0..5_usize, 0..20_usize, 1..4_usize, 1..3_usize, 3..12_usize),
        (1..2_usize, 1..5_usize, 1..40_usize, 2..6_usize, 1..3_usize, 20..50_usize),
        (1..3_usize, 20..300_usize, 28..70_usize, 1..2_usize, 1..2_usize, 1..20_usize),
        (1..3_usize, 28..80_usize, 28..50_usize, 3..4_usize, 1..3_usize, 3..16_usize),
        (1..2_usize, 260..300_usize, 30..33_usize, 2..4_usize, 2..3_usize, 3..12_usize),
        (2..70_usize, 1..2_usize, 1..4_usize, 3..6_usize, 1..3_usize, 5..20_usize),
        (32..33_usize, 1..2_usize, 1..2_usize, 3..4_usize, 1..2_usize, 50..60_usize),
    ];
    layers.prop_map(<[usize; 6]>::from)
}

pub(crate) fn cases() -> Vec<Case> {
    let ending = |activation: &'static str| Args::new().named("activation", activation);
    let dense = "[[1,2],[-3,4]] [[10,1],[-2,3]] [0.5,-8]";
    let images = "[[[[1,2],[-3,4]]]] [[[[2,-1]]]] [1,0]";
    vec![
        case("fused_dense", dense, "[[6.5,-1],[-37.5,1]]"),
        case("fused_dense", &format!("{dense} [[1],[40]]"), "[[6,0],[2.5,6]]")
            .args(ending("clip").t([0.0, 6.0])),
        case("fused_conv2d", &format!("{images} [1,-1]"), "[[[[4,4],[-2,8]],[[0,-1.5],[4,-2.5]]]]")
            .args(ending("lrelu").t([0.5])),
        case("elementwise_chain", "[[1,-2],[3,4]] [2,5]", "[[3,-7],[9,24]]")
            .args(Args::new().named("steps", "multiply(0, 1); lrelu(2, alpha=0.5); add(3, 0)")),
    ]
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_dense_layer_is_its_ops(
        (rows, inputs, outputs) in prop_oneof![
            (0..15_usize, 0..20_usize, 0..40_usize),
            (1..20_usize, 250..600_usize, 1..80_usize),
            (20..90_usize, 1..70_usize, 250..600_usize),
            (500..600_usize, 1..70_usize, 1..40_usize),
        ],
        batch in 1..3_usize, transposed: bool, is_packed: bool, mut setting in setting(),
    ) {
        let x = setting.operand(&[batch, rows, inputs]);
        let w = setting.operand(&if transposed { [outputs, inputs] } else { [inputs, outputs] });
        let pack = if transposed { PackedWeights::transposed } else { PackedWeights::new };
        let packed = pack(&setting.launch, w.view()).unwrap().into_packed_only();
        let w = if is_packed { packed.view() } else { w.view() };
        let args = Args::new().named("transposed", transposed);
        setting.check(["fused_dense", "xw_plus_b"], x.view(), [w.view(), w.view()], outputs, args);
    }

    #[test]
    fn a_convolution_is_its_ops(
        [groups, channels, filters, kernel, stride, side] in layers(),
        batch in 1..3_usize, data_layout in 0..2_usize, weight_layout in 0..3_usize,
        mut setting in setting(),
    ) {
        let (all, outputs, k) = (groups * channels, groups * filters, kernel);
        let x = setting.operand(&[[batch, all, side, side + 1], [batch, side, side + 1, all]][data_layout]);
        let shapes = [[k, k, channels, outputs], [outputs, channels, k, k], [outputs, k, k, channels]];
        let w = setting.operand(&shapes[weight_layout]).view().to_array().unwrap();
        let constant = Filters::new(w.clone());
        let args = Args::new()
            .named("stride", [stride; 2])
            .named("padding", [kernel / 2; 2])
            .named("groups", groups)
            .named("data_layout", data_layout)
            .named("weight_layout", weight_layout);
        setting.check(["fused_conv2d", "conv2d"], x.view(), [constant.view(), w.view()], outputs, args);
    }

    #[test]
    fn a_chain_is_its_ops(
        shape in shape(), kept in any::<[[bool; 10]; 2]>(),
        steps in prop::collection::vec((0..9_usize, any::<[prop::sample::Index; 2]>()), 0..14),
        dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        let calls = [
            ("add", 2, None), ("multiply", 2, None), ("subtract", 2, None), ("maximum", 2, None),
            ("divide", 2, None), ("Pow", 2, None), ("tanh", 1, None),
            ("lrelu", 1, Some(("alpha", "0.2"))), ("gelu", 1, Some(("form", "tanh"))),
        ];
        let narrowed = |kept: [bool; 10]| -> Vec<_> {
            let lengths = shape.iter().zip(kept).skip(usize::from(kept[9]));
            lengths.map(|(&len, is_kept)| if is_kept { len } else { 1 }).collect()
        };
        let xs = [shape.clone(), narrowed(kept[0]), narrowed(kept[1])].map(|shape| draw.awkward_operand(dtype, &shape));
        let mut values: Vec<_> = xs.iter().map(|x| x.view().to_array().unwrap()).collect();
        let mut text = String::new();
        for (call, choices) in steps {
            let (op, arity, argument) = calls[call];
            let operands: Vec<_> = choices[..arity].iter().map(|choice| choice.index(values.len())).collect();
            let mut items: Vec<_> = operands.iter().map(usize::to_string).collect();
            let mut args = Args::new();
            if let Some((name, value)) = argument {
                items.push(format!("{name}={value}"));
                args.set(name.into(), value.parse().unwrap());
            }
            text += &format!("{op}({}); ", items.join(", "));
            let inputs: Vec<_> = operands.iter().map(|&at| values[at].view()).collect();
            values.push(run(op, &launch, &inputs, &args));
        }
        let last = values.len() - 1;
        let expected = run("add", &launch, &[values[last].view(), values[0].view()], &Args::new());
        let (mut z, args) = (draw.operand(dtype, &shape), Args::new().named("steps", format!("{text}add({last}, 0)")));
        let inputs = xs.each_ref().map(Arranged::view);
        nd4rs::op("elementwise_chain").unwrap().run_into(&launch, &inputs, &args, &mut [z.view_mut()]).unwrap();
        assert_same(&z.view(), &expected.view());
        assert!(z.has_clean_gaps().unwrap());
    }
}

#[test]
fn filters_are_packed_only_for_small_images_and_serve_any_later_call() {
    let launch = LaunchContext::global();
    let ramp = |shape: &[usize]| {
        let values = (0..shape.iter().product()).map(|at: usize| (at * 7 % 13) as f32 - 6.0);
        Array::from_vec(values.collect(), shape).unwrap()
    };
    let w = ramp(&[64, 32, 3, 3]);
    let filters = Filters::new(w.clone());
    for (side, stride, groups, is_packed) in
        [(40, 1, 1, false), (8, 1, 1, true), (40, 1, 1, true), (8, 2, 1, true), (8, 1, 2, true)]
    {
        let x = ramp(&[1, side, side, 32 * groups]);
        let args = Args::new()
            .named("stride", [stride; 2])
            .named("groups", groups)
            .named("padding", [1; 2]);
        let args =
            args.named("data_layout", "channels_last").named("weight_layout", "out_in_kernel");
        let [found, expected] =
            [filters.view(), w.view()].map(|w| run("conv2d", launch, &[x.view(), w], &args));
        assert_eq!(found, expected);
        assert_eq!(filters.packed_bytes() > 0, is_packed);
    }
}

#[test]
fn bad_calls_are_refused() {
    let chain = |inputs: &[&str], steps: &str, words: &str| {
        refuse("elementwise_chain", inputs, &Args::new().named("steps", steps.to_owned()), words);
    };
    chain(&["[1]"], "", "must look like");
    chain(&["[1]"], "tanhh(0)", "unknown op `tanhh`");
    chain(&["[1]"], "tanh(1)", "the step `tanh(1)` must have operands below 1");
    chain(&["[1]"], "softmax(0)", "must be an element-wise op");
    chain(&["[1]"], "lrelu(0, slope=2)", "unknown argument `slope`");
    chain(&["[1]"], "hardsigmoid(0, alpha=inf)", "alpha must be finite");
    chain(&["[1]"], "to_double(0)", "must give f32[1]");
    chain(&["[1]"], &["tanh(0)"; 17].join(";"), "more than 16");
    chain(&["[1]", "f64:[1]"], "add(1, 0)", "must give f32[1]");
    chain(&["[1]", "[1,2]"], "tanh(0)", "each of xs");

    let clip = Args::new().named("activation", "clip").t([1.0, 0.0]);
    refuse("fused_dense", &["[1]", "[[1]]"], &clip, "alpha must not be above beta");
    refuse("fused_dense", &["[1]", "[[1]]", "[1,2]"], &Args::new(), "bias has 2 values");
    refuse("fused_dense", &["[1]", "[[1]]", "[1]", "[1,2]"], &Args::new(), "residual");
}
