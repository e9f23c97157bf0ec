//! Pooling, and the other ops that resample images.

use nd4rs::ndarray::{Array4, s};
use nd4rs::{Args, Array, DType, LaunchContext, SimdLevel, View, ops};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;

fn ints<const N: usize>(values: [i64; N]) -> Args {
    Args::new().i(values)
}

pub(crate) fn cases() -> Vec<Case> {
    let (image, volume) = ("[[[[1,-2,9],[4,6,-5]]]]", "[[[[[1,-2,9]],[[4,6,-5]]]]]");
    let columns = "[[[[[[1,-2]],[[-2,9]]],[[[4,6]],[[6,-5]]]]]]";
    let norms = |p: i64, sums: [f64; 2]| {
        let [a, b] = sums.map(|sum| sum.powf(1.0 / p as f64));
        case("pnormpool2d", image, &format!("[[[[{a},{b}]]]]")).i([2, 2]).named("p", p).near()
    };
    let row = "[[[1,-2,9,4,-6]]]";
    let rounding_up =
        |z| case("avgpool1d", row, z).i([4, 3]).named("padding_after", 1).named("ceil_mode", true);
    vec![
        case("maxpool2d", image, "[[[[6,9]]]]").i([2, 2]),
        case("max_pool_with_argmax", image, "[[[[6,9]]]] i64:[[[[4,2]]]]").i([2, 2]),
        case("avgpool2d", image, "[[[[2.25,2]]]]").i([2, 2]),
        case("avgpool2d", image, "[[[[2.5,2]]]]").i([2, 2, 1, 2, 0, 1, 1, 1, 0, 0]),
        case("avgpool2d", image, "[[[[1.25,2]]]]").i([2, 2, 1, 2, 0, 1, 1, 1, 0, 1]),
        norms(2, [57.0, 146.0]),
        norms(3, [289.0, 1078.0]),
        case("maxpool3dnew", volume, "[[[[[6,9]]]]]").i([2, 1, 2]),
        case("avgpool3dnew", volume, "[[[[[2.25,2]]]]]").i([2, 1, 2]),
        case(
            "dilation2d",
            "[[[[1],[-2],[9]],[[4],[6],[-5]]]] [[[10],[0]],[[1],[2]]]",
            "[[[[11],[9]]]]",
        ),
        case("max_pool3d_with_argmax", volume, "[[[[[6,9]]]]] i64:[[[[[4,2]]]]]").i([2, 1, 2]),
        case("pnormpool3d", volume, "[[[[[13,22]]]]]").i([2, 1, 2]).named("p", 1).near(),
        case("pnormpool1d", "[[[3,-4,0]]]", "[[[5,4]]]").i([2]).near(),
        case("maxpool1d", row, "[[[1,9]]]").i([2, 2]),
        case("maxpool1d", row, "[[[1,9,-6]]]").i([2, 2]).named("ceil_mode", true),
        // A fourth window would start in the padding.
        case("maxpool1d", row, "[[[1,9,4]]]").i([2, 2, 1]).named("ceil_mode", true),
        case("maxpool1d", row, "[[[1,9,4]]]").i([2, 2, 1]).named("padding_after", 0),
        // The last window has two values, one of padding, and one past that, which never counts.
        rounding_up("[[[3,-1]]]"),
        rounding_up("[[[3,-0.6666667]]]").named("include_padding", true).near(),
        case("adaptive_avg_pool", row, "[[[-0.5,3.6666667,-1]]]").i([0, 3]).near(),
        case("adaptive_max_pool", row, "[[[1,9,4]]]").i([0, 3]),
        case("adaptive_max_pool", "[[[1,2]]]", "[[[1,2,2]]]").i([0, 3]),
        case("adaptive_avg_pool", image, "[[[[2.25,2]]]]").i([0, 1, 2]),
        case("im2col", image, columns).i([2, 2]),
        case("col2im", columns, "[[[[1,-4,9],[4,12,-5]]]]").i([1, 1, 0, 0, 2, 3]),
        case("ismax", "[[1,-2,9],[4,6,-5]]", "[[0,0,1],[1,1,0]]").i([0]),
        case("upsampling2d", "[[[[1,2]]]]", "[[[[1,1,1,2,2,2],[1,1,1,2,2,2]]]]").i([2, 3, 1]),
        case("upsampling2d", "[[[[1,2],[3,4]]]]", "[[[[1,2],[1,2],[3,4],[3,4]]]]").i([1, 2]),
        case("upsampling3d", "[[[[[1,2]]]]]", "[[[[[1,1,1,2,2,2]],[[1,1,1,2,2,2]]]]]")
            .i([2, 1, 3, 1]),
        case("upsampling3d", "[[[[[1,2]],[[3,4]]]]]", "[[[[[1,2]],[[1,2]],[[3,4]],[[3,4]]]]]")
            .i([1, 2, 1]),
    ]
}

