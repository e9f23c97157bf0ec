//! Inputs, arguments and printed outputs, in `run` and `shape`.

use serde_json::json;

use crate::support::{GRADIENTS, Shell};

#[test]
fn options_stand_anywhere_and_values_may_be_negative() {
    let shell = Shell::new();
    for (call, printed) in [
        ("relu6 [-2,3,9] -t 0", "[0, 3, 6]"),
        ("-t -1 relu6 [-2,3,9]", "[-1, 3, 6]"),
        ("relu6 -t -inf -3", "-3"),
        ("relu6 -Infinity -t -1e-3", "-0.001"),
        ("relu6_bp [-2,3] -t -5 [7,8]", "[7, 8]"),
        ("lrelu -4 --arg alpha=-0.5", "2"),
        ("prelu [[[-2,-4]]] [0.5,2] -i -1", "[[[-1, -8]]]"),
        ("identity u64:[18446744073709551615]", "[18446744073709551615]"),
    ] {
        assert_eq!(shell.text(&format!("run {call}")), printed, "{call}");
    }
}

#[test]
fn several_outputs_are_printed_under_their_names() {
    let shell = Shell::new();
    assert_eq!(
        shell.text(&format!("run {GRADIENTS}")),
        "dx: f32[1,2]\n[[3, 0]]\ndw: f32[2,1]\n[[3],\n [6]]\ndb: f32[1]\n[3]"
    );
    assert_eq!(shell.text("shape identity_n i8[2] true"), "zs0: i8[2]\nzs1: bool[]");
}

#[test]
fn json_is_a_batch_reply() {
    let shell = Shell::new();
    let array = json!({"dtype": "f32", "shape": [2], "data": ["NaN", 0.1]});
    assert_eq!(shell.json("run identity [NaN,0.1]"), json!({"outputs": [array]}));
    let spec = json!({"dtype": "f16", "shape": [3, 8]});
    assert_eq!(shell.json("shape crelu f16[3,4]"), json!({"outputs": [spec]}));
}

#[test]
fn shape_allocates_no_arrays() {
    let line = "shape relu_layer f32[1000000000,2] [[1],[2]] f32[1]";
    assert_eq!(Shell::new().text(line), "f32[1000000000,1]");
}

#[test]
fn huge_arrays_are_printed_briefly() {
    let shell = Shell::new();
    for (shape, ending) in [([1 << 40, 0], "z: f32[1099511627776,0]\n[]"), ([999, 999], "0, 0]]")] {
        let array = nd4rs::Array::zeros(nd4rs::DType::F32, shape).unwrap();
        nd4rs::io::save(shell.path("x.npy"), &array).unwrap();
        let printed = shell.text("run relu x.npy");
        assert!(printed.len() < 500 && printed.ends_with(ending), "{printed}");
    }
}
