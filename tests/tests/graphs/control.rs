//! Branches, loops, and shapes that depend on the data.

use nd4rs::DType::{Bool, F32, F64, I32, I64};
use nd4rs::graph::{Graph, dims, inputs};
use nd4rs::ndarray::{arr0, array};

use crate::support::{numbers, run, try_run, vector};

#[test]
fn only_the_branch_that_is_taken_runs() {
    let g = Graph::new();
    let (flag, x) = (g.input("flag", Bool, dims![]), g.input("x", I32, dims!["n"]));
    let doubled = x * 2;
    let chosen = g.if_else(flag, || [12 / doubled], || [g.concat([x, doubled]).axis(0)])[0];
    g.output("z", chosen + 1);

    let mut runner = g.compile().unwrap().runner();
    let mut z = |flag: bool, x: &[i32]| {
        runner
            .run(inputs!["flag" => &arr0(flag), "x" => &vector(x)])
            .map(|outputs| numbers(outputs.get("z").unwrap()))
    };
    assert_eq!(z(true, &[1, 2]).unwrap(), [7.0, 4.0]);
    assert_eq!(z(false, &[0, 2]).unwrap(), [1.0, 3.0, 1.0, 5.0]);
    let error = z(true, &[0, 2]).unwrap_err().to_string();
    assert!(error.contains("`If#") && error.contains("`divide#"), "{error}");
    assert_eq!(z(true, &[3, 6]).unwrap(), [3.0, 2.0]);
}

#[test]
fn a_gradient_goes_through_nested_branches() {
    let g = Graph::new();
    let (x, y) = (g.input("x", F64, dims![]), g.input("y", F64, dims![]));
    let product = x * y;
    let inner = || g.if_else(g.greater(y, 0.0), || [product * x], || [y])[0];
    let z = g.if_else(g.greater(x, 0.0), || [inner() + x], || [g.exp(x)])[0];
    g.output("slopes", g.stack(g.gradients(z * 2.0, [x, y])));
    let slopes = |x: f64, y: f64| numbers(&run(&g, inputs!["x" => &arr0(x), "y" => &arr0(y)])[0]);
    assert_eq!(
        [slopes(3.0, 5.0), slopes(3.0, -5.0), slopes(0.0, 5.0)],
        [[62.0, 18.0], [2.0, 2.0], [2.0, 0.0]]
    );
}

#[test]
fn a_loop_carries_a_value_that_grows_and_stacks_another() {
    let g = Graph::new();
    let (turns, step) = (g.input("turns", I64, dims![]), g.input("step", I64, dims![2]));
    let results = g.repeat_while(true, turns, &[g.constant(vector(&[9_i64]))], |turn, carried| {
        let longer = g.concat([carried[0], g.reshape(turn, [1])]).axis(0);
        (g.less(turn, 2), [longer, step * turn])
    });
    g.output("list", results[0]);
    g.output("stack", results[1]);
    let outputs =
        |turns: i64| run(&g, inputs!["turns" => &arr0(turns), "step" => &array![1_i64, 10]]);
    assert_eq!(
        outputs(2).iter().map(numbers).collect::<Vec<_>>(),
        [&[9.0, 0.0, 1.0][..], &[0.0, 0.0, 1.0, 10.0]]
    );
    assert_eq!(
        outputs(100).iter().map(|output| output.shape().to_vec()).collect::<Vec<_>>(),
        [&[4][..], &[3, 2]]
    );
    assert_eq!(
        outputs(0).iter().map(|output| output.shape().to_vec()).collect::<Vec<_>>(),
        [&[1][..], &[0, 2]]
    );
}

#[test]
fn a_scan_swaps_what_it_carries_and_checks_its_sequences() {
    let g = Graph::new();
    let (xs, ys) = (g.input("xs", F32, dims!["n"]), g.input("ys", F32, dims!["m"]));
    let initial = [g.reduce_min(xs), g.reduce_max(xs)];
    let results = g.scan(&initial, &[xs, ys], |carried, slices| {
        [carried[1], carried[0], carried[0] + slices[0] * slices[1]]
    });
    g.output("sums", results[2]);
    let xs = array![1.0_f32, 2.0, 3.0];
    assert_eq!(numbers(&run(&g, inputs!["xs" => &xs, "ys" => &xs])[0]), [2.0, 7.0, 10.0]);
    let error =
        try_run(&g, true, inputs!["xs" => &xs, "ys" => &array![1.0_f32]]).unwrap_err().to_string();
    assert!(
        error.ends_with("the sequences differ in length: one is f32[3], and another f32[1]"),
        "{error}"
    );
}

#[test]
fn a_gradient_through_a_loop_is_an_error() {
    let g = Graph::new();
    let (x, other) = (g.input("x", F32, dims![]), g.input("other", F32, dims![]));
    let z = g.repeat_while(true, 3, &[other], |_, carried| (true, [carried[0] * x]))[0];
    g.output("dx", g.gradients(z, [x])[0]);
    assert!(g.compile().unwrap_err().to_string().ends_with("`Loop` has no gradient: unroll it"));
}

#[test]
fn planning_goes_on_after_each_shape_that_depends_on_the_data() {
    let g = Graph::new();
    let x = g.input("x", I64, dims![6]);
    let kept = x * 3;
    let distinct = g.unique(x + 1);
    let square = g.reshape(distinct, [-1, 1]) * distinct;
    let again = g.unique(g.reshape(square, g.reshape(g.size(square), [1])));
    g.output("z", g.concat([again, kept]).axis(0));

    let mut runner = g.compile().unwrap().runner();
    for x in [
        [0_i64; 6],
        [0, 1, 0, 1, 1, 0],
        [0, 1, 2, 3, 4, 5],
        [3, 1, 0, 0, 0, 0],
        [0, 1, 2, 0, 0, 0],
        [0; 6],
    ] {
        let mut expected = Vec::new();
        let distinct =
            nd4rs::ops::unique(&vector(&x)).run().unwrap()[0].as_slice::<i64>().unwrap().to_vec();
        for product in distinct.iter().flat_map(|a| distinct.iter().map(move |b| (a + 1) * (b + 1)))
        {
            expected.extend((!expected.contains(&product)).then_some(product));
        }
        expected.extend(x.map(|x| x * 3));
        assert_eq!(
            runner
                .run(inputs!["x" => &vector(&x)])
                .unwrap()
                .get("z")
                .unwrap()
                .as_slice::<i64>()
                .unwrap(),
            expected
        );
    }
}

#[test]
fn a_slice_whose_start_is_an_input_follows_it() {
    let g = Graph::new();
    let (x, start) = (g.input("x", I32, dims![4]), g.input("start", I64, dims![1]));
    g.output("z", -g.slice(x, start, [2]));
    let mut runner = g.compile().unwrap().runner();
    for start in [0, 2, 1] {
        let z = runner
            .run(inputs!["x" => &array![0, 1, 2, 3], "start" => &array![i64::from(start)]])
            .unwrap()
            .get("z")
            .unwrap();
        assert_eq!(z.as_slice::<i32>().unwrap(), [-start, -start - 1]);
    }
}