#[test]
fn padding_never_wins_and_nan_always_does() {
    let padded = ints([1, 2, 1, 1, 0, 1]);
    check(
        "maxpool2d",
        &["[[[[-Infinity,-2,NaN,-1]]]]"],
        &padded,
        &["[[[[-Infinity,-2,NaN,NaN,-1]]]]"],
    );
    check(
        "maxpool2d_bp",
        &["[[[[-Infinity,NaN,NaN]]]]", "[[[[1,2,4,8]]]]"],
        &padded,
        &["[[[[1,6,8]]]]"],
    );
    check(
        "dilation2d",
        &["[[[[-5],[NaN],[-1],[-3]]]]", "[[[0],[1]]]"],
        &ints([1]),
        &["[[[[NaN],[NaN],[-1],[-3]]]]"],
    );
}

#[test]
fn integer_maxima_are_exact() {
    let pairs = ints([1, 2]);
    let x = "i64:[[[[9007199254740992,9007199254740993,-1]]]]";
    check("maxpool2d", &[x], &pairs, &["i64:[[[[9007199254740993,9007199254740993]]]]"]);
    check("maxpool2d_bp", &[x, "[[[[1,2]]]]"], &pairs, &["[[[[0,3,0]]]]"]);
    check(
        "maxpool2d",
        &["u64:[[[[18446744073709551615,1,2]]]]"],
        &pairs,
        &["u64:[[[[18446744073709551615,2]]]]"],
    );
}

#[test]
fn a_place_may_have_only_padding() {
    let padded = ints([1, 1, 1, 1, 0, 1]);
    check("maxpool2d", &["i8:[[[[5]]]]"], &padded, &["i8:[[[[-128,5,-128]]]]"]);
    check("maxpool2d", &["i32:[[[[5]]]]"], &padded, &["i32:[[[[-2147483648,5,-2147483648]]]]"]);
    check("avgpool2d", &["[[[[5]]]]"], &padded, &["[[[[NaN,5,NaN]]]]"]);
    check("avgpool2d_bp", &["[[[[5]]]]", "[[[[1,2,4]]]]"], &padded, &["[[[[2]]]]"]);
    check("pnormpool2d", &["[[[[-5]]]]"], &padded, &["[[[[0,5,0]]]]"]);
    check(
        "max_pool_with_argmax",
        &["[[[[5]]]]"],
        &padded,
        &["[[[[-Infinity,5,-Infinity]]]]", "i64:[[[[-1,0,-1]]]]"],
    );
}

#[test]
fn an_absurd_window_costs_only_its_taps_in_the_image() {
    let (x, half) = ("[[[[1,2],[6,3]]]]", 1 << 50);
    let huge = ints([2 * half + 1, 2 * half + 1, 1, 1, half, half]);
    check("maxpool2d", &[x], &huge, &["[[[[6,6],[6,6]]]]"]);
    check("avgpool2d", &[x], &huge, &["[[[[3,3],[3,3]]]]"]);
    check("maxpool2d_bp", &[x, x], &huge, &["[[[[0,0],[12,0]]]]"]);
    check("maxpool2d", &[x], &ints([3, 3, 1, 1, half, half, half, half]), &[x]);
}

#[test]
fn an_empty_image_has_only_padding() {
    let x = Array::zeros(DType::F32, [1, 1, 1 << 40, 0]).unwrap();
    let args = ints([1 << 40, 2, 1, 1, 0, 1]);
    for (op, value) in [("maxpool2d", f32::NEG_INFINITY), ("pnormpool2d", 0.0)] {
        let z = nd4rs::op(op).unwrap().run(LaunchContext::global(), &[x.view()], &args).unwrap();
        assert_eq!(z[0].as_slice::<f32>().unwrap(), [value]);
    }
}

