//! The runner: states, the arena, limits, threads, seeds, and ops of one's own.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use nd4rs::DType::{F32, F64, I64};
use nd4rs::graph::{CompileOptions, Error, Graph, dims, inputs};
use nd4rs::loops::{copy, fill, formula, map, zip};
use nd4rs::ndarray::{arr0, array};
use nd4rs::{Args, Array, ErrorKind, InOut, LaunchContext, custom_op, op};

use crate::support::{numbers, run, uniform, vector};

static GRADIENTS_FOR_Y: AtomicUsize = AtomicUsize::new(0);
static CANCEL: std::sync::LazyLock<Arc<AtomicBool>> = std::sync::LazyLock::new(Arc::default);

custom_op! {
    /// `scale·x²`, whatever `y` is.
    scaled_square {
        inputs: [x: FLOATS, y: FLOATS], outputs: [z: same_as(x)], t_args: [scale = 1.0], shape: x,
        gradient: scaled_square_bp,
    }
    |launch| map(launch, InOut::new(x, z), formula!([scale], |x| x * x * scale))
}

custom_op! {
    /// Its gradients. It counts those for `y`.
    scaled_square_bp {
        inputs: [x: FLOATS, y: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)], t_args: [scale = 1.0],
        shape: (x, y), skippable: [dy],
    }
    |launch| {
        GRADIENTS_FOR_Y.fetch_add(dy.iter().len(), Relaxed);
        dy.map_or(Ok(()), |dy| fill(launch, dy, 0))?;
        zip(launch, InOut::new(x, dx), g, formula!([scale], |x, g| x * g * (2.0 * scale)))
    }
}

