//! A small call into the caller's output allocates nothing, nor does a repeated run of a graph.

#![allow(unsafe_code, reason = "a global allocator is an unsafe trait")]

#[path = "../../crates/nd4rs/examples/graph/graph.rs"]
mod graph;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeSet;

use nd4rs::descriptor::Arity;
use nd4rs::graph::{Graph, Optimizer, Quantization, Trainer, dims, inputs};
use nd4rs::ndarray::{Array6, arr0, s};
use nd4rs::{Args, Array, DType, LaunchContext, Op, TypeSet, ops};

use nd4rs_tests::networks::NETWORKS;

struct Counting;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: it passes every request on to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn bytes_allocated_by(call: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    call();
    ALLOCATED.get() - before
}

/// The first call may start the global context and reserve scratch memory.
fn bytes_allocated_when_warm(mut call: impl FnMut()) -> usize {
    call();
    bytes_allocated_by(call)
}

#[test]
fn the_counter_sees_a_new_output() {
    let x = Array::zeros(DType::F32, [1000]).unwrap();
    assert!(bytes_allocated_when_warm(|| drop(ops::tanh(&x).run())) >= 4000);
}

/// Zeros with `rank` axes of 8, but for the inputs that are known to need another shape or type.
fn plain_inputs(op: &Op, dtype: DType, rank: usize) -> Vec<Array> {
    let inputs = op.inputs().iter().filter(|input| input.arity() != Arity::Optional);
    let zeros = inputs.map(|input| {
        let rank = match input.name() {
            "threshold" => 0,
            "b" | "alpha" | "ids" | "scores" => 1,
            "wx" | "wr" => 2,
            "x" if op.family() == "recurrent" => 3,
            _ => rank,
        };
        let dtype = if input.types().contains(dtype) { dtype } else { DType::I64 };
        let len = match (op.family(), input.name()) {
            ("signal", _) => 2,
            (_, "boxes") => 4,
            _ => 8,
        };
        Array::zeros(dtype, vec![len; rank]).unwrap()
    });
    zeros.collect()
}

#[test]
fn no_op_allocates_in_a_small_call_by_name() {
    let (launch, mut families) = (LaunchContext::default().with_threads(1), BTreeSet::new());
    let mut allocating = BTreeSet::new();
    let cases = TypeSet::FLOATS.iter().flat_map(|dtype| [(dtype, 2), (dtype, 4)]);
    for (op, (dtype, rank)) in cases.flat_map(|case| nd4rs::all_ops().map(move |op| (op, case))) {
        let inputs = plain_inputs(op, dtype, rank);
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let required = op.arguments().iter().filter(|argument| argument.default().is_none());
        let args = required.fold(Args::new(), |args, argument| {
            args.named(argument.name(), &[1; 3][..argument.width().unwrap_or(1)])
        });
        // Such a plain call fits most ops, and some of each family.
        let Ok(mut outputs) = op.run(&launch, &inputs, &args) else { continue };
        families.insert(op.family());
        let mut outputs: Vec<_> = outputs.iter_mut().map(Array::view_mut).collect();
        let bytes = bytes_allocated_when_warm(|| {
            op.run_into(&launch, &inputs, &args, &mut outputs).unwrap();
        });
        let is_large = outputs.iter().any(|output| output.len() > 1 << 16);
        if bytes > 0 && !is_large {
            allocating.insert(op.name());
        }
    }
    assert_eq!(allocating, BTreeSet::new());
    assert_eq!(families, nd4rs::all_ops().map(|op| op.family()).collect());
}

#[test]
fn nor_does_a_typed_call_on_strided_arrays_of_rank_6() {
    let (x, mut z) = (Array6::<f32>::ones([2; 6]), Array6::<f32>::ones([2; 6]));
    let bytes = bytes_allocated_when_warm(|| {
        ops::lrelu(x.t()).alpha(0.2).run_into(z.slice_mut(s![..;-1, .., .., .., .., ..])).unwrap();
        ops::relu6(&mut z, 0.0).run_in_place().unwrap();
    });
    assert_eq!(bytes, 0);
}