#[test]
fn sums_and_powers_do_not_overflow() {
    check(
        "avgpool2d",
        &["f16:[[[[60000,60000,60000]]]]"],
        &ints([1, 2]),
        &["f16:[[[[60000,60000]]]]"],
    );
    check(
        "pnormpool2d",
        &["[[[[-1e30,0,1e-30,Infinity]]]]"],
        &ints([1, 2]),
        &["[[[[1e30,1e-30,Infinity]]]]"],
    );
    check(
        "pnormpool2d_bp",
        &["[[[[0,0,-1e30]]]]", "[[[[1,2]]]]"],
        &ints([1, 2]),
        &["[[[[0,0,-2]]]]"],
    );
}

#[test]
fn an_argmax_counts_through_its_image() {
    let (x, op) = (["[[[[1,4],[3,2]],[[7,7],[5,6]]]]"], "max_pool_with_argmax");
    check(op, &x, &ints([2, 2]).d([DType::I32]), &["[[[[4]],[[7]]]]", "i32:[[[[1]],[[4]]]]"]);
    check(
        op,
        &x,
        &ints([1, 2]).named("data_layout", "channels_last"),
        &["[[[[3,4]],[[7,7]]]]", "i64:[[[[2,1]],[[4,5]]]]"],
    );
    refuse(op, &x, &ints([2, 2]).d([DType::F32]), "dtype must be i32 or i64");
}

#[test]
fn columns_are_padded_and_summed_back() {
    let (window, columns) = (ints([1, 2, 1, 2, 0, 1]), "[[[[[[9,2]],[[1,3]]]]]]");
    check("im2col", &["[[[[1,2,3]]]]"], &window.clone().t([9.0]), &[columns]);
    check("im2col_bp", &["[[[[0,0,0]]]]", columns], &window, &["[[[[1,2,3]]]]"]);
    check("col2im", &[columns], &ints([1, 1, 0, 0, 1, 3]), &["[[[[9,3,3]]]]"]);
}

#[test]
fn the_gradient_of_upsampling_takes_either_form_of_arguments() {
    let x_g = ["[[[[0,0]]]]", "[[[[1,2,4,8]]]]"];
    for args in [ints([1]), ints([1, 2, 1]), Args::new().named("channels_first", true)] {
        check("upsampling2d_bp", &x_g, &args, &["[[[[3,12]]]]"]);
    }
    refuse("upsampling2d_bp", &x_g, &ints([0]), "g must have");
    refuse("upsampling2d_bp", &x_g, &ints([1, 3, 1]), "g must have");
}

#[test]
fn only_the_first_maximum_is_marked() {
    check("ismax", &["[[1,3,3],[9,NaN,NaN]]"], &ints([-1]), &["[[0,1,0],[0,1,0]]"]);
    check("ismax", &["i64:[9007199254740992,9007199254740993]"], &Args::new(), &["i64:[0,1]"]);
}

#[test]
fn bad_windows_are_refused() {
    let x = "[[[[1,2],[3,4]]]]";
    refuse("maxpool2d", &[x], &ints([3, 1]), "does not fit the height");
    refuse("avgpool2d", &[x], &ints([1, 1, 0, 1]), "stride must be at least 1");
    refuse("avgpool2d_bp", &[x, x], &ints([2, 2]), "g must have");
    refuse("pnormpool2d", &[x], &ints([1, 1]).named("p", 0), "p must be at least 1");
    refuse("dilation2d", &[x, "[[[1]]]"], &Args::new(), "the 2 channels of x");
    refuse("upsampling2d", &[x], &ints([0, 1]), "factor must be at least 1");
    refuse("col2im", &["[[[[[[1,2]]]]]]"], &ints([1, 1, i64::MAX, 0, 1, 1]), "too large");
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    input: usize,
    kernel: usize,
    stride: usize,
    padding: usize,
    dilation: usize,
}

