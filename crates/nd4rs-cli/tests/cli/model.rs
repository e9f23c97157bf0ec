use nd4rs::graph::{Graph, dims};
use nd4rs::{Array, DType, io};
use serde_json::json;

use crate::support::Shell;

/// A shell with `m.safetensors`, whose `y` is `relu(x·w + b)`, and whose `top` is the index of its largest.
fn with_model() -> Shell {
    let (shell, g) = (Shell::new(), Graph::new());
    let w = g.weight("w", Array::from_vec(vec![1.0_f32, -1.0, 2.0, 0.0], [2, 2]).unwrap());
    let b = g.weight("b", Array::from_vec(vec![0.5_f32, 0.0], [2]).unwrap());
    let y = g.output(
        "y",
        g.relu(g.matmul(g.input("x", DType::F32, dims!["batch", 2]), w).named("the \"first\"") + b),
    );
    g.output("top", g.argmax(y).axes([1]));
    g.save(shell.path("m.safetensors")).unwrap();
    shell
}

#[test]
fn show_lists_the_parts_before_and_after_the_rewrites() {
    let shell = with_model();
    let shown = shell.json("model show m.safetensors");
    assert_eq!(shown["inputs"], json!([{"name": "x", "dtype": "f32", "shape": ["batch", 2]}]));
    assert_eq!(shown["outputs"][1], json!({"name": "top", "dtype": "i64", "shape": ["batch"]}));
    assert_eq!(
        (&shown["weight_bytes"], &shown["ops"]),
        (&json!(24), &json!({"add": 1, "argmax": 1, "matmul": 1, "relu": 1}))
    );
    assert_eq!(
        shell.json("model show m.safetensors --optimised")["ops"],
        json!({"argmax": 1, "fused_dense": 1})
    );
    assert!(
        shell
            .text("model show m.safetensors")
            .starts_with("Inputs\n  x  f32[batch,2]\nOutputs\n  y    f32[batch,2]\n")
    );
    let drawing = shell.text("model show m.safetensors --dot");
    assert!(
        drawing.contains(r#"n0 [label="matmul\nthe \"first\""];"#)
            && drawing.contains(r#"n0 -> n1 [label="f32[?,2]"];"#),
        "{drawing}"
    );
}

#[test]
fn run_takes_inputs_by_name_or_from_a_file_and_saves_under_the_names() {
    let shell = with_model();
    assert_eq!(
        shell.text("model run m.safetensors x=[[1,2]]"),
        "y: f32[1,2]\n[[5.5,   0]]\ntop: i64[1]\n[0]"
    );
    shell.text("run identity [[-1,0]] -o in.npz:x");
    assert_eq!(shell.json("model run m.safetensors in.npz")["names"], json!(["y", "top"]));
    shell.text("model run m.safetensors x=in.npz:x -o out.safetensors --threads 1");
    assert_eq!(
        io::load_all(shell.path("out.safetensors")).unwrap()["top"].as_slice::<i64>().unwrap(),
        [1]
    );
}

#[test]
fn grad_saves_each_gradient_under_its_name() {
    let shell = with_model();
    shell.text("model grad m.safetensors x=[[1,2]] --of y -o g.npz");
    let gradients = io::load_all(shell.path("g.npz")).unwrap();
    assert_eq!(
        ["w", "b"].map(|name| gradients[name].to_string()),
        ["[[1, 0],\n [2, 0]]", "[1, 0]"]
    );
    assert_eq!(shell.text("model grad m.safetensors x=[[1,2]] --of y --wrt x"), "[[1, 2]]");
    shell.assert_fails(
        "model grad m.safetensors x=[[1,2]] --of y -o m.safetensors",
        1,
        "it holds a graph",
    );
}

#[test]
fn bench_times_the_passes_and_each_node() {
    let report = with_model().json("model bench m.safetensors x=f32[8,2] --of y --wrt w --profile");
    assert!(
        ["min_ns", "median_ns", "load_ns"].iter().all(|key| report[key].as_f64().unwrap() > 0.0)
    );
    assert!(
        report["profile"].as_array().unwrap().iter().any(|node| node["op"] == "xw_plus_b_bp"),
        "{report}"
    );
}

#[test]
fn faults_have_the_statuses_of_run() {
    let shell = with_model();
    shell.assert_fails("model run m.safetensors", 2, "the input `x` is missing; the graph has `x`");
    shell.assert_fails(
        "model run m.safetensors X=[[1,2]]",
        2,
        "there is no input `X`; the graph has `x`",
    );
    shell.assert_fails("model run m.safetensors [[1,2]]", 2, "needs a name");
    shell.assert_fails(
        "model run m.safetensors x=[1,2]",
        2,
        "the input `x` must be f32[batch,2], but is f32[2]",
    );
    shell.assert_fails(
        "model grad m.safetensors x=[[1,2]] --of z",
        2,
        "there is no output `z`; the graph has `y`, `top`",
    );
    shell.assert_fails(
        "model grad m.safetensors x=[[1,2]] --of y --wrt v",
        2,
        "there is no weight or input `v`",
    );
    shell.assert_fails(
        "model bench m.safetensors x=f32[100000,2] --memory-limit 1M",
        1,
        "the memory limit is 1048576",
    );
    shell.assert_fails("model show missing.safetensors", 1, "cannot read missing.safetensors");
    shell.text("run identity [1] -o plain.safetensors");
    shell.assert_fails("model show plain.safetensors", 1, "it holds arrays, but no graph");
}
