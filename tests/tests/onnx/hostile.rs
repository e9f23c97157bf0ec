//! Damaged and hostile models. `tests/onnx/mangled.py` mangles the nodes of every operator.

use nd4rs::graph::{CompileOptions, inputs};
use nd4rs::{Array, LaunchContext};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::writer::*;

/// It has a function, a subgraph, and tensors both within the message and left in the file.
fn sample() -> Message {
    let branch = node("If is_positive -> z")
        .with_graph("then_branch", subgraph([node("own.Gate y -> z")]))
        .with_graph("else_branch", subgraph([node("Softmax y -> z").with_int("axis", 0)]));
    let nodes = [
        node("MatMul x w -> y"),
        node("ReduceSum y -> sum"),
        node("Less zero sum -> is_positive"),
        branch,
    ];
    let gate = function("Gate", [node("Sigmoid x -> gate"), node("Mul x gate -> z")]);
    model(&nodes, &[tensor("w", &[2, 32], &[0.5; 64]), tensor("zero", &[], &[0.0])]).bytes(25, gate)
}

#[test]
fn a_model_that_is_cut_anywhere_is_refused() {
    let whole = sample();
    assert_eq!(run(&load(whole.clone()), &[100.0, 100.0]), [100.0; 32]);
    for len in 0..whole.0.len() {
        refusal(Message(whole.0[..len].to_vec()));
    }
    assert_mentions(&refusal(Message(whole.0[..200].to_vec())), &["truncated"]);
    assert_mentions(&refusal(Message(b"<!DOCTYPE html>".to_vec())), &["no ONNX model"]);
}

#[test]
fn mangled_bytes_give_a_result_or_an_error() {
    let (mut random, mut ran) = (SmallRng::seed_from_u64(0), 0);
    let launch = LaunchContext::default().with_memory_limit(1 << 24);
    let x = Array::from_vec(vec![1.0_f32, 2.0], [2]).unwrap();
    for _ in 0..5000 {
        let mut bytes = sample().0;
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(..bytes.len());
            bytes[at] = [random.random(), bytes[at] ^ 1 << random.random_range(0..8), 0xff]
                [random.random_range(0..3)];
        }
        let program = nd4rs::onnx::load_bytes(bytes)
            .and_then(|g| g.compile_with(CompileOptions::new().on(&launch)));
        ran += usize::from(
            program.is_ok_and(|program| program.runner().run(inputs!["x" => &x]).is_ok()),
        );
    }
    assert!((200..4000).contains(&ran), "{ran} ran, so the mangling is too harsh or too mild");
}

#[test]
fn a_cycle_is_refused() {
    assert_mentions(&refusal(model(&[node("Add x z -> y"), node("Relu y -> z")], &[])), &["cycle"]);
    assert_mentions(
        &refusal(model(&[node("Relu x -> z"), node("Neg x -> z")], &[])),
        &["two nodes give `z`"],
    );
    let recursive = function("Again", [node("own.Again x -> z")]);
    assert_mentions(
        &refusal(model(&[node("own.Again x -> z")], &[]).bytes(25, recursive)),
        &["calls itself"],
    );
}

#[test]
fn deep_nesting_is_refused() {
    for depth in [28, 2000] {
        let nested = (0..depth).fold(node("Relu x -> z"), |inner, _| {
            node("If condition -> z")
                .with_graph("then_branch", subgraph([inner]))
                .with_graph("else_branch", subgraph([node("Neg x -> z")]))
        });
        let condition = node("IsNaN x -> condition");
        assert_mentions(&refusal(model(&[condition, nested], &[])), &["nest"]);
    }
}

#[test]
fn functions_that_double_their_nodes_are_refused() {
    let doubling = |level: usize| {
        let calls = ["x -> y", "y -> z"].map(|ends| node(&format!("own.F{} {ends}", level + 1)));
        function(&format!("F{level}"), calls)
    };
    let functions = (0..30).map(doubling).chain([function("F30", [node("Identity x -> z")])]);
    assert_mentions(
        &refusal(model(&[node("own.F0 x -> z")], &[]).each(25, functions)),
        &["too many nodes"],
    );
}

#[test]
fn a_tensor_must_have_the_bytes_of_its_shape() {
    for shape in [&[3][..], &[1 << 40], &[-1], &[1 << 62, 1 << 62], &[1; 100]] {
        for values in [&[0.0; 2][..], &[0.0; 100], &[]] {
            assert_mentions(
                &refusal(model(&[node("Add x w -> z")], &[tensor("w", shape, values)])),
                &["`w`"],
            );
        }
    }
}

#[test]
fn the_nodes_are_held_to_the_memory_limit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("long.onnx");
    let links = (0..20_000).map(|index| node(&format!("Neg v{index} -> v{}", index + 1)));
    let nodes: Vec<_> = links.chain([node("Neg x -> v0"), node("Neg v20000 -> z")]).collect();
    std::fs::write(&path, model(&nodes, &[])).unwrap();
    let error = nd4rs::onnx::load_on(&path, &LaunchContext::default().with_memory_limit(1 << 20));
    assert_mentions(&error.unwrap_err().to_string(), &["limit"]);
    assert_eq!(run(&nd4rs::onnx::load(path).unwrap(), &[3.0]), [3.0]);
}
