//! Resizing against a sum over every input, sampling at points, colours, patches and boxes.

use nd4rs::ndarray::{ArrayD, Axis, IxDyn};
use nd4rs::{Args, DType, TypeSet};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::assert_near_at_scale;
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use proptest::sample::select;

pub(crate) fn cases() -> Vec<Case> {
    [resize(), channels_last(), grid_sample(), regions(), colors()].into_iter().flatten().collect()
}

fn resize() -> Vec<Case> {
    let by = |mode: &'static str, x, z| case("resize", x, z).named("mode", mode);
    let placed = |coordinates: &'static str, z| {
        by("linear", "[0,8,16,24,32]", z)
            .named("coordinate_mode", coordinates)
            .named("scales", [0.5])
    };
    // The positions are 0, 0.25, 0.5 and 0.75.
    let rounded = |rounding: &'static str, z| {
        let case = by("nearest", "[1,2]", z).named("coordinate_mode", "asymmetric");
        case.named("nearest_mode", rounding).named("scales", [4.0])
    };
    let fitted = |policy: &'static str, z| {
        by("nearest", "[[1,2,3,4],[5,6,7,8]]", z)
            .named("sizes", [2, 2])
            .named("aspect_ratio_policy", policy)
    };
    let halved =
        |z| by("linear", "[0,0,28,0]", z).named("sizes", [2]).named("antialias", true).near();
    vec![
        placed("half_pixel", "[4,20]"),
        placed("half_pixel_symmetric", "[8,24]"),
        placed("align_corners", "[0,32]"),
        placed("asymmetric", "[0,16]"),
        placed("tf_half_pixel_for_nn", "[8,24]"),
        by("linear", "[1,2,4] i32:[1]", "[1]").named("coordinate_mode", "pytorch_half_pixel"),
        placed("tf_crop_and_resize", "[-1,8]")
            .named("roi", [1.5, 0.25])
            .named("extrapolation_value", -1.0),
        rounded("round_prefer_floor", "[1,1,1,2,2,2,2,2]"),
        rounded("round_prefer_ceil", "[1,1,2,2,2,2,2,2]"),
        rounded("floor", "[1,1,1,1,2,2,2,2]"),
        rounded("ceil", "[1,2,2,2,2,2,2,2]"),
        fitted("stretch", "[[1,3],[5,7]]"),
        fitted("not_larger", "[[1,3]]"),
        fitted("not_smaller", "[[1,2,3,4],[5,6,7,8]]"),
        // The weights are 1, 3, 3 and 1.
        halved("[3.5,10.5]"),
        halved("[4,12]").named("exclude_outside", true),
        // Halfway between inputs, the weights are a/8 and 1/2 − a/8.
        by("cubic", "[0,0,32,0]", "[-3,19]").named("sizes", [2]),
        by("cubic", "[0,0,32,0]", "[-2,18]").named("sizes", [2]).named("cubic_coeff_a", -0.5),
        by("cubic", "u8:[0,0,255,0]", "u8:[0,151]").named("sizes", [2]),
        by("linear", "i32:[[0],[7]]", "i32:[[0],[2],[5],[7]]")
            .named("sizes", [4])
            .named("axes", [-2]),
        by("nearest", "i64:[9007199254740993] i32:[2]", "i64:[9007199254740993,9007199254740993]"),
        by("linear", "[1,NaN,3] i32:[5]", "[1,NaN,NaN,NaN,3]")
            .named("coordinate_mode", "align_corners"),
        by("nearest", "[0,1,2,3,4,5,6,7,8,9]", "[0,2,3,5,6,7,9]")
            .named("scales", [f64::from(0.7_f32)]),
    ]
}

