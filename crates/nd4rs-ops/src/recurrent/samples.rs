use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// The steps, the batch, the features and the units.
type Sizes = [usize; 4];

const SMALL: Sizes = [3, 2, 2, 3];
/// The units are more than a vector.
const WIDE: Sizes = [2, 1, 1, 17];
const LONG: Sizes = [9, 27, 541, 19];
const ONE_LARGE_STEP: Sizes = [1, 243, 541, 19];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let each = |sample: &dyn Fn(Sizes) -> Sample, large| [SMALL, large].map(sample).to_vec();
    match op.name() {
        "lstmLayer" => lstm_layer(),
        "lstmLayerCell" => lstm_layer_cell(),
        "gru_layer" => gru_layer(),
        "rnn_layer" => rnn_layer(),
        "gru" => each(
            &|[t, b, f, u]| drawn(&[&[t, b, f], &[b, u], &[f, 3 * u], &[u, 3 * u], &[3 * u]]),
            LONG,
        ),
        "gruCell" => each(
            &|[_, b, f, u]| {
                drawn(&[&[b, f], &[b, u], &[f + u, 2 * u], &[f + u, u], &[2 * u], &[u]])
            },
            ONE_LARGE_STEP,
        ),
        "lstm" => {
            [each(&|sizes| projected(&sizes[..3], sizes), LONG), without_peepholes()].concat()
        }
        "lstmCell" => each(&|sizes| projected(&sizes[1..3], sizes), ONE_LARGE_STEP),
        "lstmBlock" => each(
            &|sizes @ [t, b, f, _]| {
                block(drawn(&[&[], &[b, t, f]]), sizes).args(block_args().i([2]))
            },
            LONG,
        ),
        "lstmBlockCell" => {
            each(&|sizes| block(drawn(&[&sizes[1..3]]), sizes).args(block_args()), ONE_LARGE_STEP)
        }
        "sruCell" => {
            each(&|[_, b, f, _]| drawn(&[&[b, f], &[b, f], &[f, 3 * f], &[2 * f]]), [1, 1, 211, 0])
        }
        "sru" => each(
            &|[t, b, f, _]| drawn(&[&[b, f, t], &[3 * f, f], &[2 * f], &[b, f], &[b, f]]),
            [257, 27, 19, 0],
        ),
        "sru_bi" => each(
            &|[t, b, f, _]| drawn(&[&[t, b, f], &[f, 3 * f], &[2 * f], &[b, f], &[b, f]]),
            [271, 27, 18, 0],
        ),
        // The lengths take the place of `h0`.
        "static_rnn" => {
            let no_h0 = drawn(&[&[3, 2, 2], &[2, 3], &[3, 3], &[6]]).values(lengths(SMALL));
            [each(&|sizes| rnn("static_rnn", sizes), LONG), vec![no_h0]].concat()
        }
        name => each(&|sizes| rnn(name, sizes), LONG),
    }
}

fn drawn(shapes: &[&[usize]]) -> Sample {
    more(Sample::new(), shapes)
}

/// Long sums have small terms, so that the gates do not saturate.
fn more(sample: Sample, shapes: &[&[usize]]) -> Sample {
    shapes.iter().fold(sample, |sample, shape| {
        let bound = if shape.iter().any(|&len| len > 16) { 0.25 } else { 1.0 };
        sample.input_in(shape, -bound..bound)
    })
}

/// Adds operands that have a first axis of 2 if there are two `directions`.
fn for_each(directions: usize, sample: Sample, shapes: &[&[usize]]) -> Sample {
    shapes
        .iter()
        .fold(sample, |sample, shape| more(sample, &[&[&[2][2 - directions..], shape].concat()]))
}

/// `x`, `wx`, `wr` and `b`.
fn layer(gates: usize, directions: usize, [t, b, f, u]: Sizes) -> Sample {
    for_each(directions, drawn(&[&[t, b, f]]), &[&[f, gates * u], &[u, gates * u], &[gates * u]])
}

/// Full, shorter and empty examples in turn.
fn lengths([steps, batch, ..]: Sizes) -> Array {
    integers(&Vec::from_iter((0..=steps as i64).rev().step_by(2).chain([0]).cycle().take(batch)))
}

