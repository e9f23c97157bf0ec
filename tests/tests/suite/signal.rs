//! Fourier transforms, against their defining sums.

use std::f64::consts::TAU;

use nd4rs::ndarray::{Array2, ArrayD, ArrayView2, Axis, Ix3, s, stack};
use nd4rs::{Args, DType, LaunchContext, TypeSet, View};
use nd4rs_tests::cases::refuse;
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::assert_near_at_scale;
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;

pub(crate) fn cases() -> Vec<Case> {
    let (signal, half) = ("[[1],[2],[3],[6]]", "[[12,0],[-2,4],[-4,0]]");
    vec![
        case("dft", signal, "[[12,0],[-2,4],[-4,0],[-2,-4]]").near(),
        case("dft", signal, half).named("onesided", true).near(),
        case("dft", half, signal).named("onesided", true).named("inverse", true).near(),
        case("stft", &format!("{signal} [1,10]"), "[[[21,0],[-19,0]],[[63,0],[-57,0]]]")
            .i([2])
            .near(),
    ]
}

/// Bin `k` is `Σ x[j]·exp(sign·τijk / len)`, over the first `len` numbers of `x`.
fn sums(x: ArrayView2<f64>, len: usize, bins: usize, sign: f64) -> Array2<f64> {
    let mut z = Array2::zeros([bins, 2]);
    for (j, number) in x.outer_iter().take(len).enumerate() {
        let (re, im) = (number[0], number.get(1).copied().unwrap_or(0.0));
        for k in 0..bins {
            let (sin, cos) = (sign * TAU * (j * k % len) as f64 / len as f64).sin_cos();
            z[[k, 0]] += re * cos - im * sin;
            z[[k, 1]] += re * sin + im * cos;
        }
    }
    z
}

fn stacked(parts: impl Iterator<Item = Array2<f64>>, axis: usize) -> ArrayD<f64> {
    let parts: Vec<_> = parts.collect();
    stack(Axis(axis), &Vec::from_iter(parts.iter().map(|part| part.view()))).unwrap().into_dyn()
}

#[track_caller]
fn assert_sums(
    launch: &LaunchContext,
    op: &str,
    inputs: &[View],
    args: &Args,
    expected: ArrayD<f64>,
) {
    let found = nd4rs::op(op).unwrap().run(launch, inputs, args).unwrap();
    let largest = expected.fold(1.0, |largest, value| value.abs().max(largest));
    assert_near_at_scale(&found[0].view(), &expected, &expected.map(|_| largest));
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn a_transform_is_its_sum(
        dtype in dtype(TypeSet::FLOATS), given in 1..80_usize, len in 1..80_usize, parts in 1..=2_usize,
        inverse: bool, onesided: bool, launch in launch(), mut draw in draw(),
    ) {
        let x = draw.operand(dtype, &[given, 3, parts]);
        let values = to_f64(&x.view()).into_dimensionality::<Ix3>().unwrap();
        let transform = |lane: ArrayView2<f64>| match (inverse, onesided) {
            (false, _) => sums(lane, len, if onesided { len / 2 + 1 } else { len }, -1.0),
            (true, false) => sums(lane, len, len, 1.0) / len as f64,
            (true, true) => {
                let copies = |bin: usize| if bin == 0 || 2 * bin == len { 1.0 } else { f64::from(2 * bin < len) * 2.0 };
                let doubled = Array2::from_shape_fn(lane.dim(), |(bin, part)| lane[[bin, part]] * copies(bin));
                sums(doubled.view(), len, len, 1.0).slice_move(s![.., ..1]) / len as f64
            }
        };
        let args = Args::new().i([0, len as i64]).b([inverse, onesided]);
        assert_sums(&launch, "dft", &[x.view()], &args, stacked(values.axis_iter(Axis(1)).map(transform), 1));
    }

    #[test]
    fn a_short_time_transform_is_that_of_each_frame(
        len in 1..40_usize, step in 1..50_usize, spare in 0..100_usize, parts in 1..=2_usize,
        onesided: bool, launch in launch(), mut draw in draw(),
    ) {
        let (signal, window) = (draw.operand(DType::F32, &[len + spare, parts]), draw.operand(DType::F32, &[len]));
        let (values, weights) = (to_f64(&signal.view()), to_f64(&window.view()));
        let frames = (0..=spare).step_by(step).map(|start| {
            let frame = Array2::from_shape_fn([len, parts], |(at, part)| values[[start + at, part]] * weights[at]);
            sums(frame.view(), len, if onesided { len / 2 + 1 } else { len }, -1.0)
        });
        let args = Args::new().i([step as i64]).b([onesided]);
        assert_sums(&launch, "stft", &[signal.view(), window.view()], &args, stacked(frames, 0));
    }
}

#[test]
fn a_wrong_call_is_explained() {
    let (signal, none) = ("[[1],[2]]", Args::new);
    refuse("dft", &["[1,2,3]"], &none(), "a last axis of 1, for real numbers, or of 2");
    refuse("dft", &[signal], &none().i([-1]), "axis must not be the last");
    refuse("dft", &[signal], &none().i([0, 0]), "the length must be from 1 to 67108864, but is 0");
    refuse("stft", &[signal], &none().i([1]), "needs a window or a frame_length");
    refuse("stft", &[signal], &none().i([1, 3]), "the 3 samples of a frame");
    refuse("stft", &[signal], &none().i([0, 2]), "frame_step must be at least 1");
}
