use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// Enough pixels for threads.
const PHOTO: [usize; 4] = [1, 211, 209, 3];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let with = |x: &[usize], args: Args| Sample::new().input(x).args(args);
    // Where the result is always `f32`, its rounding would hide the differences of larger values.
    let faint = |x: &[usize], args: Args| Sample::new().input_in(x, -0.01..0.01).args(args);
    let sized = |x: &[usize], size: [i64; 2], args: Args| faint(x, args).values(integers(&size));
    let i = |values: &[i64]| Args::new().i(values.to_vec());
    match op.name() {
        "resize" => resize(),
        "resize_bilinear" | "resize_nearest_neighbor" => vec![
            with(&[2, 3, 5, 19], i(&[4, 3]).b([true, false])),
            with(&[7, 4, 2], Args::new().b([false, true])).values(integers(&[3, 9])),
            with(&PHOTO, i(&[97, 231])),
        ],
        "resize_bicubic" => vec![
            faint(&[2, 3, 5, 19], i(&[4, 3]).b([true, false])),
            sized(&[7, 4, 2], [3, 9], Args::new().b([false, true])),
            with(&PHOTO, i(&[97, 231])),
        ],
        "resize_area" => vec![
            faint(&[2, 3, 5, 19], i(&[4, 3]).b([true])),
            sized(&[7, 4, 2], [3, 9], Args::new()),
            with(&PHOTO, i(&[97, 231])),
        ],
        "resize_images" => vec![
            faint(&[2, 3, 5, 19], i(&[4, 3, 2]).b([true, true])),
            sized(&[7, 4, 2], [3, 9], Args::new()).values(integers(&[1])),
            with(&PHOTO, i(&[97, 231]).named("method", "area")),
        ],
        "image_resize" => (0..8)
            .map(|method| {
                sized(&[2, 7, 4, 2], [3, 9], i(&[method]).b([method == 3, method % 2 == 0]))
            })
            .chain([with(&PHOTO, i(&[5, 97, 231]))])
            .collect(),
        "crop_and_resize" => {
            let crops = |x: &[usize], args: Args| {
                with(x, args).input_in([3, 4], -0.2..1.2).input_in([3], 0.0..x[0] as f64)
            };
            vec![
                crops(&[2, 5, 7, 19], i(&[0, 3, 4]).t([2.0])),
                crops(&[2, 5, 7, 2], i(&[1])).values(integers(&[1, 9])),
                crops(&PHOTO, i(&[0, 131, 129])),
            ]
        }
        "grid_sample" => {
            let at = |x: &[usize], grid: &[usize], [mode, padding]: [i64; 2], is_aligned| {
                with(x, i(&[mode, padding]).b([is_aligned])).input_in(grid, -1.6..1.6)
            };
            vec![
                at(&[2, 3, 4, 5], &[2, 3, 7, 2], [1, 0], false),
                at(&[1, 19, 3, 4], &[1, 2, 3, 2], [2, 2], true),
                at(&[1, 5, 4, 3], &[1, 4, 3, 2], [0, 1], false),
                at(&[2, 2, 6], &[2, 9, 1], [2, 1], false),
                at(&[1, 2, 3, 2, 4], &[1, 2, 3, 3, 3], [1, 2], false),
                at(&[1, 1, 3, 2, 4], &[1, 2, 3, 3, 3], [2, 0], true),
                at(&[1, 19, 31, 33], &[1, 83, 85, 2], [1, 1], true),
            ]
        }
        "extract_image_patches" => {
            vec![with(&[2, 5, 7, 3], i(&[3, 2, 2, 1, 1, 2, 1])), with(&PHOTO, i(&[2, 3, 2, 2]))]
        }
        "draw_bounding_boxes" => vec![
            Sample::new().input([2, 5, 7, 3]).input_in([2, 9, 4], -0.3..1.3).input([2, 4]),
            Sample::new().input(PHOTO).input_in([1, 30, 4], 0.0..1.0),
        ],
        "adjust_contrast" | "adjust_contrast_v2" => vec![
            with(&[2, 3, 4, 19], Args::new().t([1.5])),
            Sample::new().input([3, 4, 2]).input([]),
            with(&PHOTO, Args::new().t([0.5])),
        ],
        "adjust_hue" | "adjust_saturation" => vec![
            Sample::new().input_in([2, 3, 19], 0.5..8.0).args(i(&[1]).t([0.3])),
            Sample::new().input_in([4, 5, 3], 0.5..8.0).input_in([], -1.0..1.0),
            with(&PHOTO, Args::new().t([0.5])),
        ],
        _ => vec![with(&[3], i(&[])), with(&[2, 3, 19], i(&[1])), with(&PHOTO, i(&[]))],
    }
}

fn resize() -> Vec<Sample> {
    let with = |x: &[usize], args: Args| Sample::new().input(x).args(args);
    let mode = |mode: &'static str| Args::new().named("mode", mode);
    let floats =
        |values: &[f32]| Array::from_vec(values.to_vec(), [values.len()]).expect("a vector");
    let cropped = mode("linear")
        .named("coordinate_mode", "tf_crop_and_resize")
        .named("extrapolation_value", 3.0)
        .named("axes", [2, 1]);
    let smooth = mode("cubic")
        .named("cubic_coeff_a", -0.5)
        .named("antialias", true)
        .named("exclude_outside", true)
        .named("aspect_ratio_policy", "not_larger")
        .named("axes", [1, 2]);
    vec![
        with(&[2, 3, 4, 5], mode("nearest").named("scales", [1.0, 1.0, 2.0, 2.0])),
        with(&[5, 2, 7], Args::new().named("nearest_mode", "ceil")).values(integers(&[3, 2, 9])),
        with(&[2, 9, 19], mode("linear").without("sizes")).values(floats(&[1.5, 0.5, 1.25])),
        with(&[2, 9, 11, 17], smooth.named("sizes", [4, 7])),
        with(
            &[2, 4, 5],
            cropped.clone().named("sizes", [6, 3]).named("roi", [1.25, 0.0, 0.25, 0.75]),
        ),
        with(&[2, 4, 5], cropped.named("scales", [2.0, 1.0]).without("sizes").without("scales"))
            .values(floats(&[-0.25, 0.5, 0.75, 1.0])),
        with(&[3, 7, 41, 43], mode("linear").named("sizes", [3, 7, 81, 85])),
        with(&PHOTO, mode("nearest").named("sizes", [1, 231, 197, 3])),
    ]
}
