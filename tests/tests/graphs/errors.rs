//! A wrong graph gets one error, which names the node and the line that made it.

use nd4rs::DType::{F32, I64};
use nd4rs::graph::{Graph, Value, dims, inputs};
use nd4rs::{Array, ErrorKind};

use crate::support::{try_run, uniform};

/// The message for a graph of `x`, a `f32[batch,64]`, with this file's name and its lines taken out.
fn message(build: impl for<'g> Fn(&'g Graph, Value<'g>) -> Value<'g>) -> String {
    let g = Graph::new();
    g.output("z", g.tanh(build(&g, g.input("x", F32, dims!["batch", 64]))) + 1.0);
    let message = g.compile().unwrap_err().to_string();
    let (part, rest) = message.split_once(concat!(", made at ", file!(), ":")).expect(&message);
    format!("{part}: {}", rest.split_once(": ").unwrap().1)
}

#[test]
fn the_first_fault_comes_out_of_compiling_with_its_line() {
    let g = Graph::new();
    let x = g.input("x", F32, dims![2, 3]);
    let (wrong, line) = (g.matmul(x, x), line!());
    g.output("z", g.reshape(wrong + x, [7]));
    let error = g.compile().unwrap_err();
    assert!(
        error.to_string().starts_with(&format!(
            "node `matmul#0`, made at {}:{line}:28: matmul: x has 3 columns",
            file!()
        )),
        "{error}"
    );
    assert_eq!(error.kind(), Some(ErrorKind::Shape));
}

#[test]
fn each_kind_of_fault_is_named() {
    let other = Graph::new();
    let cases = [
        (
            message(|g, x| [g.matmul(x, x).transpose_y(true), g.softmax(x).axis(9)][0]),
            "axis 9 is out of range",
        ),
        (
            message(|g, x| g.if_else(x, || [g.layers(0).batch_norm("bn", x)], || [x])[0]),
            "the update of `bn.running_mean`: it cannot be within a branch or a loop",
        ),
        (message(|g, x| g.layers(0).dropout(x, 1.5)), "the probability must be from 0 to below 1"),
        (
            message(|g, x| {
                g.repeat_while(true, i64::MAX, &[x], |_, carried| (true, [carried[0]]))[0]
            }),
            "it would never end",
        ),
        (
            message(|g, x| g.matmul(x, g.weight("w", uniform(F32, &[32, 10], 0))).named("head")),
            "node `head`: matmul: x has 64 columns but y has 32 rows",
        ),
        (message(|g, x| g.softmax(x).axis(2)), "softmax: axis 2 is out of range for rank 2"),
        (message(|g, x| g.relu(x).stride(2)), "relu: unknown argument `stride`; it takes cutoff"),
        (message(|g, x| g.bitwise_and(x, x)), "bitwise_and: x must be an integer, but is f32"),
        (message(|_, x| x.axis(1)), "only the result of an op has options"),
        (
            message(|g, x| g.split(x, 2).axis(1).outputs::<3>()[2]),
            "split: this call has 2 outputs, but 3 are taken",
        ),
        (
            message(|g, x| x + g.input("x", F32, dims![])),
            "input `x`: two inputs, weights or states are named `x`",
        ),
        (message(|g, _| g.get("y")), "there is no value `y`; the graph has `x`"),
        (
            message(|g, x| g.layers(0).linear("fc", g.transpose(x), 3)),
            "layer `fc`: its input needs a fixed length along axis -1, but is f32[64,?]",
        ),
        (
            message(|g, x| g.if_else(x, || [x], || [g.cast(x, I64)])[0]),
            "result 0 is f32[?,64] in one branch, and i64[?,64] in the other",
        ),
        (message(|g, x| g.gradients(g.bitcast(x, F32), [x])[0]), "`bitcast` has no gradient: it"),
        (
            message(|g, x| g.gradients(g.gradients(g.sin(x), [x])[0], [x])[0]),
            "`sin_bp` has no gradient: it is a gradient itself",
        ),
        (
            message(|g, x| g.gradients(g.igamma(x, 2.0), [x])[0]),
            "`igamma` has no gradient for its input `x`",
        ),
    ];
    for (message, expected) in cases {
        assert!(message.contains(expected), "{message}");
    }
    let g = Graph::new();
    g.output("z", g.input("x", F32, dims![]) + other.input("y", F32, dims![]));
    assert!(g.compile().unwrap_err().to_string().ends_with("it is given a value of another graph"));
}

#[test]
fn a_value_cannot_leave_its_subgraph() {
    let message = message(|g, x| {
        let mut inner = x;
        let then = || {
            inner = x + 1.0;
            [inner]
        };
        g.if_else(x, then, || [x]);
        inner * 2.0
    });
    assert!(
        message.ends_with("a value of a subgraph is read outside it, and not as its result"),
        "{message}"
    );
}

#[test]
fn a_graph_that_only_some_lengths_fit_compiles_and_a_run_names_the_node() {
    let g = Graph::new();
    let (x, y) = (g.input("x", F32, dims!["n"]), g.input("y", F32, dims!["m", "k"]));
    g.output(
        "z",
        g.reshape(x, [7, 3]).named("grid") + g.matmul(y, g.constant(uniform(F32, &[37, 3], 0))),
    );
    let run = |n| {
        try_run(&g, true, inputs!["x" => &uniform(F32, &[n], 1), "y" => &uniform(F32, &[7, 37], 2)])
    };
    assert_eq!(run(21).unwrap()[0].shape(), [7, 3]);
    let error = run(20).unwrap_err().to_string();
    assert!(error.starts_with("node `grid`, made at ") && error.contains(": reshape: "), "{error}");
}

#[test]
fn a_wrong_input_is_named() {
    let g = Graph::new();
    g.output("z", g.input("x", F32, dims!["n", 2]) + g.input("y", F32, dims!["n", 1]));
    let mut runner = g.compile().unwrap().runner();
    let [x, y, short] = [[3, 2], [3, 1], [1, 1]].map(|shape| uniform(F32, &shape, 0));
    let mut message = |inputs: &[(&str, nd4rs::View)]| runner.run(inputs).unwrap_err().to_string();
    assert_eq!(message(inputs!["x" => &x]), "the input `y` is missing; the graph has `x`, `y`");
    assert_eq!(
        message(inputs!["x" => &x, "Y" => &y]),
        "there is no input `Y`; the graph has `x`, `y`"
    );
    assert_eq!(message(inputs!["x" => &x, "y" => &y, "x" => &x]), "the input `x` is given twice");
    assert_eq!(
        message(inputs!["y" => &x, "x" => &x]),
        "the input `y` must be f32[n,1], but is f32[3,2]"
    );
    assert_eq!(
        message(inputs!["x" => &x, "y" => &short]),
        "`n` is 3 in the input `x`, but 1 in `y`"
    );
    let mut z = Array::zeros(F32, [2, 3]).unwrap();
    let error = runner
        .run_into(inputs!["x" => &x, "y" => &y], &mut [z.view_mut()])
        .unwrap_err()
        .to_string();
    assert!(error.ends_with("`z` is f32[3,2], but is given f32[2,3]"), "{error}");
}