impl Axis {
    fn up_to(longest: usize) -> impl Strategy<Value = Axis> {
        (1..=longest, 1..5_usize, 1..4_usize, 0..3_usize, 1..3_usize).prop_map(
            |(input, kernel, stride, padding, dilation)| {
                let kernel = kernel.min((input + 2 * padding - 1) / dilation + 1);
                Axis { input, kernel, stride, padding, dilation }
            },
        )
    }

    /// The positions in the image under each place.
    fn places(self) -> Vec<Vec<usize>> {
        let starts = (0..self.input + 2 * self.padding - (self.kernel - 1) * self.dilation)
            .step_by(self.stride);
        let position = |start, tap| {
            usize::checked_sub(start + tap * self.dilation, self.padding)
                .filter(|&at| at < self.input)
        };
        starts
            .map(|start| (0..self.kernel).filter_map(|tap| position(start, tap)).collect())
            .collect()
    }
}

/// The offsets in `x` under each output, in order, with `channels` values at each point.
fn taps_of_outputs(volumes: usize, axes: [Axis; 3], channels: usize) -> Vec<Vec<usize>> {
    let channel_axis = Axis { input: channels, kernel: 1, stride: 1, padding: 0, dilation: 1 };
    axes.into_iter().chain([channel_axis]).fold(
        (0..volumes).map(|volume| vec![volume]).collect(),
        |outer, axis| {
            let extend = |outer: &[usize], inner: &[usize]| {
                outer
                    .iter()
                    .flat_map(|at| inner.iter().map(move |position| at * axis.input + position))
                    .collect()
            };
            let places = axis.places();
            outer.iter().flat_map(|outer| places.iter().map(|inner| extend(outer, inner))).collect()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(128))]

    #[test]
    fn pooling_matches_a_plain_walk(
        axes in [Axis::up_to(3).boxed(), Axis::up_to(6).boxed(), prop_oneof![Axis::up_to(2), Axis::up_to(80)].boxed()],
        channels in prop_oneof![1..4_usize, 15..19_usize],
        channels_last: bool,
        seed in 0..1000_usize,
    ) {
        let lengths = axes.map(|axis| axis.input);
        let (shape, taps) = if channels_last {
            ([&[2][..], &lengths, &[channels]].concat(), taps_of_outputs(2, axes, channels))
        } else {
            ([&[2, channels][..], &lengths].concat(), taps_of_outputs(2 * channels, axes, 1))
        };
        let value = |at: usize| match (at + seed).pow(2) % 251 { 0 => f32::NAN, small => (small % 23) as f32 - 20.0 };
        let values: Vec<_> = (0..shape.iter().product()).map(value).collect();
        let beats = |at: usize, best: usize| !values[best].is_nan() && (values[at].is_nan() || values[at] > values[best]);
        let first_largest = |taps: &Vec<usize>| taps.iter().copied().reduce(|best, at| if beats(at, best) { at } else { best });
        let maxima: Vec<_> = taps.iter().map(|taps| first_largest(taps).map_or(f32::NEG_INFINITY, value)).collect();
        let means: Vec<_> = taps.iter().map(|taps| taps.iter().fold(0.0, |sum, &at| sum + values[at]) / taps.len() as f32).collect();
        // Each share of these is whole, so that its sums are exact in any order.
        let g: Vec<_> = taps.iter().zip(0..).map(|(taps, at)| (taps.len() * (at % 5 + 1)) as f32).collect();
        let (mut wins, mut shares) = (vec![0.0; values.len()], vec![0.0; values.len()]);
        for (taps, g) in taps.iter().zip(&g) {
            first_largest(taps).into_iter().for_each(|at| wins[at] += g);
            taps.iter().for_each(|&at| shares[at] += g / taps.len() as f32);
        }

        let sizes = [axes.map(|a| a.kernel), axes.map(|a| a.stride), axes.map(|a| a.padding), axes.map(|a| a.dilation)];
        let args = Args::new().i(sizes.concat().into_iter().map(|size| size as i64).chain([0, 0, channels_last.into()]));
        let x = Array::from_vec(values.clone(), &shape).unwrap();
        let same = |found: &Array, expected: &[f32]| {
            let bits = |value: &f32| (!value.is_nan()).then_some(value.to_bits());
            cast(found, DType::F32).as_slice::<f32>().unwrap().iter().map(bits).eq(expected.iter().map(bits))
        };
        for level in SimdLevel::available() {
            let launch = LaunchContext::default().with_simd(level);
            let run = |op, inputs: &[_]| nd4rs::op(op).unwrap().run(&launch, inputs, &args).unwrap().remove(0);
            let z = run("maxpool3dnew", &[x.view()]);
            prop_assert!(same(&z, &maxima));
            prop_assert!(same(&run("avgpool3dnew", &[x.view()]), &means));
            let g = Array::from_vec(g.clone(), z.shape()).unwrap();
            for [of_x, of_g] in [[DType::F32; 2], [DType::F64; 2], [DType::BF16, DType::F32]] {
                let (x, g) = (cast(&x, of_x), cast(&g, of_g));
                let run = |op| nd4rs::op(op).unwrap().run(&launch, &[x.view(), g.view()], &args).unwrap().remove(0);
                prop_assert!(same(&run("maxpool3dnew_bp"), &wins));
                prop_assert!(same(&run("avgpool3dnew_bp"), &shares));
            }
        }
    }
}