op! {
    /// A copy of `x` that raises the flag.
    cancelling { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch| copy(launch, x, z).map(|()| CANCEL.store(true, Relaxed))
}

#[test]
fn an_op_of_your_own_is_a_node_and_computes_only_the_gradients_that_are_asked_for() {
    let gradient_for = |target: usize| {
        let g = Graph::new();
        let x = [g.input("x", F32, dims![2]), g.weight("y", vector(&[1.0_f32]))];
        g.output(
            "slope",
            g.gradients(g.node(&SCALED_SQUARE, x, Args::new()).with("scale", 5.0), [x[target]])[0],
        );
        numbers(&run(&g, inputs!["x" => &array![1.0_f32, 2.0]])[0])
    };
    assert_eq!((gradient_for(0), GRADIENTS_FOR_Y.load(Relaxed)), (vec![10.0, 20.0], 0));
    assert_eq!((gradient_for(1), GRADIENTS_FOR_Y.load(Relaxed) > 0), (vec![0.0], true));
}

#[test]
fn each_runner_has_its_own_states_and_a_run_reads_the_old_ones() {
    let g = Graph::new();
    let [a, b, total] = [("a", 1), ("b", 2), ("total", 0)]
        .map(|(name, value)| g.state(name, vector(&[value; 100])));
    let next = total + g.input("x", nd4rs::DType::I32, dims![]);
    g.output("before", g.reverse(total));
    g.output("after", next * 10);
    [(a, b), (b, a), (total, next)].into_iter().for_each(|(state, next)| g.update(state, next));

    let program = g.compile().unwrap();
    let mut runner = program.runner();
    for (turn, total) in [0, 5, 10].into_iter().enumerate() {
        let firsts: Vec<_> = runner
            .run(inputs!["x" => &arr0(5)])
            .unwrap()
            .iter()
            .map(|(_, output)| numbers(output)[0])
            .collect();
        assert_eq!(firsts, [total, 10 * (total + 5)].map(f64::from));
        assert_eq!(
            ["a", "b"].map(|name| numbers(runner.state(name).unwrap())[99]),
            if turn == 1 { [1.0, 2.0] } else { [2.0, 1.0] }
        );
    }
    runner.set_state("total", vector(&[7; 100])).unwrap();
    assert_eq!(
        numbers(runner.run(inputs!["x" => &arr0(0)]).unwrap().get("before").unwrap())[0],
        7.0
    );
    assert_eq!(numbers(program.runner().state("total").unwrap())[0], 0.0);
    assert_eq!(
        runner.set_state("total", vector(&[7])).unwrap_err().to_string(),
        "`total` is i32[100], but is given i32[1]"
    );
}

#[test]
fn views_and_last_readers_take_no_memory_of_their_own() {
    const BYTES: usize = 4 * 300 * 200;
    let g = Graph::new();
    let x = g.input("x", F32, dims!["rows", 200]);
    let chain = (0..10)
        .fold(g.exp(g.transpose(x)), |x, _| g.reshape(g.softmax(g.expand_dims(x, 0)), [200, -1]));
    g.output("z", g.reduce_sum(g.slice(chain, [1, 0], [5, -1])));
    let mut runner = g.compile().unwrap().runner();
    for rows in [300, 100, 300] {
        runner.run(inputs!["x" => &uniform(F32, &[rows, 200], 1)]).unwrap();
        assert!((BYTES..BYTES + 1000).contains(&runner.arena_size()), "{}", runner.arena_size());
    }
}

#[test]
fn an_input_with_any_strides_is_read_where_it_lies() {
    let g = Graph::new();
    let x = g.input("x", F64, dims![2, 3]);
    g.output("flat", g.reshape(x, [6]));
    g.output("same", x);
    let (mut runner, x) =
        (g.compile().unwrap().runner(), array![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]);
    for x in [x.t(), x.t().as_standard_layout().view(), x.t()] {
        assert!(
            runner
                .run(inputs!["x" => x])
                .unwrap()
                .iter()
                .all(|(_, output)| output.as_slice::<f64>().unwrap()
                    == [1.0, 2.0, 3.0, 4.0, 5.0, 6.0])
        );
    }
}

#[test]
fn the_memory_limit_covers_the_whole_run_and_the_folding() {
    let g = Graph::new();
    let x = g.input("x", F32, dims!["n"]);
    g.output("z", g.reduce_sum(g.concat([g.exp(x), g.sin(x), g.cos(x)]).axis(0)));
    let launch = LaunchContext::default().with_memory_limit(1 << 20);
    let mut runner = g.compile_with(CompileOptions::new().on(&launch)).unwrap().runner();
    let mut kind = |n| {
        runner
            .run(inputs!["x" => &Array::zeros(F32, [n]).unwrap()])
            .err()
            .and_then(|error| error.kind())
    };
    assert_eq!([kind(30_000), kind(50_000), kind(30_000)], [None, Some(ErrorKind::Memory), None]);

    let g = Graph::new();
    g.output("z", g.reduce_sum(g.exp(g.fill(1.0, [1_i64 << 40]))));
    let program = g.compile_with(CompileOptions::new().on(&launch)).unwrap();
    assert_eq!(program.runner().run(inputs![]).unwrap_err().kind(), Some(ErrorKind::Memory));
}

#[test]
fn a_run_is_cancelled_between_nodes_and_within_a_loop() {
    let g = Graph::new();
    let (x, count) = (g.input("x", I64, dims![]), g.state("count", Array::zeros(I64, []).unwrap()));
    g.update(count, count + 1);
    g.output("z", g.node(&CANCELLING, [x], Args::new()) + 1);
    let mut runner = g.compile().unwrap().runner().cancel_on(Arc::clone(&CANCEL));
    assert!(matches!(runner.run(inputs!["x" => &arr0(1_i64)]), Err(Error::Cancelled)));
    assert_eq!(runner.state("count").unwrap().item::<i64>().unwrap(), 0);

    let g = Graph::new();
    g.output(
        "z",
        g.repeat_while(true, i64::MAX, &[g.input("x", I64, dims![])], |turn, carried| {
            (g.greater(turn, -1), [carried[0]])
        })[0],
    );
    let flag = Arc::new(AtomicBool::new(false));
    let mut runner = g.compile().unwrap().runner().cancel_on(Arc::clone(&flag));
    let running = std::thread::spawn(move || runner.run(inputs!["x" => &arr0(1_i64)]).map(drop));
    std::thread::sleep(std::time::Duration::from_millis(20));
    flag.store(true, Relaxed);
    assert!(matches!(running.join().unwrap(), Err(Error::Cancelled)));
}

#[test]
fn a_random_node_draws_anew_in_each_run_and_its_gradient_sees_the_same() {
    let g = Graph::new();
    let x = g.input("x", F32, dims![40]);
    let dropped = g.output("dropped", g.dropout(x, 0.5, 7));
    g.output("slope", g.gradients(dropped, [x])[0]);
    g.output("turns", g.repeat_while(true, 2, &[], |_, _| (true, [g.random_normal(7, [1])]))[0]);
    let (program, ones) = (g.compile().unwrap(), vector(&[1.0_f32; 40]));
    let draws = |seed| {
        let mut runner = program.runner();
        runner.set_seed(seed);
        [0, 1].map(|_| {
            runner
                .run(inputs!["x" => &ones])
                .unwrap()
                .iter()
                .map(|(_, output)| numbers(output))
                .collect::<Vec<_>>()
        })
    };
    let [first, second] = draws(1);
    assert!(
        first[0] == first[1]
            && second[0] == second[1]
            && first[0] != second[0]
            && first[2][0] != first[2][1]
    );
    assert!(draws(1)[0] == first && draws(2)[0] != first);
}

#[test]
fn threads_share_a_program() {
    let g = Graph::new();
    g.output(
        "z",
        g.matmul(
            g.input("x", F32, dims!["n", 2]),
            g.weight("w", Array::from_vec(vec![1.0_f32; 32], [2, 16]).unwrap()),
        ),
    );
    let program = &g.compile().unwrap();
    let sum = |n: usize| {
        numbers(
            program
                .runner()
                .run(inputs!["x" => &Array::from_vec(vec![0.5_f32; 2 * n], [n, 2]).unwrap()])
                .unwrap()
                .get("z")
                .unwrap(),
        )
        .iter()
        .sum::<f64>()
    };
    let sums = std::thread::scope(|scope| {
        [1, 2, 3].map(|n| scope.spawn(move || sum(n))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(sums, [16.0, 32.0, 48.0]);
}

#[test]
fn a_chain_of_100_000_nodes_needs_no_deep_stack() {
    let g = Graph::new();
    let x = g.input("x", F64, dims!["n"]);
    let z = g.output("z", (0..50_000).fold(x, |x, _| -(x + 1.0)));
    g.output("slope", g.gradients(z, [x])[0]);
    let mut runner = g.compile().unwrap().runner();
    assert_eq!(
        runner
            .run(inputs!["x" => &array![3.0]])
            .unwrap()
            .iter()
            .map(|(_, output)| numbers(output))
            .collect::<Vec<_>>(),
        [[3.0], [1.0]]
    );
}

#[test]
fn numbers_take_the_type_of_the_other_operand() {
    let g = Graph::new();
    let [byte, half] =
        [nd4rs::DType::U8, nd4rs::DType::F16].map(|dtype| g.input(dtype.name(), dtype, dims![]));
    let types = [byte + 1, 2 * half, byte / 2.0, g.select(g.greater(half, 0), half, 0)]
        .map(|value| value.element_type().name());
    assert_eq!(types, ["u8", "f16", "f32", "f16"]);
    g.output("z", byte + 256);
    assert!(g.compile().unwrap_err().to_string().ends_with("the number 256 does not fit u8"));
}