fn lstm_layer() -> Vec<Sample> {
    let full = |directions, sizes @ [_, b, _, u]: Sizes, args: Args| {
        let sample = layer(4, directions, sizes).values(lengths(sizes));
        for_each(directions, sample, &[&[b, u], &[b, u], &[3 * u]]).args(args.b([true; 8]))
    };
    let rare = Args::new()
        .t([0.9, 0.3, 0.4, 1.1, 0.7, 0.8, 1.2, 1.5])
        .i([0, 4, 11, 6, 6])
        .named("coupled", true);
    let fused = for_each(2, layer(4, 2, LONG).values(lengths(LONG)), &[&[LONG[1], LONG[3]]]);
    vec![
        layer(4, 1, WIDE).args(Args::new().t([0.05]).b([true])),
        full(1, [2, 3, 2, 2], Args::new().i([0, 1])),
        full(2, [2, 2, 1, 2], rare),
        fused.args(Args::new().i([0, 3]).b([true; 3])),
    ]
}

fn lstm_layer_cell() -> Vec<Sample> {
    let sample = |batch: &[usize], [.., f, u]: Sizes| {
        let (x, state) = ([batch, &[f]].concat(), [batch, &[u]].concat());
        drawn(&[&x, &[f, 4 * u], &[u, 4 * u], &[4 * u], &state, &state])
    };
    let rare = Args::new().t([0.9, 0.3, 0.4, 1.1, 0.7, 0.8, 1.2]).i([3, 6, 3]).b([true, true]);
    vec![
        more(sample(&[], SMALL), &[&[9]]).args(rare),
        sample(&[2], SMALL).args(Args::new().b([true])),
        sample(&[ONE_LARGE_STEP[1]], ONE_LARGE_STEP).args(Args::new().b([true])),
    ]
}

fn gru_layer() -> Vec<Sample> {
    let full = |directions, sizes @ [_, b, _, u]: Sizes| {
        for_each(directions, layer(3, directions, sizes), &[&[u], &[b, u]]).values(lengths(sizes))
    };
    let rare = Args::new().t([1.5, 0.3, 0.4, 1.1, 0.7]).i([0, 2, 11, 6]);
    vec![
        layer(3, 1, WIDE),
        full(1, [2, 3, 2, 2]).args(Args::new().i([0, 5]).b([false])),
        full(2, [2, 2, 1, 2]).args(rare),
        full(1, SMALL).args(Args::new().i([0, 0, 9, 10]).b([false])),
        full(2, LONG).args(Args::new().i([0, 3])),
    ]
}

fn rnn_layer() -> Vec<Sample> {
    let full = |sizes @ [_, b, _, u]: Sizes| {
        for_each(2, layer(1, 2, sizes), &[&[b, u]]).values(lengths(sizes))
    };
    vec![
        layer(1, 1, SMALL).args(Args::new().i([2, 0, 1])),
        full(SMALL).args(Args::new().t([1.5, 1.1, 0.7]).i([0, 4, 6])),
        full(LONG).args(Args::new().i([0, 2])),
    ]
}

fn projected(x: &[usize], [_, b, f, u]: Sizes) -> Sample {
    drawn(&[x, &[b, 2], &[b, u], &[f, 4 * u], &[2, 4 * u], &[3 * u], &[u, 2], &[4 * u]])
        .args(Args::new().t([0.9, 0.3, 1.0]).i([1, 1]))
}

/// With and without the projection.
fn without_peepholes() -> Vec<Sample> {
    let sizes = [3, 2, 2, 2];
    [0, 1].map(|projects| projected(&sizes[..3], sizes).args(Args::new().i([0, projects]))).to_vec()
}

/// Adds the inputs after `x`.
fn block(sample: Sample, [_, b, f, u]: Sizes) -> Sample {
    more(sample, &[&[b, u], &[b, u], &[f + u, 4 * u], &[u], &[1, u], &[u], &[4 * u]])
}

fn block_args() -> Args {
    Args::new().t([1.0, 0.9]).i([1])
}

fn rnn(name: &str, sizes @ [t, b, f, u]: Sizes) -> Sample {
    let sides = &[u, u + 1][..1 + usize::from(name.contains("bidirectional"))];
    let weights = |sample, &u: &usize| more(sample, &[&[f, u], &[u, u], &[2 * u]]);
    let sample = sides.iter().fold(drawn(&[&[t, b, f]]), weights);
    let sample =
        sides.iter().fold(sample, |sample, &u| more(sample, &[&[b, u]])).values(lengths(sizes));
    if name.starts_with("dynamic") { sample.args(Args::new().i([1])) } else { sample }
}
