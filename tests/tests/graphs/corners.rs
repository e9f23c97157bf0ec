//! Graphs whose shapes mislead, and memory that must not add up.

use nd4rs::DType::{Bool, F32, I64};
use nd4rs::LaunchContext;
use nd4rs::graph::{CompileOptions, Graph, Optimizer, Trainer, dims, inputs};
use nd4rs::ndarray::{arr0, array};

use crate::support::{numbers, run, uniform, vector};

#[test]
fn a_length_that_looks_fixed_is_still_summed_over() {
    let g = Graph::new();
    let (x, w) =
        (g.input("x", F32, dims![1, 1, 1, "t"]), g.weight("w", uniform(F32, &[1, 1, 1, 1], 0)));
    let frames = g.avgpool2d(x, [1, 1]).stride([1, 100_000]);
    g.output("dw", g.gradients(frames + w, [w])[0]);
    g.output("spread", g.broadcast_to(w, g.shape_of(frames)));
    let outputs = run(&g, inputs!["x" => &uniform(F32, &[1, 1, 1, 300_000], 1)]);
    assert_eq!((numbers(&outputs[0]), outputs[1].len()), (vec![3.0], 3));
}

#[test]
fn a_number_with_axes_raises_a_rank_that_is_not_known() {
    let g = Graph::new();
    g.output("z", g.pow(g.unique(g.input("x", F32, dims![3])), g.reshape(2.0, [1, 1])));
    assert_eq!(run(&g, inputs!["x" => &array![1.0_f32, 2.0, 3.0]])[0].shape(), [1, 3]);
}

#[test]
fn two_named_lengths_can_fit_two_fixed_ones() {
    let g = Graph::new();
    g.output(
        "z",
        g.stack([g.input("x", F32, dims!["n", "m"]), g.constant(uniform(F32, &[3, 5], 0))]),
    );
    assert_eq!(run(&g, inputs!["x" => &uniform(F32, &[3, 5], 1)])[0].shape(), [2, 3, 5]);
}

#[test]
fn a_layer_is_shared_by_its_name_also_within_a_loop() {
    let g = Graph::new();
    let (nn, x) = (g.layers(0), g.input("x", F32, dims!["n", 4]));
    let cell = |x| g.tanh(nn.linear("cell", x, 4));
    g.output("unrolled", cell(cell(x)));
    g.output("looped", g.repeat_while(true, 2, &[x], |_, carried| (true, [cell(carried[0])]))[0]);
    let outputs = run(&g, inputs!["x" => &uniform(F32, &[3, 4], 1)]);
    assert!(outputs[0] == outputs[1] && g.weight_names() == ["cell.weight", "cell.bias"]);
}

#[test]
fn a_shape_that_a_loop_changes_is_not_folded() {
    let g = Graph::new();
    let grow = |_, carried: &[_]| (true, [g.concat([carried[0]; 2]).axis(0), g.size(carried[0])]);
    g.output("sizes", g.repeat_while(true, 3, &[g.input("x", I64, dims![1])], grow)[1]);
    assert_eq!(numbers(&run(&g, inputs!["x" => &vector(&[0_i64])])[0]), [1.0, 2.0, 4.0]);
}

#[test]
fn neither_folded_constants_nor_branches_add_up() {
    const LEN: usize = 1 << 16;
    let g = Graph::new();
    let (flag, x) = (g.input("flag", Bool, dims![]), g.input("x", F32, dims![LEN]));
    let w = (0..50).fold(g.weight("w", vector(&[0.0_f32; LEN])), |w, _| w + 1.0);
    g.output("z", (0..50).fold(x * w, |x, _| g.if_else(flag, || [x + 1.0], || [x])[0]));
    let launch = LaunchContext::default().with_memory_limit(8 * 4 * LEN);
    assert_eq!(g.optimized(&launch).unwrap().outline().unwrap().nodes.len(), 101);
    let mut runner = g.compile_with(CompileOptions::new().on(&launch)).unwrap().runner();
    let z = runner
        .run(inputs!["flag" => &arr0(true), "x" => &vector(&[2.0_f32; LEN])])
        .unwrap()
        .get("z")
        .unwrap();
    assert_eq!(z.as_slice::<f32>().unwrap(), [150.0; LEN]);
}

#[test]
fn a_trainer_leaves_the_other_head_alone_also_when_it_is_resumed() {
    let (g, folder) = (Graph::new(), tempfile::tempdir().unwrap());
    let (nn, x) = (g.layers(0), g.input("x", F32, dims!["n", 1]));
    let [loss, _] = ["own", "other"].map(|name| g.reduce_mean(nn.batch_norm(name, x)));
    nn.batch_norm("third", g.input("y", F32, dims!["n", 1]));
    let trainer = Trainer::new(&g, loss, Optimizer::sgd(0.1)).unwrap();
    let later = g.state("later", vector(&[0.0_f32]));
    g.update(later, later + 1.0);
    trainer.save(folder.path().join("t.safetensors")).unwrap();

    for mut trainer in [Trainer::load(folder.path().join("t.safetensors")).unwrap(), trainer] {
        trainer.step(inputs!["x" => &array![[5.0_f32], [15.0]]]).unwrap();
        let held = ["own.running_mean", "other.running_mean", "later"]
            .map(|name| numbers(&*trainer.graph().array(name).unwrap())[0]);
        assert_eq!(held, [1.0, 0.0, 0.0]);
    }
}

#[test]
fn an_op_with_only_optional_outputs_takes_an_input_of_unknown_shape() {
    let (x, weights) =
        (uniform(F32, &[2, 1, 3], 0), [[3, 8], [2, 8]].map(|shape| uniform(F32, &shape, 1)));
    let g = Graph::new();
    let shaped = g.reshape(g.constant(x.clone()), g.input("shape", I64, dims!["rank"]));
    g.output(
        "h",
        g.lstm_layer(shaped, g.constant(weights[0].clone()), g.constant(weights[1].clone())),
    );
    let expected = nd4rs::ops::lstm_layer(&x, &weights[0], &weights[1]).run().unwrap();
    assert_eq!(run(&g, inputs!["shape" => &vector(&[2_i64, 1, 3])]), expected);
}
