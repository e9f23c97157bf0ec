use nd4rs::cuda::DeviceView;
use nd4rs::{Args, Array, DType, LaunchContext, ops};
use nd4rs_tests::cases::array;
use nd4rs_tests::random::to_f64;

use crate::twin::{DEVICE, FLOATS, LIES, Lie, Twin, assert_agrees, run, whole};

#[test]
#[ignore = "it needs a device"]
fn arguments_have_the_declared_defaults() {
    let x = whole(DType::F32, &[64], Lie::ByRows, 1);
    for name in ["relu", "lrelu", "elu", "gelu"] {
        run(name, &[&x], &Args::new(), Lie::ByRows)[0].assert_near(|size| size * 16.0);
    }
}

#[test]
#[ignore = "it needs a device"]
fn a_hard_sigmoid_takes_other_constants() {
    let [x, g] = [1, 2].map(|seed| whole(DType::F16, &[64], Lie::ByRows, seed));
    for constants in [[0.25, 0.75], [-0.125, 0.5], [0.0, 0.5]] {
        assert_agrees("hardsigmoid", &[&x], &Args::new().t(constants), Lie::ByRows);
        assert_agrees("hardsigmoid_bp", &[&x, &g], &Args::new().t(constants), Lie::ByRows);
    }
}

#[test]
#[ignore = "it needs a device"]
fn integers_stay_exact() {
    for literal in [
        "bool:[false,true]",
        "i8:[-128,-2,-1,0,2,7,127]",
        "u16:[0,1,2,7,65535]",
        "i64:[-9223372036854775808,-1,9007199254740993,9223372036854775807]",
        "u64:[0,18446744073709551615]",
    ] {
        let x = Twin::new(&array(literal), Lie::ByRows);
        assert_agrees("cube", &[&x], &Args::new(), Lie::ByRows);
        for name in ["relu6", "thresholdedrelu"] {
            for bound in [-1e30, -128.5, -1.5, -0.5, 0.0, 2.5, 300.0, 9007199254740992.0, 1e30] {
                assert_agrees(name, &[&x], &Args::new().t([bound]), Lie::ByRows);
            }
        }
        assert_agrees("hardtanh", &[&x], &Args::new(), Lie::ByRows);
    }
}

#[test]
#[ignore = "it needs a device"]
fn a_double_is_rounded_to_a_half_once() {
    let x = Twin::new(&array("f64:[-1]"), Lie::ByRows);
    for (dtype, step) in [("f16", 0.5_f64.powi(10)), ("bf16", 0.5_f64.powi(7))] {
        let g = Twin::new(&array(&format!("{dtype}:[1]")), Lie::ByRows);
        // Through the nearest f32, this would be a tie, and go down.
        let alpha = 1.0 + step / 2.0 + 1e-12;
        let dx = run("lrelu_bp", &[&x, &g], &Args::new().t([alpha]), Lie::ByRows);
        assert_eq!(to_f64(&DEVICE.download(dx[0].device()).unwrap().view())[0], 1.0 + step);
    }
}

#[test]
#[ignore = "it needs a device"]
fn any_layouts_go_together() {
    let shapes: [&[usize]; 6] = [&[], &[0, 3], &[1], &[2500], &[37, 43], &[3, 5, 19]];
    for (x_type, g_type) in [(DType::F16, DType::F16), (DType::I8, DType::F32)] {
        for shape in shapes {
            for (x_lie, lie) in LIES.into_iter().flat_map(|x_lie| LIES.map(|lie| (x_lie, lie))) {
                let (x, g) = (whole(x_type, shape, x_lie, 1), whole(g_type, shape, lie, 2));
                assert_agrees("lrelu_bp", &[&x, &g], &Args::new().t([0.5]), lie);
            }
        }
    }
}

