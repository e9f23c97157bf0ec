//! Convolutions and their gradients against a loop over every product.

use nd4rs::ndarray::{Array4, ArrayD, Dimension, IxDyn, indices};
use nd4rs::{Args, Array, DType, Element, LaunchContext, Spec, TypeSet, View, match_dtype};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{Draw, config, draw, dtype, launch, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

#[derive(Clone, Copy, Debug)]
struct Axis {
    input: usize,
    kernel: usize,
    stride: usize,
    padding: usize,
    dilation: usize,
}

#[derive(Clone, Debug)]
struct Layer {
    /// The batch, the input channels and the filters.
    sizes: [usize; 3],
    axes: Vec<Axis>,
    is_depthwise: bool,
    /// The padding mode, the data layout and the weight layout.
    modes: [usize; 3],
}

impl Layer {
    /// The output's length and the padding before the image.
    fn geometry(&self, axis: &Axis) -> (usize, isize) {
        let span = (axis.kernel - 1) * axis.dilation + 1;
        let covering = axis.input.div_ceil(axis.stride);
        let reach = (covering as isize - 1) * axis.stride as isize + span as isize;
        match self.modes[0] {
            0 => ((axis.input + 2 * axis.padding - span) / axis.stride + 1, axis.padding as isize),
            1 => (covering, (reach - axis.input as isize).max(0) / 2),
            _ => (covering, span as isize - 1),
        }
    }

    fn args(&self) -> Args {
        let lists =
            self.axes.iter().map(|axis| [axis.kernel, axis.stride, axis.padding, axis.dilation]);
        let sizes = (0..4).flat_map(|list| lists.clone().map(move |sizes| sizes[list]));
        Args::new().i(sizes.chain(self.modes).map(|value| value as i64))
    }

    fn image_index(&self, item: usize, channel: usize, place: &[usize]) -> IxDyn {
        IxDyn(&match self.modes[1] {
            0 => [&[item, channel], place].concat(),
            _ => [&[item], place, &[channel]].concat(),
        })
    }

    fn weight_index(&self, filter: usize, input: usize, tap: &[usize]) -> IxDyn {
        IxDyn(&match self.modes[2] {
            0 => [tap, &[input, filter]].concat(),
            1 => [&[filter, input], tap].concat(),
            _ => [&[filter], tap, &[input]].concat(),
        })
    }

    fn per_axis(&self, length: impl Fn(&Axis) -> usize) -> Vec<usize> {
        self.axes.iter().map(length).collect()
    }

    /// Those of `x`, `w`, the bias and the result.
    fn shapes(&self) -> [IxDyn; 4] {
        let [batch, inputs, filters] = self.sizes;
        let outputs = if self.is_depthwise { inputs * filters } else { filters };
        [
            self.image_index(batch, inputs, &self.per_axis(|axis| axis.input)),
            self.weight_index(filters, inputs, &self.per_axis(|axis| axis.kernel)),
            IxDyn(&[outputs]),
            self.image_index(batch, outputs, &self.per_axis(|axis| self.geometry(axis).0)),
        ]
    }

    /// The result and the three gradients.
    fn reference(&self, [x, w, bias, g]: &[ArrayD<f64>; 4]) -> [ArrayD<f64>; 4] {
        let [mut z, mut dx, mut dw, mut dbias] =
            [g, x, w, bias].map(|array| ArrayD::zeros(array.shape()));
        let [batch, inputs, filters] = self.sizes;
        // Each array's offset is a sum over its axes, which keeps the inner loop plain.
        let offset = |array: &ArrayD<f64>, index: IxDyn| -> usize {
            index
                .slice()
                .iter()
                .zip(array.strides())
                .map(|(&at, &stride)| at * stride as usize)
                .sum()
        };
        let origin = vec![0; self.axes.len()];
        let [x_step, z_step] = [x, g].map(|array| offset(array, self.image_index(0, 1, &origin)));
        let w_steps = [(1, 0), (0, 1)]
            .map(|(filter, input)| offset(w, self.weight_index(filter, input, &origin)));
        let [xs, ws, gs] = [x, w, g].map(|array| array.as_slice().unwrap());
        let [zs, dxs, dws] = [&mut z, &mut dx, &mut dw].map(|array| array.as_slice_mut().unwrap());
        let places = indices(self.per_axis(|axis| self.geometry(axis).0));
        for (item, place) in
            (0..batch).flat_map(|item| places.clone().into_iter().map(move |place| (item, place)))
        {
            let pixel = offset(g, self.image_index(item, 0, place.slice()));
            for channel in 0..bias.len() {
                zs[pixel + channel * z_step] += bias[channel];
                dbias[channel] += gs[pixel + channel * z_step];
            }
            for tap in indices(self.per_axis(|axis| axis.kernel)) {
                let seen = self.axes.iter().enumerate().map(|(at, axis)| {
                    let padded = place[at] * axis.stride + tap[at] * axis.dilation;
                    padded.checked_add_signed(-self.geometry(axis).1).filter(|&at| at < axis.input)
                });
                let Some(seen) = seen.collect::<Option<Vec<_>>>() else { continue };
                let (seen, tap) = (
                    offset(x, self.image_index(item, 0, &seen)),
                    offset(w, self.weight_index(0, 0, tap.slice())),
                );
                for input in 0..inputs {
                    for filter in 0..filters {
                        let channel =
                            if self.is_depthwise { input * filters + filter } else { filter };
                        let (from, to) = (seen + input * x_step, pixel + channel * z_step);
                        let weight = tap + filter * w_steps[0] + input * w_steps[1];
                        zs[to] += xs[from] * ws[weight];
                        dxs[from] += gs[to] * ws[weight];
                        dws[weight] += gs[to] * xs[from];
                    }
                }
            }
        }
        [z, dx, dw, dbias]
    }

    /// Small whole numbers make every sum exact, so the results must be the reference's, rounded.
    fn check(&self, dtype: DType, launch: &LaunchContext, draw: &mut Draw) {
        let operands = self.shapes().map(|shape| {
            draw.filled(dtype, shape.slice(), |random| random.random_range(-4..=4).into())
        });
        let views = operands.each_ref().map(|operand| operand.view());
        let expected = self.reference(&views.each_ref().map(to_f64));
        let name = if self.is_depthwise {
            "depthwise_conv2d"
        } else {
            ["conv1d", "conv2d", "conv3dnew"][self.axes.len() - 1]
        };
        let calls = [
            (name.to_owned(), &views[..3], &expected[..1]),
            (format!("{name}_bp"), &views, &expected[1..]),
        ];
        for (name, inputs, expected) in calls {
            let mut outputs: Vec<_> =
                expected.iter().map(|z| draw.operand(dtype, z.shape())).collect();
            let mut views: Vec<_> = outputs.iter_mut().map(|z| z.view_mut()).collect();
            nd4rs::op(&name).unwrap().run_into(launch, inputs, &self.args(), &mut views).unwrap();
            for (index, (found, expected)) in outputs.iter().zip(expected).enumerate() {
                let rounded = match_dtype!(dtype, T => expected.mapv(|value| value.cast::<T>().cast::<f64>()));
                assert!(to_f64(&found.view()) == rounded, "output {index} of {name}");
                assert!(found.has_clean_gaps().unwrap());
            }
        }
    }
}

/// An axis whose window fits, with at most `longest` more positions.
fn axis(longest: usize) -> impl Strategy<Value = Axis> {
    let any = (0..longest, 1..5_usize, 1..4_usize, 0..3_usize, 1..4_usize).prop_map(
        |(more, kernel, stride, padding, dilation)| {
            let input = ((kernel - 1) * dilation + 1).saturating_sub(2 * padding) + more;
            Axis { input, kernel, stride, padding, dilation }
        },
    );
    let idle = (1..longest).prop_map(|input| Axis {
        input,
        kernel: 1,
        stride: 1,
        padding: 0,
        dilation: 1,
    });
    prop_oneof![3 => any, 1 => idle]
}

fn modes() -> impl Strategy<Value = [usize; 3]> {
    [0..3_usize, 0..2, 0..3]
}

fn layer() -> impl Strategy<Value = Layer> {
    let axes = |count, longest| prop::collection::vec(axis(longest), count..=count);
    let sizes = |inputs, filters| [1..3_usize, 1..inputs, 1..filters];
    let full = prop_oneof![
        ([0..3_usize, 0..3, 0..3], axes(2, 4)),
        (sizes(5, 20), axes(1, 700)),
        (sizes(5, 20), axes(2, 30)),
        (sizes(4, 10), axes(3, 6)),
        (sizes(300, 40), axes(2, 4)),
        (sizes(4, 600), axes(2, 4)),
        ([1..9_usize, 8..9, 16..25], axes(2, 40)),
    ];
    let depthwise = prop_oneof![
        ([0..3_usize, 0..3, 0..3], axes(2, 4)),
        (sizes(20, 3), axes(2, 30)),
        (sizes(150, 3), axes(2, 6)),
        ([1..2_usize, 16..17, 1..3], axes(2, 90)),
    ];
    let kinds = prop_oneof![2 => (full, Just(false)), 1 => (depthwise, Just(true))];
    (kinds, modes()).prop_map(|(((sizes, axes), is_depthwise), modes)| Layer {
        sizes,
        axes,
        is_depthwise,
        modes,
    })
}

fn square(input: usize, kernel: usize, padding: usize) -> Axis {
    Axis { input, kernel, stride: 1, padding, dilation: 1 }
}

pub(crate) fn cases() -> Vec<Case> {
    // Weights that are powers of ten give each product a digit of its own.
    let square = "[[[[1]],[[10]]],[[[100]],[[1000]]]]";
    let cube = "[[[[[1]],[[10]]]],[[[[100]],[[1000]]]]]";
    // Two channels of two pixels, and kernels of two taps along the width.
    let (x, spread) = ("[[[[1,2]],[[3,4]]]]", "[[[[1,10]],[[100,1000]]]]");
    let depthwise = format!("{x} [[[[1,2],[3,4]],[[10,20],[30,40]]]]");
    let of_shape = format!("i32:[1,1,1,3] {spread} {x}");
    let spread_out = |z| case("deconv1d", "[[[1,2]]] [[[1]],[[10]],[[100]]]", z).i([3, 2]);
    vec![
        case("conv1d", "[[[1,2,3]]] [[[1]],[[10]]] [0.5]", "[[[21.5,32.5]]]"),
        case("conv2d", &format!("[[[[1,2,3],[4,5,6]]]] {square}"), "[[[[5421,6532]]]]"),
        case("conv3dnew", &format!("[[[[[1,2]],[[3,4]]]]] {cube}"), "[[[[[4321]]]]]"),
        case(
            "pointwise_conv2d",
            &format!("{x} [[[[1,2],[10,20]]]] [0.5,0]"),
            "[[[[31.5,42.5]],[[62,84]]]]",
        ),
        case("depthwise_conv2d", &depthwise, "[[[[21]],[[42]],[[129]],[[172]]]]"),
        case("sconv2d", &format!("{depthwise} [[[[1],[-1],[2],[0.5]]]] [0.5]"), "[[[[323.5]]]]"),
        case("deconv2d", &format!("{x} {spread} [0.5]"), "[[[[31.5,3142.5,4200.5]]]]"),
        case("deconv2d", &format!("[[[[1],[2]]]] {square}"), "[[[[1,10],[102,1020],[200,2000]]]]"),
        case("conv1d", "[[[1,2],[3,4]]] [[[1,100]],[[10,1000]]]", "[[[21,2],[4300,400]]]")
            .named("groups", 2)
            .named("padding_after", 1),
        case("conv1d", "[[[1,2,3]]] [[[1]],[[10]]]", "[[[10,21,32]]]")
            .named("padding_mode", "same_lower"),
        spread_out("[[[1,10,102,20,200]]]"),
        spread_out("[[[10,102,20,200,0]]]")
            .i([1])
            .named("padding_after", 0)
            .named("output_padding", 1),
        spread_out("[[[10,102,20,200]]]").named("output_shape", 4),
        spread_out("[[[1,10,102,20]]]").named("output_shape", 4).named("padding_mode", "same"),
        spread_out("[[[1,10,102,20,200,0]]]").named("output_shape", 6),
        case(
            "deconv1d",
            "[[[1],[2]]] [[[1,100],[10,1000]]] [0,0,0,0.5]",
            "[[[1],[10],[200],[2000.5]]]",
        )
        .named("groups", 2),
        case("deconv2d_tf", &of_shape, "[[[[31,3142,4200]]]]"),
        case("conv2d_input_bp", &of_shape, "[[[[31,3142,4200]]]]"),
        case(
            "deconv3d",
            &format!("[[[[[1]],[[2]]]]] {cube}"),
            "[[[[[1,10]],[[102,1020]],[[200,2000]]]]]",
        ),
        case(
            "deconv3d",
            "[[[[[1]]],[[[2]]]]] [[[[[1,10],[2,20]]],[[[3,30],[4,40]]]]] [0.5,0]",
            "[[[[[21.5],[63.5]]],[[[42],[84]]]]]",
        ),
    ]
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn any_layer_and_its_gradients(
        layer in layer(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        layer.check(dtype, &launch, &mut draw);
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn kernels_of_three_by_three_with_many_channels(
        sizes in [1..3_usize, 28..80, 28..50], lengths in [7..20_usize, 7..20], padding in 0..4_usize,
        modes in modes(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        let axes = lengths.map(|input| square(input, 3, padding)).to_vec();
        Layer { sizes, axes, is_depthwise: false, modes }.check(dtype, &launch, &mut draw);
    }

    #[test]
    fn the_number_of_threads_changes_no_bit(
        sizes in [1..9_usize, 1..40, 1..40], axes in prop::collection::vec(axis(40), 2..=2),
        is_depthwise: bool, modes in modes(), mut draw in draw(),
    ) {
        let sizes = [sizes[0], sizes[1], if is_depthwise { 1 } else { sizes[2] }];
        let layer = Layer { sizes, axes, is_depthwise, modes };
        let operands = layer.shapes().map(|shape| {
            draw.filled(DType::F32, shape.slice(), |random| random.random_range(-1.0..1.0))
        });
        let views = operands.each_ref().map(|operand| operand.view());
        let name = if is_depthwise { "depthwise_conv2d" } else { "conv2d" };
        for (name, inputs) in [(name.to_owned(), &views[..3]), (format!("{name}_bp"), &views)] {
            let [one, several] = [1, 5].map(|threads| {
                let launch = LaunchContext::default().with_threads(threads);
                let outputs = nd4rs::op(&name).unwrap().run(&launch, inputs, &layer.args()).unwrap();
                outputs.iter().map(|output| to_f64(&output.view())).collect::<Vec<_>>()
            });
            prop_assert!(one == several, "{}", name);
        }
    }

    #[test]
    fn kernels_longer_than_a_block(
        is_depthwise: bool, modes in modes(), launch in launch(), mut draw in draw(),
    ) {
        let axes = vec![square(19, 17, 1), square(20, 18, 0)];
        Layer { sizes: [1, 2, 3], axes, is_depthwise, modes }.check(DType::F32, &launch, &mut draw);
    }
}

fn run(name: &str, launch: &LaunchContext, inputs: &[View], args: &Args) -> Array {
    nd4rs::op(name).unwrap().run(launch, inputs, args).unwrap().remove(0)
}

#[test]
fn an_infinity_reaches_only_the_results_that_see_it() {
    let (mut x, w) = (Array4::<f32>::ones([1, 16, 12, 12]), Array4::<f32>::ones([3, 3, 16, 48]));
    x[[0, 3, 5, 6]] = f32::INFINITY;
    let z = run("conv2d", LaunchContext::global(), &[(&x).into(), (&w).into()], &Args::new());
    for (index, &value) in to_f64(&z.view()).indexed_iter() {
        let sees_it = (3..=5).contains(&index[2]) && (4..=6).contains(&index[3]);
        assert_eq!(value, if sees_it { f64::INFINITY } else { 144.0 });
    }
}

#[test]
fn an_infinity_reaches_only_the_weights_that_see_it() {
    let (mut x, w) = (Array4::<f32>::ones([1, 16, 12, 12]), Array4::<f32>::ones([3, 3, 16, 48]));
    let g = Array4::<f32>::ones([1, 48, 10, 10]);
    x[[0, 3, 1, 6]] = f32::INFINITY;
    let inputs = [(&x).into(), (&w).into(), (&g).into()];
    let op = nd4rs::op("conv2d_bp").unwrap();
    let gradients = op.run(LaunchContext::global(), &inputs, &Args::new()).unwrap();
    for (index, &value) in to_f64(&gradients[1].view()).indexed_iter() {
        let sees_it = index[0] < 2 && index[2] == 3;
        assert_eq!(value, if sees_it { f64::INFINITY } else { 100.0 });
    }
}

#[test]
fn scratch_does_not_grow_with_the_image() {
    let launch = LaunchContext::default().with_threads(1).with_memory_limit(4 << 20);
    let (x, w) = (Array4::<f32>::ones([1, 16, 300, 300]), Array4::<f32>::ones([3, 3, 16, 16]));
    let mut z = Array4::<f32>::zeros([1, 16, 298, 298]);
    let inputs = [(&x).into(), (&w).into()];
    nd4rs::op("conv2d")
        .unwrap()
        .run_into(&launch, &inputs, &Args::new(), &mut [(&mut z).into()])
        .unwrap();
    assert_eq!(z.as_slice(), Some(&vec![144.0; z.len()][..]));
}

#[test]
fn a_transposed_convolution_spreads_each_value() {
    let (x, w) = ("[[[[1,2]]]]", "[[[[1]],[[10]]]]");
    let args = |stride: i64| Args::new().named("stride", [1, stride]);
    check("deconv2d", &[x, w], &args(1), &["[[[[1,12,20]]]]"]);
    check("deconv2d", &[x, w, "[0.5]"], &args(3), &["[[[[1.5,10.5,0.5,2.5,20.5]]]]"]);
    // The last position is beyond every window.
    check("deconv2d_tf", &["i32:[1,1,1,5]", w, x], &args(2), &["[[[[1,10,2,20,0]]]]"]);
}

#[test]
fn integer_images_give_the_type_of_the_weights() {
    check("conv1d", &["u8:[[[1,2,3]]]", "f64:[[[0.5]],[[1]]]"], &Args::new(), &["f64:[[[2.5,4]]]"]);
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    let (x, w, none) = ("[[[1,2,3]]]", "[[[1]],[[1]]]", Args::new());
    refuse("conv1d", &["[[1]]", w], &none, "x must be [batch, channels, width], but is f32[1,1]");
    refuse("conv1d", &["[[[1,2],[3,4]]]", w], &none, "x has 2 channels but w takes 1");
    refuse("conv1d", &[x, w, "[1,2]"], &none, "bias has 2 values but the result has 1");
    refuse("conv1d", &[x, w], &Args::new().i([0]), "kernel must not be 0");
    refuse("conv1d", &[x, w], &Args::new().i([3]), "the kernel must be [3]");
    refuse("conv1d", &[x, w], &Args::new().i([2, 0]), "stride must be at least 1");
    refuse(
        "conv1d",
        &[x, w],
        &Args::new().i([2, 1, 0, 3]),
        "it spans 4, and the padded length is 3",
    );
    refuse("conv1d", &[x, w], &Args::new().i([2, 1, i64::MAX]), "too large");
    refuse("conv1d_bp", &[x, w, x], &none, "g must");
    refuse(
        "conv2d_input_bp",
        &["[1,1,1,-1]", "[[[[1]]]]", "[[[[1]]]]"],
        &none,
        "must hold lengths",
    );
    refuse("sconv2d", &["[[[[1]]]]", "[[[[1,2]]]]", "[[[[1]]]]"], &none, "take the 2 channels");
}

#[test]
fn huge_empty_operands_take_no_time() {
    let x = Array::zeros(DType::F32, [0, 1, 1 << 20, 1 << 20]).unwrap();
    let w = Array::zeros(DType::F32, [1, 1, 1, 1]).unwrap();
    for name in ["conv2d", "deconv2d", "depthwise_conv2d"] {
        let z = run(name, LaunchContext::global(), &[x.view(), w.view()], &Args::new());
        assert_eq!(Spec::from(z.spec()), Spec::from(x.spec()));
    }
}
