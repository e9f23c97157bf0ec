//! What a model becomes, and what is said of one that nd4rs cannot run.

use nd4rs::Array;
use nd4rs::graph::inputs;

use crate::writer::*;

nd4rs::onnx::operators! {
    "own";
    "Shift" 1 => |node| node.gives(node.input(0)? + node.int("by", 1)?),
}

#[test]
fn float_initialisers_are_weights_under_their_names() {
    let indices = header("order", 7, &[2]).int(7, -1).int(7, 0);
    let g = load(model(
        &[node("Mul x layer.w -> y"), node("Gather y order -> z")],
        &[tensor("layer.w", &[2], &[2.0, 3.0]), indices],
    ));
    assert_eq!(g.weight_names(), ["layer.w"]);
    assert_eq!(run(&g, &[1.0, 10.0]), [30.0, 2.0]);
}

#[test]
fn nodes_may_stand_in_any_order() {
    let g = load(model(&[node("Neg y -> z"), node("Relu x -> y")], &[]));
    assert_eq!(run(&g, &[-1.0, 2.0]), [0.0, -2.0]);
}

#[test]
fn a_function_is_inlined_with_the_attributes_of_its_call() {
    let reference = Message::default().bytes(1, "by").bytes(21, "step").int(20, 2);
    let twice = function(
        "Twice",
        ["own.Shift x -> y", "own.Shift y -> z"].map(|text| node(text).bytes(5, &reference)),
    );
    let calls = [node("own.Twice x -> y").with_int("step", 10), node("own.Twice y -> z")];
    assert_eq!(run(&load(model(&calls, &[]).bytes(25, twice)), &[0.5]), [22.5]);
}

#[test]
fn a_branch_reads_the_values_around_it() {
    let branch = node("If is_positive -> z")
        .with_graph("then_branch", subgraph([node("Mul x sum -> z")]))
        .with_graph("else_branch", subgraph([node("Neg x -> z")]));
    let nodes = [node("ReduceSum x -> sum"), node("Greater sum zero -> is_positive"), branch];
    let g = load(model(&nodes, &[tensor("zero", &[], &[0.0])]));
    assert_eq!([run(&g, &[1.0, 2.0]), run(&g, &[1.0, -2.0])], [[3.0, 6.0], [-1.0, 2.0]]);
}

#[test]
fn one_error_lists_all_that_is_missing() {
    let nodes = [
        node("Frobnicate x -> a"),
        node("ai.onnx.ml.Scaler a -> b"),
        node("Relu b -> c").with_int("leak", 1),
        node("Cast c -> d").with_int("to", 14),
        node("StringConcat d words -> z"),
    ];
    assert_mentions(
        &refusal(model(&nodes, &[header("words", 8, &[0])])),
        &[
            "Frobnicate",
            "ai.onnx.ml.Scaler",
            "`leak` of Relu",
            "complex64",
            "StringConcat",
            "type string",
        ],
    );
    for opset in [6, 1000] {
        assert_mentions(
            &refusal(model_in(opset, &[node("Relu x -> z")], &[])),
            &[&format!("opset {opset}")],
        );
    }
}

#[test]
fn an_error_names_the_node_of_the_model() {
    let add = |x| [node(&format!("Add {x} b -> z")).bytes(3, "/head/Add")];
    let weights = [tensor("a", &[2], &[0.0; 2]), tensor("b", &[3], &[0.0; 3])];
    assert_mentions(&refusal(model(&add("a"), &weights)), &["/head/Add", "[2]", "[3]"]);
    assert_mentions(&refusal(model(&add("nowhere"), &weights)), &["/head/Add", "`nowhere`"]);

    let mut runner = load(model(&add("x"), &weights)).compile().unwrap().runner();
    let x = Array::from_vec(vec![0.0_f32; 2], [2]).unwrap();
    assert_mentions(
        &runner.run(inputs!["x" => &x]).unwrap_err().to_string(),
        &["/head/Add", "[2]", "[3]"],
    );
}
