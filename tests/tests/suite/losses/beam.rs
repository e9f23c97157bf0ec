//! The CTC beam search against the sum over every path.

use std::collections::BTreeMap;

use nd4rs::ndarray::{ArrayView2, Axis, Ix3, array, s};
use nd4rs::{Args, DType, View};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{config, draw, launch, to_f64};
use nd4rs_tests::values::{Case, case, literal};
use proptest::prelude::*;

const CLASSES: usize = 3;
const FRAMES: usize = 6;

/// The labels with their probabilities, best first. After each frame, it drops the paths that spell
/// none of the best `width`.
fn by_paths(chances: ArrayView2<f64>, blank: usize, width: usize) -> Vec<(Vec<usize>, f64)> {
    let spelt = |path: &[usize]| {
        Vec::from_iter(
            path.chunk_by(|a, b| a == b).map(|run| run[0]).filter(|&class| class != blank),
        )
    };
    let (mut paths, mut best) = (vec![(Vec::new(), 1.0)], vec![(Vec::new(), 1.0)]);
    for frame in chances.rows() {
        let longer = |(path, chance): (Vec<usize>, f64)| {
            (0..CLASSES).map(move |class| ([&path[..], &[class]].concat(), chance * frame[class]))
        };
        paths = paths.into_iter().flat_map(longer).collect();
        let mut totals = BTreeMap::new();
        paths.iter().for_each(|(path, chance)| *totals.entry(spelt(path)).or_default() += chance);
        best = totals.into_iter().collect();
        best.sort_by(|a, b| f64::total_cmp(&b.1, &a.1));
        best.truncate(width);
        paths.retain(|(path, _)| best.iter().any(|(labels, _)| *labels == spelt(path)));
    }
    best
}

/// The likeliest path is two blanks, but three paths spell the label.
pub(crate) fn cases() -> Vec<Case> {
    let logits = literal(&array![[[0.4, 0.6], [0.4, 0.6]]].mapv(f64::ln).into_dyn());
    let expected =
        format!("i32:[[[0,0],[0,0]]] [[{},{}]] i32:[[1,0]]", 0.64_f64.ln(), 0.36_f64.ln());
    vec![case("ctc_beam", &format!("{logits} i32:[2]"), &expected).named("top_paths", 2).near()]
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn it_sums_every_path_that_stays_in_the_beam(
        lengths in prop::collection::vec(0..=FRAMES as i64, 0..4), blank in 0..CLASSES,
        width in prop_oneof![1..8_usize, Just(200)], launch in launch(), mut draw in draw(),
    ) {
        let logits = to_f64(&draw.operand(DType::F64, &[lengths.len(), FRAMES, CLASSES]).view()) / 4.0;
        let inputs = [(&logits).into(), View::from_slice(&lengths, [lengths.len()])?];
        let args = Args::new().i([blank, width, width].map(|value| value as i64)).b([true]);
        let found = nd4rs::op("ctc_beam")?.run(&launch, &inputs, &args)?;
        let [labels, logarithms, counts] = [0, 1, 2].map(|output| to_f64(&found[output].view()));

        let chances = (logits.exp() / logits.exp().sum_axis(Axis(2)).insert_axis(Axis(2))).into_dimensionality::<Ix3>()?;
        for (example, &frames) in lengths.iter().enumerate() {
            let mut expected = by_paths(chances.slice(s![example, ..frames as usize, ..]), blank, width);
            expected.resize(width, (Vec::new(), 0.0));
            for (rank, (mut spelt, chance)) in expected.into_iter().enumerate() {
                prop_assert!((logarithms[[example, rank]].exp() - chance).abs() <= 1e-12 * chance);
                prop_assert_eq!(counts[[example, rank]], spelt.len() as f64);
                spelt.resize(FRAMES, 0);
                prop_assert_eq!(labels.slice(s![example, rank, ..]).mapv(|label| label as usize).to_vec(), spelt);
            }
        }
    }
}

#[test]
fn nan_counts_only_within_the_length() {
    let inputs = ["[[[0,-Infinity],[NaN,0]],[[0,-Infinity],[NaN,0]]]", "i64:[1,2]"];
    check(
        "ctc_beam",
        &inputs,
        &Args::new(),
        &["i64:[[[0,0]],[[0,0]]]", "[[0],[NaN]]", "i64:[[1],[0]]"],
    );
}

#[test]
fn the_lengths_and_the_settings_are_checked() {
    for (lengths, args, message) in [
        ("i32:[2]", [-1, 25, 1], "lengths[0] is 2, which is out of range for 1 frames"),
        ("i32:[1]", [2, 25, 1], "blank is 2, which is out of range for 2 classes"),
        ("i32:[1]", [0, 2, 3], "top_paths must be from 1 to the beam_width of 2, but is 3"),
    ] {
        refuse("ctc_beam", &["[[[0,0]]]", lengths], &Args::new().i(args), message);
    }
}
