//! The ops whose operands differ in shape.

use nd4rs::{Args, DType, LaunchContext};

use crate::twin::{DEVICE, FLOATS, LIES, Lie, assert_agrees, whole};

/// Each float by rows, and `f32` in every other way.
fn settings() -> impl Iterator<Item = (DType, Lie)> {
    let by_rows = FLOATS.map(|dtype| (dtype, Lie::ByRows));
    by_rows.into_iter().chain(LIES[1..].iter().map(|&lie| (DType::F32, lie)))
}

#[test]
#[ignore = "it needs a device"]
fn crelu_joins_two_halves() {
    for (dtype, lie) in settings() {
        for length in [0, 16] {
            let (x, g) =
                (whole(dtype, &[5, length], lie, 1), whole(dtype, &[5, 2 * length], lie, 2));
            assert_agrees("crelu", &[&x], &Args::new(), lie);
            assert_agrees("crelu_bp", &[&x, &g], &Args::new(), lie);
        }
    }
}

#[test]
#[ignore = "it needs a device"]
fn prelu_shares_its_slopes() {
    for (dtype, lie) in settings() {
        let [x, g] = [1, 2].map(|seed| whole(dtype, &[40, 6, 8], lie, seed));
        for (shared, slopes) in [(&[][..], [12, 4]), (&[2], [2, 3])] {
            let (alpha, args) = (whole(dtype, &slopes, lie, 3), Args::new().i(shared.to_vec()));
            assert_agrees("prelu", &[&x, &alpha], &args, lie);
            assert_agrees("prelu_bp", &[&x, &alpha, &g], &args, lie);
        }
    }
}

#[test]
#[ignore = "it needs a device"]
fn prelu_bp_reads_g_before_it_overwrites_it() {
    let shapes: [&[usize]; 4] = [&[40, 48], &[48], &[40, 48], &[48]];
    let [x, alpha, mut g, mut dalpha] =
        std::array::from_fn(|at| whole(DType::F32, shapes[at], Lie::ByRows, at as u64));
    let (op, args) = (nd4rs::op("prelu_bp").unwrap(), Args::new());
    let arrays = &mut [g.host_mut(), dalpha.host_mut()];
    op.run_in_place(LaunchContext::global(), arrays, &[x.host(), alpha.host()], &args).unwrap();
    let arrays = &mut [g.device_mut(), dalpha.device_mut()];
    DEVICE.run_in_place(op, arrays, &[x.device(), alpha.device()], &args).unwrap();
    g.assert_equal();
    dalpha.assert_equal();
}

#[test]
#[ignore = "it needs a device"]
fn a_bias_follows_its_channels() {
    for (dtype, lie) in settings() {
        // The longest sums take three passes.
        for shape in [[0, 8, 8], [3, 0, 0], [150, 8, 8]] {
            let [x, g] = [1, 2].map(|seed| whole(dtype, &shape, lie, seed));
            let bias = whole(dtype, &shape[2..], lie, 3);
            for args in [false, true].map(|channels_first| Args::new().b([channels_first])) {
                assert_agrees("biasadd", &[&x, &bias], &args, lie);
                assert_agrees("biasadd_bp", &[&x, &bias, &g], &args, lie);
            }
        }
    }
}