fn channels_last() -> Vec<Case> {
    let (pair, spike) = ("[[[0],[12]]]", "[[[0],[0],[32],[0]]] i32:[1,2]");
    let flags =
        |op, flags: [bool; 2], z| case(op, pair, z).args(Args::new().i([1, 4]).b(flags)).near();
    let halved = |method: &'static str, kernel: fn(f64) -> f64| {
        // The outputs lie at 0.5 and 2.5.
        let [first, second] = [0.5, 2.5].map(|at: f64| {
            let weight = |input: i32| kernel((f64::from(input) - at).abs() / 2.0);
            32.0 * weight(2) / (0..4).map(weight).sum::<f64>()
        });
        let case = case("image_resize", spike, &format!("[[[{first}],[{second}]]]"));
        case.named("method", method).named("antialias", true).near()
    };
    fn sinc(x: f64) -> f64 {
        (x * std::f64::consts::PI).sin() / x
    }
    /// The family of cubics of Mitchell and Netravali.
    fn cubic(b: f64, c: f64, d: f64) -> f64 {
        let factors = match d < 1.0 {
            true => [12.0 - 9.0 * b - 6.0 * c, 12.0 * b + 6.0 * c - 18.0, 0.0, 6.0 - 2.0 * b],
            false => [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c],
        };
        factors.into_iter().fold(0.0, |sum, factor| sum * d + factor)
    }
    vec![
        flags("resize_bilinear", [false, false], "[[[0],[6],[12],[12]]]"),
        flags("resize_bilinear", [true, false], "[[[0],[4],[8],[12]]]"),
        flags("resize_bilinear", [false, true], "[[[0],[3],[9],[12]]]"),
        case("resize_nearest_neighbor", "u8:[[[1],[2],[3],[4]]] i32:[1,2]", "u8:[[[1],[3]]]"),
        case("resize_nearest_neighbor", spike, "[[[0],[0]]]").named("half_pixel_centers", true),
        flags("resize_bicubic", [false, false], "[[[0],[6],[12],[13.125]]]"),
        // Of the weights −1, 9, 9 and −1, the outer one is left out.
        case("resize_bicubic", spike, "[[[-1.882353],[16.941177]]]")
            .named("half_pixel_centers", true)
            .near(),
        case("resize_area", "i32:[[[3],[6],[12]]]", "[[[4],[10]]]").i([1, 2]).near(),
        case("resize_images", "[[[3],[6],[12]]]", "[[[4],[10]]]").i([1, 2, 3]).near(),
        case("resize_images", "u8:[[[1],[2]]] i32:[2,9]", "[[[1],[1],[2],[2]],[[1],[1],[2],[2]]]")
            .i([1])
            .named("preserve_aspect_ratio", true),
        case("image_resize", "u8:[[[1],[2],[3],[4]]] i32:[1,2]", "u8:[[[2],[4]]]").i([1]),
        halved("bilinear", |d| (1.0 - d).max(0.0)),
        halved("bicubic", |d| cubic(0.0, 0.5, d)),
        halved("mitchell_cubic", |d| cubic(1.0 / 3.0, 1.0 / 3.0, d)),
        halved("gaussian", |d| (-d * d / 0.5).exp()),
        halved("lanczos3", |d| sinc(d) * sinc(d / 3.0)),
        halved("lanczos5", |d| sinc(d) * sinc(d / 5.0)),
    ]
}

fn grid_sample() -> Vec<Case> {
    // The positions are −1.5, 0.25, 2.5 and 3.75.
    let line = |mode: &'static str, padding: &'static str, z| {
        let inputs = "[[[4,8,16,32]]] [[[-1.5],[-0.625],[0.5],[1.125]]]";
        case("grid_sample", inputs, z).named("mode", mode).named("padding_mode", padding)
    };
    let wild = |padding: &'static str, z| {
        let inputs = "[[[4,8]]] [[[NaN],[-Infinity],[Infinity],[3e38]]]";
        case("grid_sample", inputs, z).named("padding_mode", padding)
    };
    vec![
        line("linear", "zeros", "[[[0,5,24,8]]]"),
        line("linear", "border", "[[[4,5,24,32]]]"),
        line("linear", "reflection", "[[[6,5,24,32]]]"),
        line("nearest", "zeros", "[[[0,4,16,0]]]"),
        case("grid_sample", "[[[0,0,32,0]]] [[[0],[-0.5]]]", "[[[19,-3]]]").named("mode", "cubic"),
        case("grid_sample", "[[[[1,2],[4,8]]]] [[[[1,-1],[-1,0],[2,1]]]]", "[[[[2,2.5,6]]]]")
            .named("padding_mode", "reflection")
            .named("align_corners", true),
        case("grid_sample", "[[[[[1,2]],[[4,8]]]]] [[[[[0.5,0,-0.5]]]]]", "[[[[[2]]]]]"),
        case("grid_sample", "[[[NaN,NaN]]] [[[5]]]", "[[[0]]]"),
        wild("zeros", "[[[NaN,0,0,0]]]"),
        wild("border", "[[[NaN,4,8,8]]]"),
    ]
}