fn cast(x: &Array, dtype: DType) -> Array {
    ops::cast(x, dtype).run().unwrap()
}

/// One image is cut into as many parts as there are threads, here within its rows and its windows.
#[test]
fn threads_that_share_an_image_give_the_same_gradient() {
    for (shape, layout) in [([1, 101, 103, 18], 1), ([1, 1, 431, 438], 0)] {
        let x = ops::random_normal(1, &shape).run().unwrap();
        let args = ints([3, 3, 2, 2, 1, 1, 1, 1, 0, 0, layout]);
        let run = |op, threads, inputs: &[View]| {
            let launch = LaunchContext::default().with_threads(threads);
            nd4rs::op(op).unwrap().run(&launch, inputs, &args).unwrap().remove(0)
        };
        let g = run("avgpool2d", 1, &[x.view()]);
        for op in ["maxpool2d_bp", "avgpool2d_bp"] {
            let [one, two, three] =
                [1, 2, 3].map(|threads| run(op, threads, &[x.view(), g.view()]));
            assert!(one == two && one == three, "{op} of {shape:?}");
        }
    }
}

/// A copy of `x` in `f32` would take more than the limit. Both shapes end in a part that overlaps.
#[test]
fn large_operands_are_pooled_in_parts() {
    let ops = ["maxpool2d", "avgpool2d", "pnormpool2d"];
    let free = LaunchContext::default().with_threads(1);
    let frugal = LaunchContext::default().with_threads(2).with_memory_limit(10 << 20);
    for (shape, layout) in [([67, 3, 120, 120], 0), ([1, 210, 210, 67], 1)] {
        // Small whole numbers, which `f16` holds exactly.
        let values = (0..shape.iter().product()).map(|at: usize| (at * 7919 % 251 % 31) as f32);
        let x = Array::from_vec(values.collect(), shape).unwrap();
        let half = cast(&x, DType::F16);
        let mirror = x.view().step_by(2, -1).unwrap().to_array().unwrap();
        let strided = mirror.view().step_by(2, -1).unwrap();
        let args = ints([2, 2, 2, 2, 0, 0, 1, 1, 0, 1, layout]);
        let run = |op: &str, inputs: &[View]| {
            nd4rs::op(op).unwrap().run(&free, inputs, &args).unwrap().remove(0)
        };
        // Each channel of each image on its own is too small to be cut.
        let channel_axis = if layout == 1 { 3 } else { 1 };
        let compare = |op: &str, inputs: &[View], found: &Array| {
            for (image, channel) in
                [(0, 0), (shape[0] / 2, 1), (shape[0] - 1, shape[channel_axis] - 1)]
            {
                let plane = |array: &View| {
                    let image = array.slice(0, image..image + 1).unwrap();
                    image.slice(channel_axis, channel..channel + 1).unwrap().to_array().unwrap()
                };
                let planes: Vec<_> = inputs.iter().map(plane).collect();
                let alone = run(op, &planes.iter().map(Array::view).collect::<Vec<_>>());
                assert!(alone == plane(&found.view()), "{op} of {shape:?}");
            }
        };
        let g = run("maxpool2d", &[x.view()]);
        let half_g = cast(&g, DType::F16);
        for (op, count) in ops.iter().flat_map(|op| [(op.to_string(), 1), (format!("{op}_bp"), 2)])
        {
            let expected = run(&op, &[x.view(), g.view()][..count]);
            compare(&op, &[x.view(), g.view()][..count], &expected);
            for inputs in [[half.view(), half_g.view()], [strided.clone(), g.view()]] {
                let mut z = Array::zeros(inputs[0].dtype(), expected.shape()).unwrap();
                let (name, op, inputs) = (&op, nd4rs::op(&op).unwrap(), &inputs[..count]);
                let tight = frugal.clone().with_memory_limit(64 << 10);
                assert!(op.run_into(&tight, inputs, &args, &mut [z.view_mut()]).is_err());
                assert!(z.view().as_bytes().unwrap().iter().all(|&byte| byte == 0));
                op.run_into(&frugal, inputs, &args, &mut [z.view_mut()]).unwrap();
                assert!(z == cast(&expected, z.dtype()), "{name} of {} {shape:?}", z.dtype());
            }
        }
    }
}

