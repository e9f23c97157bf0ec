//! Weights that are held only in packed form.

use nd4rs::{Args, LaunchContext, PackedWeights, View, ops};
use nd4rs_tests::cases::array;

const REFUSAL: &str = "is held only in packed form, which nothing but a matrix product can read";

fn packed(literal: &str) -> PackedWeights {
    PackedWeights::new(LaunchContext::global(), &array(literal)).unwrap().into_packed_only()
}

#[test]
fn the_products_take_them() {
    for dtype in ["f16", "bf16", "f32", "f64"] {
        let typed = |values| format!("{dtype}:{values}");
        let of = |values| array(&typed(values));
        let (x, w, b) = (of("[[1,2],[0,-1]]"), packed(&typed("[[1,2,3],[4,5,6]]")), of("[1,0,7]"));
        assert_eq!(ops::matmul(&x, &w).run().unwrap(), of("[[9,12,15],[-4,-5,-6]]"));
        assert_eq!(ops::xw_plus_b(&x, &w, &b).run().unwrap(), of("[[10,12,22],[-3,-5,1]]"));
        assert_eq!(ops::relu_layer(&x, &w, &b).run().unwrap(), of("[[10,12,22],[0,0,1]]"));
        let z = ops::addmm(&b, &x, &w).alpha(2.0).beta(-1.0).run().unwrap();
        assert_eq!(z, of("[[17,24,23],[-9,-10,-19]]"));
    }
}

#[test]
fn a_product_takes_them_transposed_and_with_a_batch_or_a_vector() {
    let w = packed("[[1,2,3],[4,5,6]]");
    let z = ops::matmul(&array("[[1,0,2]]"), &w).transpose_y(true).run().unwrap();
    assert_eq!(z, array("[[7,16]]"));
    let z = ops::matmul(&array("[[[1,0]],[[0,2]]]"), &w).run().unwrap();
    assert_eq!(z, array("[[[1,2,3]],[[8,10,12]]]"));
    assert_eq!(ops::matmul(&array("[1,1]"), &w).run().unwrap(), array("[5,7,9]"));
    let z = ops::matmul(&array("[[1,1]]"), &w).transpose_z(true).run().unwrap();
    assert_eq!(z, array("[[5],[7],[9]]"));
}

#[test]
fn every_other_input_that_is_read_refuses_them_by_name() {
    let (w, plain, mut takers) = (packed("[[1,2],[3,4]]"), array("[[1,2],[3,4]]"), Vec::new());
    for op in nd4rs::all_ops() {
        for (index, input) in op.inputs().iter().enumerate() {
            if op.packed_inputs().contains(&index) {
                takers.push((op, input.name()));
            } else if !op.shape_only_inputs().contains(&index) {
                let mut inputs: Vec<View> = op.inputs().iter().map(|_| plain.view()).collect();
                inputs[index] = w.view();
                let error = op.run(LaunchContext::global(), &inputs, &Args::new()).unwrap_err();
                let start = format!("{}: {} {REFUSAL}", op.name(), input.name());
                assert!(error.to_string().starts_with(&start), "{error}");
            }
        }
    }
    let (recurrent, takers): (Vec<_>, Vec<_>) =
        takers.into_iter().partition(|(op, _)| op.family() == "recurrent");
    assert!(recurrent.iter().all(|(_, input)| ["wx", "wr", "projection"].contains(input)));
    let takers = Vec::from_iter(takers.iter().map(|(op, input)| format!("{}.{input}", op.name())));
    assert_eq!(takers, ["addmm.b", "fused_dense.w", "matmul.y", "relu_layer.w", "xw_plus_b.w"]);
}

#[test]
fn a_call_in_place_refuses_them_and_writes_nothing() {
    let mut x = array("[[1,2]]");
    let error = ops::add(&mut x, &packed("[[3,4]]")).run_in_place().unwrap_err().to_string();
    assert!(error.starts_with("add: y is") && error.contains(REFUSAL), "{error}");
    assert_eq!(x, array("[[1,2]]"));
}

#[test]
fn their_shape_can_be_read_but_not_their_values() {
    assert_eq!(ops::size(&packed("[[1,2,3]]")).run().unwrap(), array("i64:3"));
    let error = packed("[[1]]").view().item::<f32>().unwrap_err();
    assert!(error.to_string().contains(REFUSAL), "{error}");
}