#[test]
fn nor_does_a_prepared_clip_of_hundreds_of_arrays() {
    let (launch, args) = (LaunchContext::default().with_threads(1), Args::new().t([1.0]));
    let op = nd4rs::op("clip_by_global_norm").unwrap();
    let xs = Vec::from_iter(
        (1..300).map(|len| Array::from_vec(vec![1_f32; 7 * len], [7, len]).unwrap()),
    );
    let inputs = Vec::from_iter(xs.iter().map(Array::view));
    let (call, _) =
        op.prepare(&launch, &Vec::from_iter(xs.iter().map(Array::spec)), &args).unwrap();
    let mut outputs = op.run(&launch, &inputs, &args).unwrap();
    let mut outputs = Vec::from_iter(outputs.iter_mut().map(Array::view_mut));
    let bytes = bytes_allocated_when_warm(|| {
        call.run(&launch, &inputs, &args, &mut outputs, false).unwrap()
    });
    assert_eq!(bytes, 0);
}

#[test]
fn nor_does_a_number_as_an_operand() {
    let (x, mut z) = (Array6::<f32>::ones([2; 6]), Array6::<f32>::zeros([2; 6]));
    let bytes = bytes_allocated_when_warm(|| {
        ops::subtract(4, &x).run_into(&mut z).unwrap();
        ops::multiply(&mut z, 0.5).run_in_place().unwrap();
    });
    assert_eq!((bytes, z), (0, Array6::from_elem([2; 6], 1.5)));
}

#[test]
fn nor_does_a_long_chain() {
    let launch = LaunchContext::default().with_threads(1);
    let [x, y, mut z] =
        [[90, 700], [90, 1], [90, 700]].map(|shape| Array::zeros(DType::F32, shape).unwrap());
    let steps = (1..16).step_by(2).map(|at| format!("add(0, {at}); gelu({}, form=tanh)", at + 1));
    let args = Args::new().named("steps", steps.collect::<Vec<_>>().join("; "));
    let chain = nd4rs::op("elementwise_chain").unwrap();
    let bytes = bytes_allocated_when_warm(|| {
        chain.run_into(&launch, &[x.view(), y.view()], &args, &mut [z.view_mut()]).unwrap();
    });
    assert_eq!(bytes, 0);
}

#[test]
fn a_large_element_wise_call_makes_no_temporary() {
    let launch = LaunchContext::default().with_threads(1);
    let [x, g, mut dx] =
        [DType::I32, DType::F16, DType::F16].map(|dtype| Array::zeros(dtype, [700, 700]).unwrap());
    assert_eq!(
        bytes_allocated_by(|| ops::tanh_bp(x.view().transpose(), &g)
            .on(&launch)
            .run_into(&mut dx)
            .unwrap()),
        0
    );
}

#[test]
fn the_graph_example_serves_several_threads_with_no_allocation_per_run() {
    let graph =
        graph::Graph::plan(include_str!("../../crates/nd4rs/examples/graph/xor.json")).unwrap();
    let serve = |request: [f32; 2], expected: f32| {
        let mut buffers = graph.allocate().unwrap();
        buffers[0].as_slice_mut().unwrap().copy_from_slice(&request);
        let bytes = bytes_allocated_when_warm(|| {
            let answer = graph.run(LaunchContext::global(), &mut buffers).unwrap();
            assert_eq!(answer.as_slice::<f32>().unwrap(), [expected]);
        });
        assert_eq!(bytes, 0);
    };
    std::thread::scope(|scope| {
        for (request, expected) in [([0.0, 0.0], 0.0), ([0.0, 1.0], 1.0), ([1.0, 1.0], 0.0)] {
            scope.spawn(move || serve(request, expected));
        }
    });
}