#[test]
fn a_part_knows_its_channels() {
    let (side, channels) = (600, 3);
    let x = Array::zeros(DType::F32, [1, side, side, channels]).unwrap();
    let run = |op, inputs: &[View], args: Args| {
        nd4rs::op(op).unwrap().run(LaunchContext::global(), inputs, &args).unwrap().pop().unwrap()
    };
    let args = ints([1, 1]).named("data_layout", "channels_last");
    let indices = run("max_pool_with_argmax", &[x.view()], args);
    assert!(indices.as_slice::<i64>().unwrap().iter().copied().eq(0..x.len() as i64));
    let weights = [1_f32, 2.0, 3.0];
    let z =
        run("dilation2d", &[x.view(), View::from_slice(&weights, [1, 1, 3]).unwrap()], Args::new());
    assert!(z.as_slice::<f32>().unwrap().chunks(channels).all(|point| point == weights));
}

proptest! {
    #[test]
    fn adaptive_windows_follow_their_definition(
        [height, width, rows, columns] in [1..20_usize, 1..70, 1..9, 1..24], channels in 1..20_usize, is_last: bool,
    ) {
        let x = Array4::from_shape_fn([2, channels, height, width], |(item, channel, row, column)| {
            ((item * 5 + channel * 3 + row * 17 + column * 29) % 101) as f64
        });
        let reach = |at: usize, len: usize, count: usize| at * len / count..((at + 1) * len).div_ceil(count);
        let windows = Array4::from_shape_fn([2, channels, rows, columns], |(item, channel, row, column)| {
            x.slice(s![item, channel, reach(row, height, rows), reach(column, width, columns)])
        });
        let order = if is_last { [0, 2, 3, 1] } else { [0, 1, 2, 3] };
        let (input, args) = (x.view().permuted_axes(order), ints([is_last.into(), rows as i64, columns as i64]));
        for (op, expected) in [
            ("adaptive_avg_pool", windows.map(|window| window.mean().unwrap())),
            ("adaptive_max_pool", windows.map(|window| window.fold(0.0, |most: f64, &x| most.max(x)))),
        ] {
            let z = nd4rs::op(op).unwrap().run(LaunchContext::global(), &[input.into()], &args).unwrap();
            prop_assert_eq!(to_f64(&z[0].view()), expected.permuted_axes(order).into_dyn());
        }
    }
}

#[test]
fn an_adaptive_size_must_fit_the_images() {
    refuse("adaptive_avg_pool", &["[[[1,2]]]"], &ints([0, 0]), "size must be at least 1");
    refuse(
        "adaptive_avg_pool",
        &["[[[1,2]]]"],
        &ints([0, 1, 1]),
        "x must be [batch, channels, height, width]",
    );
    refuse(
        "adaptive_max_pool",
        &["[[[1,2]]]"],
        &ints([0, 1, 1, 1, 1]),
        "size must have 1 to 3 lengths",
    );
    refuse("adaptive_max_pool", &["[[[]]]"], &ints([0, 1]), "it is empty");
}