/// Sides that give whole tiles, edges with and without packs, and a batch.
#[test]
#[ignore = "it needs a device"]
fn transposed_inputs_go_through_tiles() {
    let (rows, columns) = (Lie::ByRows, Lie::ByColumns);
    for dtype in [DType::F16, DType::F32, DType::F64] {
        for shape in [&[144, 80][..], &[67, 131], &[32, 3, 80]] {
            for lies in [[columns, rows], [rows, columns], [columns, columns]] {
                let [x, g] = [0, 1].map(|at| whole(dtype, shape, lies[at], at as u64));
                assert_agrees("lrelu_bp", &[&x, &g], &Args::new().t([0.5]), rows);
            }
        }
        // Three inputs take the smaller tiles, and a bias is one value along a row.
        let [x, g] = [48, 96].map(|width| whole(dtype, &[80, width], columns, 1));
        assert_agrees("crelu_bp", &[&x, &g], &Args::new(), rows);
        let (x, bias) = (whole(dtype, &[80, 48], rows, 1), whole(dtype, &[48], rows, 2));
        assert_agrees("biasadd", &[&x, &bias], &Args::new(), columns);
    }
    assert_agrees("identity", &[&whole(DType::I8, &[144, 80], columns, 1)], &Args::new(), rows);
}

#[test]
#[ignore = "it needs a device"]
fn many_axes_and_broadcast_ones_are_walked() {
    let x = whole(DType::F32, &[2, 3, 1, 2, 2, 3, 2, 2, 1], Lie::ByRows, 1);
    let (order, shape) = ([7, 5, 3, 1, 6, 4, 2, 0, 8], [2, 3, 2, 3, 2, 2, 5, 2, 12]);
    let on_host = x.host().permute(order).unwrap().broadcast(shape).unwrap();
    let on_device = x.device().permute(order).unwrap().broadcast(shape).unwrap();
    assert_eq!(relu(on_device), ops::relu(on_host).run().unwrap());
}

#[test]
#[ignore = "it needs a device"]
fn offsets_pass_32_bits() {
    const ROW: usize = (1 << 32) + 16;
    let mut large = DEVICE.zeros(DType::U8, [2, ROW]).unwrap();
    let values = DEVICE.upload(&array("u8:[[1,2],[3,4]]")).unwrap();
    let corners = large.view_mut().step_by(1, ROW as isize - 1).unwrap();
    let identity = nd4rs::op("identity").unwrap();
    DEVICE.run_into(identity, &[values.view()], &Args::new(), &mut [corners]).unwrap();

    let backwards = large.view().step_by(0, -1).unwrap().step_by(1, 1 - ROW as isize).unwrap();
    assert_eq!(relu(backwards), array("u8:[[4,3],[2,1]]"));
    let end = large.view().slice(0, 1..2).unwrap().slice(1, ROW - 2..ROW).unwrap();
    assert_eq!(DEVICE.download(end).unwrap(), array("u8:[[0,4]]"));
}

fn relu(x: DeviceView) -> Array {
    let z = DEVICE.run(nd4rs::op("relu").unwrap(), &[x], &Args::new()).unwrap();
    DEVICE.download(&z[0]).unwrap()
}

#[test]
#[ignore = "it needs a device"]
fn in_place_each_value_is_overwritten_once() {
    let (op, args) = (nd4rs::op("lrelu_bp").unwrap(), Args::new().t([0.5]));
    for lie in LIES {
        let (x, mut g) =
            (whole(DType::F16, &[37, 43], lie, 1), whole(DType::F16, &[37, 43], lie, 2));
        op.run_in_place(LaunchContext::global(), &mut [g.host_mut()], &[x.host()], &args).unwrap();
        DEVICE.run_in_place(op, &mut [g.device_mut()], &[x.device()], &args).unwrap();
        g.assert_equal();
    }
}

#[test]
#[ignore = "it needs a device"]
fn identity_n_copies_each_array() {
    let arrays = FLOATS.map(|dtype| whole(dtype, &[3, 8], Lie::ByColumns, 1));
    assert_agrees("identity_n", &arrays.each_ref(), &Args::new(), Lie::ByRows);
}