#[test]
fn a_repeated_run_and_a_repeated_training_step_allocate_nothing() {
    for (network, threads) in NETWORKS.into_iter().flat_map(|network| [(network, 1), (network, 2)])
    {
        let (g, launch) = (
            Graph::new(),
            LaunchContext::default().with_threads(threads).with_memory_limit(1 << 30),
        );
        let ([x, labels], optimizer) =
            (network.batch().unwrap(), Optimizer::adam(1e-3).weight_decay(0.1).clip_norm(1.0));
        let mut trainer = Trainer::new(&g, network.loss(&g), optimizer).unwrap().on(&launch);
        let step = || _ = trainer.step(inputs!["x" => &x, "labels" => &labels]).unwrap();
        assert_eq!(bytes_allocated_when_warm(step), 0, "{} on {threads}", network.name);
        let mut runner = g.compile().unwrap().runner().on(&launch);
        let run = || _ = runner.run(inputs!["x" => &x]).unwrap().get("logits").unwrap();
        assert_eq!(bytes_allocated_when_warm(run), 0, "{} on {threads}", network.name);
    }
}

#[test]
fn nor_does_a_token_after_a_prompt_with_quantised_weights_and_a_cache() {
    let g = Graph::new();
    let [token, position] =
        ["token", "position"].map(|name| g.input(name, DType::I64, dims!["tokens"]));
    let zeros = || Array::zeros(DType::F32, [512, 512]).unwrap();
    let (table, cache) = (g.weight("table", zeros()), g.state("cache", zeros()));
    let x = g.matmul(g.gather(table, token), g.weight("w", zeros()));
    let next = g.scatter_upd(cache, position, x);
    g.update(cache, next);
    g.output(
        "z",
        g.scaled_dot_product_attention(x, next, next).causal_offset(g.gather(position, 0)),
    );
    for quantization in [Quantization::INT8, Quantization::INT4.with_activations()] {
        let mut runner = g.quantized(quantization).unwrap().compile().unwrap().runner();
        let positions: Vec<i64> = (0..512).collect();
        let mut read = |positions: &[i64]| {
            let all = nd4rs::View::from_slice(positions, [positions.len()]).unwrap();
            runner.run(inputs!["token" => all.clone(), "position" => all]).unwrap();
        };
        // The prompt leaves the scratch memory, and the first token its plan.
        positions[..33].chunks(32).for_each(&mut read);
        assert_eq!(bytes_allocated_by(|| positions[33..].chunks(1).for_each(read)), 0);
    }
}

#[test]
fn nor_do_subgraphs_states_random_nodes_and_shapes_that_come_back() {
    let g = Graph::new();
    let (flag, x) =
        (g.input("flag", DType::Bool, dims![]), g.input("x", DType::F32, dims!["n", 100]));
    let total = g.state("total", Array::zeros(DType::F32, [100]).unwrap());
    let rows = g.if_else(flag, || [g.dropout(x, 0.5, 1)], || [g.reshape(x, g.shape_of(x))])[0];
    let scanned =
        g.scan(&[total], &[rows], |carried, slices| [carried[0] + slices[0], g.exp(slices[0])]);
    g.update(total, scanned[0]);
    g.output("z", g.mergeadd((0..20).map(|power| g.pow(scanned[1], power))));
    let (mut runner, batches) = (
        g.compile().unwrap().runner(),
        [3, 5].map(|n| Array::zeros(DType::F32, [n, 100]).unwrap()),
    );
    let flags = [arr0(true), arr0(false)];
    let runs = || {
        flags
            .iter()
            .flat_map(|flag| batches.iter().map(move |x| (flag, x)))
            .for_each(|(flag, x)| _ = runner.run(inputs!["flag" => flag, "x" => x]).unwrap())
    };
    assert_eq!(bytes_allocated_when_warm(runs), 0);
}
