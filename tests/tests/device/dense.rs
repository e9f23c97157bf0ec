use nd4rs::DType::{self, BF16, F16, F32, F64, I32};
use nd4rs::cuda::DeviceContext;
use nd4rs::{Args, Array};
use nd4rs_tests::cases::array;

use crate::twin::{DEVICE, FLOATS, LIES, Lie, Twin, assert_agrees, filled, run_on, whole};

fn layers_agree(types: [DType; 4], sizes: [usize; 3], lies: [Lie; 2]) {
    layers_agree_on(&DEVICE, types, sizes, lies);
}

/// The four ops, for the types of `x`, `w`, `b` and `g`.
fn layers_agree_on(
    device: &DeviceContext,
    types: [DType; 4],
    [rows, inputs, outputs]: [usize; 3],
    [read, written]: [Lie; 2],
) {
    let shapes: [&[usize]; 4] = [&[rows, inputs], &[inputs, outputs], &[outputs], &[rows, outputs]];
    let [x, w, b, g] = &std::array::from_fn(|at| whole(types[at], shapes[at], read, at as u64));
    let flipped = &whole(types[1], &[outputs, inputs], read, 5);
    for (name, w, args) in [
        ("xw_plus_b", w, Args::new()),
        ("xw_plus_b", flipped, Args::new().i([1])),
        ("relu_layer", w, Args::new().t([2.0])),
    ] {
        let forward = run_on(device, name, &[x, w, b], &args, written);
        let backward = run_on(device, &format!("{name}_bp"), &[x, w, b, g], &args, written);
        forward.iter().chain(&backward).for_each(Twin::assert_equal);
    }
}

#[test]
#[ignore = "it needs a device"]
fn layers_agree_in_each_float() {
    for dtype in FLOATS {
        layers_agree([dtype; 4], [40, 304, 24], [Lie::ByRows; 2]);
    }
}

#[test]
#[ignore = "it needs a device"]
fn layers_agree_in_mixed_types() {
    for types in [[F16, F16, F32, F32], [I32, BF16, F64, F16], [F32, F64, I32, F32]] {
        layers_agree(types, [8, 16, 8], [Lie::ByRows; 2]);
    }
}

#[test]
#[ignore = "it needs a device"]
fn layers_agree_in_any_layouts() {
    for lies in LIES.into_iter().flat_map(|read| LIES.map(|written| [read, written])) {
        layers_agree([F32; 4], [5, 7, 3], lies);
    }
}

/// cuBLASLt has fewer methods for these.
#[test]
#[ignore = "it needs a device"]
fn layers_agree_on_misaligned_halves_and_tall_matrices() {
    for dtype in [F16, BF16] {
        layers_agree([dtype; 4], [9, 33, 17], [Lie::Shifted; 2]);
    }
    layers_agree([F32; 4], [70_000, 2, 2], [Lie::ByRows; 2]);
}

#[test]
#[ignore = "it needs a device"]
fn layers_agree_on_single_and_empty_axes() {
    for sizes in [[1, 7, 3], [5, 1, 3], [5, 7, 1], [1, 1, 1], [0, 7, 3], [5, 0, 3], [5, 7, 0]] {
        for lie in LIES {
            layers_agree([F32; 4], sizes, [lie; 2]);
        }
        for dtype in [BF16, F64] {
            layers_agree([dtype; 4], sizes, [Lie::ByRows; 2]);
        }
    }
}

#[test]
#[ignore = "it needs a device"]
fn a_product_that_cublaslt_refuses_is_still_computed() {
    let device = DEVICE.clone().without_cublaslt();
    for dtype in FLOATS {
        layers_agree_on(&device, [dtype; 4], [40, 304, 24], [Lie::ByRows; 2]);
    }
    for lie in LIES {
        layers_agree_on(&device, [F32; 4], [5, 7, 3], [lie; 2]);
    }
}

#[test]
#[ignore = "it needs a device"]
fn the_axes_before_the_last_are_a_batch() {
    for batch in [&[][..], &[2, 3]] {
        for lie in [Lie::ByRows, Lie::ByColumns] {
            let [x, g] = [7, 4].map(|last| whole(F32, &[batch, &[last]].concat(), lie, 1));
            let (w, b) = (whole(F32, &[7, 4], lie, 2), whole(F32, &[2, 2], lie, 3));
            assert_agrees("xw_plus_b", &[&x, &w, &b], &Args::new(), lie);
            assert_agrees("xw_plus_b_bp", &[&x, &w, &b, &g], &Args::new(), lie);
        }
    }
}

#[test]
#[ignore = "it needs a device"]
fn relu_layer_keeps_a_nan() {
    let [x, w, b] =
        ["[[NaN],[-1]]", "[[1,2,3]]", "[0,0,0]"].map(|x| Twin::new(&array(x), Lie::ByRows));
    assert_agrees("relu_layer", &[&x, &w, &b], &Args::new(), Lie::ByRows);
}

#[test]
#[ignore = "it needs a device"]
fn factors_keep_all_their_digits_unless_tf32_is_asked_for() {
    const SIDE: usize = 256;
    let fine = 1.0 + 0.5_f64.powi(14);
    let arrays = [(&[SIDE, SIDE][..], fine), (&[SIDE, SIDE], 1.0), (&[SIDE], 0.0)]
        .map(|(shape, value)| DEVICE.upload(&filled(F32, shape, || value)).unwrap());
    let sums = |allowed| -> Array {
        let (device, inputs) =
            (DEVICE.clone().with_tf32(allowed), arrays.each_ref().map(|x| x.view()));
        let z = device.run(nd4rs::op("xw_plus_b").unwrap(), &inputs, &Args::new()).unwrap();
        DEVICE.download(&z[0]).unwrap()
    };
    assert_eq!(sums(false), filled(F32, &[SIDE, SIDE], || fine * SIDE as f64));
    // A real cuBLASLt is free to decline.
    if DEVICE.name() == "Simulator" {
        assert_eq!(sums(true), filled(F32, &[SIDE, SIDE], || SIDE as f64));
    }
}
