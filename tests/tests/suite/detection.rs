//! Non-maximum suppression against the textbook loop, and at its thresholds.

use nd4rs::{Args, DType};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{config, draw, launch, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

pub(crate) fn cases() -> Vec<Case> {
    // The second box has a third of its union with the first, and the third has 0.6 of it.
    let boxes = "[[0,0,2,2],[1,0,3,2],[0,0.5,2,2.5]] [0.8,0.9,0.7]";
    let overlaps = "[[1,0.3,0.6],[0.3,1,0.2],[0.6,0.2,1]] [0.8,0.9,0.7]";
    vec![
        case("non_max_suppression", boxes, "i32:[1,0]").i([3]),
        case("non_max_suppression_v3", boxes, "i32:[1,0]").i([3]),
        case("non_max_suppression_overlaps", overlaps, "i32:[1,0]").i([3]),
    ]
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn suppression_agrees_with_the_textbook(
        count in 0..300_usize, most in 0..60_usize, threshold in 0.0..0.6, launch in launch(), mut draw in draw(),
    ) {
        let boxes = draw.operand(DType::F64, &[count, 4]);
        let scores = draw.filled(DType::F64, &[count], |random| random.random_range(0..30).into());
        let args = Args::new().i([most as i64]).t([threshold, 3.0]);
        let z = nd4rs::op("non_max_suppression")?.run(&launch, &[boxes.view(), scores.view()], &args)?;

        let (boxes, scores) = (to_f64(&boxes.view()), to_f64(&scores.view()));
        let shared = |a: usize, b: usize| -> f64 {
            let side = |axis: usize| {
                let [a, b] = [a, b].map(|at| (boxes[[at, axis]], boxes[[at, axis + 2]]));
                (a.0.max(a.1).min(b.0.max(b.1)) - a.0.min(a.1).max(b.0.min(b.1))).max(0.0)
            };
            side(0) * side(1)
        };
        let iou = |a, b| shared(a, b) / (shared(a, a) + shared(b, b) - shared(a, b));
        let mut order: Vec<_> = (0..count).filter(|&at| scores[at] >= 3.0).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut taken = Vec::new();
        for candidate in order {
            if taken.len() < most && taken.iter().all(|&other| iou(candidate, other as usize) <= threshold) {
                taken.push(candidate as i32);
            }
        }
        prop_assert_eq!(z[0].as_slice::<i32>()?, taken);
    }
}

#[test]
fn the_versions_differ_at_the_thresholds() {
    let inputs = ["[[0,0,1,2],[0,0,1,1],[5,5,6,6]]", "[3,2,0.1]"];
    let args = Args::new().i([9]).t([0.5, 0.1]);
    check("non_max_suppression", &inputs, &args, &["i32:[0,1,2]"]);
    check("non_max_suppression_v3", &inputs, &args, &["i32:[0]"]);
}

#[test]
fn a_box_is_taken_once_and_never_for_nan() {
    let args = Args::new().i([9]);
    let points = ["[[1,1,1,1],[1,1,1,1],[0,0,2,2]]", "[1,2,NaN]"];
    check("non_max_suppression_v3", &points, &args, &["i32:[1,0]"]);
    let overlaps = ["[[0,0,0.9],[0,0,0],[0,0.9,0]]", "[-3,-2,-1]"];
    check("non_max_suppression_overlaps", &overlaps, &args, &["i32:[2,1]"]);
}

#[test]
fn misfits_are_refused() {
    let (op, args) = ("non_max_suppression", Args::new().i([1]));
    refuse(op, &["[[0,0,1]]", "[1]"], &args, "boxes must have shape [1,4]");
    refuse(op, &["[[0,0,1,1]]", "[1]"], &args.t([1.5]), "iou_threshold must be from 0 to 1");
}