fn regions() -> Vec<Case> {
    let crops = "[[[[0],[8]]],[[[16],[32]]]] [[0,1,0,0.5],[0,0.25,0,2]] i32:[1,0] i32:[1,2]";
    let image = "i8:[[[[1,-1],[2,-2],[3,-3]]]]";
    let (blank, boxes) = ("[0],[0],[0],[0]", "[[[0,0,1,0.7],[-1,1,0.5,2],[1,0,0,1]]]");
    vec![
        case("crop_and_resize", crops, "[[[[32],[24]]],[[[2],[-1]]]]").t([-1.0]),
        case("crop_and_resize", crops, "[[[[32],[32]]],[[[0],[0]]]]").i([1]),
        case("extract_image_patches", image, "i8:[[[[1,-1,3,-3]]]]").i([1, 2, 1, 1, 1, 2, 0]),
        case("extract_image_patches", "[[[[1],[2],[3]]]]", "[[[[0,0,1,2,3],[1,2,3,0,0]]]]")
            .i([1, 5, 1, 2, 1, 1, 1]),
        case(
            "draw_bounding_boxes",
            &format!("[[[{blank}],[{blank}],[{blank}]]] {boxes} [[5],[7]]"),
            "[[[[5],[5],[5],[7]],[[5],[0],[5],[7]],[[5],[5],[5],[0]]]]",
        ),
        case("draw_bounding_boxes", "[[[[9,9,9]]]] [[[0,0,1,1]]]", "[[[[1,1,0]]]]"),
    ]
}

fn colors() -> Vec<Case> {
    let rgb = "[[8,5,2],[5,8,2],[2,5,8],[8,2,5],[3,3,3],[0,0,0]]";
    let hsv =
        "[[0.08333334,0.75,8],[0.25,0.75,8],[0.5833333,0.75,8],[0.9166667,0.75,8],[0,0,3],[0,0,0]]";
    let images = "[[[[1,0],[3,8]]],[[[5,0],[7,0]]]]";
    let near = |op, x, z| case(op, x, z).near();
    vec![
        near("rgb_to_hsv", rgb, hsv),
        near("hsv_to_rgb", hsv, rgb),
        case("rgb_to_hsv", "[1,NaN,0]", "[NaN,NaN,NaN]"),
        near("rgb_to_yiq", "[1,10,100]", "[17.569,-34.284058,26.104093]"),
        near("yiq_to_rgb", "[1,10,100]", "[72.642343,-66.440552,160.355647]"),
        near("rgb_to_yuv", "[[1],[10],[100]]", "[[17.569],[40.565203],[-14.535702]]").i([0]),
        near("yuv_to_rgb", "[1,10,100]", "[114.988303,-61.008608,21.320619]"),
        near("rgb_to_grs", "[1,10,100]", "[17.5689]"),
        case("rgb_to_grs", "u8:[[1,10,100]]", "u8:[[17]]"),
        near("adjust_hue", "[[8,5,2],[3,3,3]] -0.25", "[[8,2,8],[3,3,3]]"),
        near("adjust_saturation", "[8,5,2]", "[8,6.5,5]").t([0.5]),
        near("adjust_saturation", "u8:[8,5,2] 9", "[8,4,0]"),
        case("adjust_contrast", images, "[[[[-2,-2],[2,14]]],[[[6,-2],[10,-2]]]]").t([2.0]),
        case("adjust_contrast_v2", images, "[[[[0,-4],[4,12]]],[[[4,0],[8,0]]]]").t([2.0]),
    ]
}

/// Antialiased linear resizing of one axis, with a weight for every input.
fn resized(x: &ArrayD<f64>, axis: usize, len: usize) -> ArrayD<f64> {
    let ratio = x.shape()[axis] as f64 / len as f64;
    let mut shape = x.shape().to_vec();
    shape[axis] = len;
    let mut z = ArrayD::zeros(IxDyn(&shape));
    for (output, mut sum) in z.axis_iter_mut(Axis(axis)).enumerate() {
        let (centre, mut total) = ((output as f64 + 0.5) * ratio, 0.0);
        for (input, term) in x.axis_iter(Axis(axis)).enumerate() {
            let weight = (1.0 - (input as f64 + 0.5 - centre).abs() / ratio.max(1.0)).max(0.0);
            sum.scaled_add(weight, &term);
            total += weight;
        }
        sum /= total;
    }
    z
}

/// An old and a new length for each axis, on either side of the widths of vectors.
fn lengths() -> impl Strategy<Value = Vec<(usize, usize)>> {
    let len = || select(vec![1_usize, 2, 3, 7, 16, 19, 40]);
    let axis = prop_oneof![len().prop_map(|len| (len, len)), (len(), len())];
    proptest::collection::vec(axis, 1..=3)
}

fn doubled() -> impl Strategy<Value = Vec<(usize, usize)>> {
    (1..4_usize, 1..70_usize, 1..70_usize).prop_map(|(planes, height, width)| {
        vec![(planes, planes), (height, 2 * height), (width, 2 * width)]
    })
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn resizing_is_a_weighted_mean(
        lengths in lengths(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        let (shape, sizes): (Vec<_>, Vec<_>) = lengths.into_iter().unzip();
        let x = draw.operand(dtype, &shape);
        let args = Args::new().named("mode", "linear").named("antialias", true).named("exclude_outside", true);
        let z = nd4rs::op("resize")?.run(&launch, &[x.view()], &args.named("sizes", &sizes[..]))?;

        let along_all = |x| sizes.iter().enumerate().fold(x, |x, (axis, &len)| resized(&x, axis, len));
        let x = to_f64(&x.view());
        let scale = ArrayD::from_elem(&sizes[..], x.fold(0.0, |most, x| x.abs().max(most)));
        assert_near_at_scale(&z[0].view(), &along_all(x), &scale);
    }

    #[test]
    fn the_nearest_mode_copies(
        lengths in prop_oneof![lengths(), doubled()], dtype in dtype(TypeSet::ANY),
        launch in launch(), mut draw in draw(),
    ) {
        let (shape, sizes): (Vec<_>, Vec<_>) = lengths.into_iter().unzip();
        let x = draw.operand(dtype, &shape);
        let args = Args::new().named("coordinate_mode", "asymmetric").named("nearest_mode", "floor");
        let z = nd4rs::op("resize")?.run(&launch, &[x.view()], &args.named("sizes", &sizes[..]))?;

        let expected = sizes.iter().enumerate().fold(to_f64(&x.view()), |x, (axis, &len)| {
            x.select(Axis(axis), &Vec::from_iter((0..len).map(|at| at * shape[axis] / len)))
        });
        prop_assert_eq!(to_f64(&z[0].view()), expected);
    }

    #[test]
    fn a_grid_of_pixel_centres_copies(
        channels in 1..40_usize, height in 1..20_usize, width in 1..20_usize,
        mode in 0..3_i64, padding in 0..3_i64, launch in launch(), mut draw in draw(),
    ) {
        let x = draw.operand(DType::F64, &[2, channels, height, width]);
        // It takes the columns as rows.
        let grid = ArrayD::from_shape_fn(IxDyn(&[2, width, height, 2]), |at| {
            (2 * at[1 + at[3]] + 1) as f64 / [width, height][at[3]] as f64 - 1.0
        });
        let args = Args::new().i([mode, padding]);
        let z = nd4rs::op("grid_sample")?.run(&launch, &[x.view(), (&grid).into()], &args)?;

        let expected = to_f64(&x.view().permute([0, 1, 3, 2])?);
        prop_assert!((to_f64(&z[0].view()) - expected).iter().all(|error| error.abs() < 1e-12));
    }
}

#[test]
fn an_empty_batch_is_resized() {
    let x = nd4rs::Array::zeros(DType::F32, [0, 3]).unwrap();
    let args = Args::new().named("sizes", [0, 5]);
    let z = nd4rs::op("resize").unwrap().run(nd4rs::LaunchContext::global(), &[x.view()], &args);
    assert_eq!(z.unwrap()[0].shape(), [0, 5]);
}

#[test]
fn a_point_with_nan_has_no_share_in_the_gradient_for_x() {
    let inputs = ["[[[4,8]]]", "[[[NaN],[0]]]", "[[[1,2]]]"];
    check("grid_sample_bp", &inputs, &Args::new(), &["[[[1,1]]]", "[[[NaN],[8]]]"]);
}

#[test]
fn misfits_are_refused() {
    let (none, image) = (Args::new(), "[[[[1],[2]]]]");
    let (sizes, scales) = (Args::new().named("sizes", [3]), Args::new().named("scales", [0.25]));
    refuse("resize", &["[1,2]", "i32:[0]"], &none, "size to resize to must be at least 1");
    refuse("resize", &["[1,2]"], &scales, "size to resize to must be at least 1");
    refuse("resize", &["[1,2]", "i32:[3]"], &scales, "exactly one of sizes and scales");
    refuse("resize", &["[[1,2]]"], &sizes, "sizes must have a value for each of 2 axes");
    refuse("resize", &["[]"], &sizes, "x must have values along axis 0");
    refuse(
        "resize",
        &["[1]"],
        &sizes.named("coordinate_mode", "tf_crop_and_resize"),
        "roi must have",
    );
    refuse("resize_bilinear", &[image, "i32:[2,0]"], &none, "is 0 for axis 2");
    refuse(
        "resize_bicubic",
        &[image, "i32:[2,2]"],
        &Args::new().b([true, true]),
        "cannot both be set",
    );
    refuse("resize_images", &[image], &Args::new().i([2, 2, 5]), "method must be bilinear (0)");
    refuse(
        "crop_and_resize",
        &[image, "[[0,0,1,1]]", "i32:[1]", "i32:[1,1]"],
        &none,
        "box_indices[0] is 1",
    );
    refuse("grid_sample", &[image, "[[[[0,0,0]]]]"], &none, "grid must be [1, 2 spatial axes, 2]");
    refuse("rgb_to_hsv", &["[1,2]"], &none, "x must have 3 channels along axis -1");
    refuse("adjust_hue", &["[1,2,3]", "1.5"], &none, "delta must be from -1 to 1");
}
