//! A value case for each op, on weights that all differ, which tell one order of gates from another.

use nd4rs::ndarray::{
    Array, Array1, Array2, Array3, ArrayD, Axis, Dimension, IntoDimension, arr0, concatenate, s,
};
use nd4rs_tests::values::{Case, case, literal};

use super::layer::{Kind, Layer, plain};
use super::textbook::{Cell, Steps, TANH, USUAL, Vector, clip, split, sru, unroll};

const STEPS: usize = 3;
const BATCH: usize = 2;
const FEATURES: usize = 4;
const UNITS: usize = 3;

const ALL: Steps = Steps { of_example: &|_| 0..STEPS, is_reversed: false };

/// Values from −1 to 1 with no pattern, in a sequence that runs on from array to array.
struct Values(f64);

impl Values {
    fn next<D: IntoDimension>(&mut self, shape: D) -> Array<f64, D::Dim> {
        Array::from_shape_simple_fn(shape, || {
            self.0 += 1.0;
            (self.0 * self.0).sin()
        })
    }
}

/// An array of any rank.
trait Literal {
    fn text(&self) -> String;
}

impl<D: Dimension> Literal for Array<f64, D> {
    fn text(&self) -> String {
        literal(&self.clone().into_dyn())
    }
}

/// `x` is `f32`, and so are the results, whose tolerance allows for sums in another order.
fn near(op: &str, inputs: &[&dyn Literal], outputs: &[&dyn Literal]) -> Case {
    let x = nd4rs::op(op).unwrap().inputs().iter().position(|input| input.name() == "x").unwrap();
    let typed = |(at, input): (usize, &&dyn Literal)| {
        format!("{}{}", if at == x { "" } else { "f64:" }, input.text())
    };
    let inputs = Vec::from_iter(inputs.iter().enumerate().map(typed)).join(" ");
    case(op, &inputs, &Vec::from_iter(outputs.iter().map(|output| output.text())).join(" ")).near()
}

fn step_0(sequence: &Array3<f64>) -> Array2<f64> {
    sequence.index_axis(Axis(0), 0).to_owned()
}

fn time_last(sequence: &Array3<f64>) -> Array3<f64> {
    sequence.clone().permuted_axes([1, 2, 0])
}

fn each<T: Literal>(arrays: &[T]) -> Vec<&dyn Literal> {
    arrays.iter().map(|array| array as &dyn Literal).collect()
}

pub(crate) fn cases() -> Vec<Case> {
    let values = &mut Values(0.0);
    let x = values.next((STEPS, BATCH, FEATURES)).mapv(|value| (value * 64.0).round() / 64.0);
    let families = [layers, plain_rnns, grus, projected_lstms, block_lstms, srus];
    families.into_iter().flat_map(|family| family(&x, values)).collect()
}

fn layers(x: &Array3<f64>, values: &mut Values) -> Vec<Case> {
    let mut cases = Vec::new();
    for kind in [Kind::Rnn, Kind::Gru, Kind::Lstm] {
        let sizes = [STEPS, BATCH, FEATURES, UNITS];
        let layer = Layer { given: [true; 4], ..plain(kind, sizes) };
        let mut inputs: Vec<ArrayD<f64>> =
            layer.shapes().into_iter().map(|shape| values.next(shape)).collect();
        inputs[0] = x.clone().into_dyn();
        cases.push(
            near(layer.op(), &each(&inputs), &each(&layer.textbook(&inputs))).args(layer.args()),
        );
        if kind == Kind::Lstm {
            inputs[0] = x.slice(s![..1, .., ..]).to_owned().into_dyn();
            let states = Layer { sizes: [1, BATCH, FEATURES, UNITS], ..layer }.textbook(&inputs);
            inputs[0] = step_0(x).into_dyn();
            let cell = near("lstmLayerCell", &each(&inputs), &each(&states[1..]));
            cases.push(cell.named("has_bias", true).named("has_peepholes", true));
        }
    }
    cases
}

fn plain_rnns(x: &Array3<f64>, values: &mut Values) -> Vec<Case> {
    let lengths = Array1::from(vec![2.0, 0.0]);
    let [(wx, wr, b, h0, h, last), (wx2, wr2, b2, h02, h2, last2)] = [(UNITS, false), (2, true)]
        .map(|(units, is_reversed)| {
            let (wx, wr, b, h0) = (
                values.next((FEATURES, units)),
                values.next((units, units)),
                values.next(2 * units),
                values.next((BATCH, units)),
            );
            let [b1, b2] = split(b.clone());
            let steps = Steps { of_example: &|example| 0..lengths[example] as usize, is_reversed };
            let (mut all, mut last) = unroll(x.view(), steps, vec![h0.clone()], |_, x, h| {
                vec![TANH.of(x.dot(&wx) + h[0].dot(&wr) + &b1 + &b2)]
            });
            (wx, wr, b, h0, all.remove(0), last.remove(0))
        });
    let by_example = |sequence: &Array3<f64>| sequence.clone().permuted_axes([1, 0, 2]);
    let both: [&dyn Literal; 10] = [x, &wx, &wr, &b, &wx2, &wr2, &b2, &h0, &h02, &lengths];
    let joined = concatenate![Axis(2), h, h2];
    vec![
        near("static_rnn", &[x, &wx, &wr, &b, &h0, &lengths], &[&h, &last]),
        near(
            "dynamic_rnn",
            &[&by_example(x), &wx, &wr, &b, &h0, &lengths],
            &[&by_example(&h), &last],
        ),
        near("static_bidirectional_rnn", &both, &[&joined, &last, &last2]),
        near("dynamic_bidirectional_rnn", &both, &[&h, &h2, &last, &last2]).i([1]),
    ]
}

fn grus(x: &Array3<f64>, values: &mut Values) -> Vec<Case> {
    let (h0, w, b) = (
        values.next((BATCH, UNITS)),
        values.next((FEATURES + UNITS, 3 * UNITS)),
        values.next(3 * UNITS),
    );
    let (wx, wr) = w.view().split_at(Axis(0), FEATURES);
    let run = |is_variant| {
        let (cell, no_bias) = (Cell { is_variant, ..USUAL }, Vector::zeros(UNITS));
        let step = |_, x: Vector, states: &[Vector]| {
            cell.gru(x.dot(&wx) + &b, &states[3], wr, no_bias.view()).to_vec()
        };
        unroll(x.view(), ALL, vec![h0.clone(); 4], step).0
    };
    let [(w_gates, w_candidate), (b_gates, b_candidate)] =
        [w.view().into_dyn(), b.view().into_dyn()].map(|whole| {
            let (gates, candidate) = whole.clone().split_at(Axis(whole.ndim() - 1), 2 * UNITS);
            (gates.to_owned(), candidate.to_owned())
        });
    let cell_results = Vec::from_iter(run(true).iter().map(step_0));
    vec![
        near("gru", &[x, &h0, &wx.to_owned(), &wr.to_owned(), &b], &[&run(false)[3]]),
        near(
            "gruCell",
            &[&step_0(x), &h0, &w_gates, &w_candidate, &b_gates, &b_candidate],
            &each(&cell_results),
        ),
    ]
}

fn projected_lstms(x: &Array3<f64>, values: &mut Values) -> Vec<Case> {
    let (h0, c0, b) =
        (values.next((BATCH, 2)), values.next((BATCH, UNITS)), values.next(4 * UNITS));
    let (wx, wr) = (values.next((FEATURES, 4 * UNITS)), values.next((2, 4 * UNITS)));
    let (peepholes, projection) = (values.next(3 * UNITS), values.next((UNITS, 2)));
    let args @ [cell_clip, projection_clip, forget_bias] = [0.6, 0.2, 1.5];
    let (all, _) = unroll(x.view(), ALL, vec![h0.clone(), c0.clone()], |_, x, states| {
        let [i, f, g, o] = split(x.dot(&wx) + states[0].dot(&wr) + &b);
        let step = Cell { cell_clip, ..USUAL }.lstm(
            [i, f + forget_bias, g, o],
            &states[1],
            &split(peepholes.clone()),
        );
        vec![clip(step.h.dot(&projection), projection_clip), step.c]
    });
    let of = |op, x: &dyn Literal, results: &[&dyn Literal]| {
        near(op, &[x, &h0, &c0, &wx, &wr, &peepholes, &projection, &b], results).t(args).i([1, 1])
    };
    vec![
        of("lstm", x, &each(&all)),
        of("lstmCell", &step_0(x), &[&step_0(&all[0]), &step_0(&all[1])]),
    ]
}

fn block_lstms(x: &Array3<f64>, values: &mut Values) -> Vec<Case> {
    let (c0, h0) = (values.next((BATCH, UNITS)), values.next((BATCH, UNITS)));
    let (w, b) = (values.next((FEATURES + UNITS, 4 * UNITS)), values.next(4 * UNITS));
    let (peepholes, args @ [forget_bias, cell_clip]) = (split(values.next(3 * UNITS)), [1.5, 0.6]);
    let mut initial = vec![c0.clone(); 7];
    initial[6] = h0.clone();
    let (all, _) = unroll(x.view(), ALL, initial, |_, x, states| {
        let [i, g, f, o] = split(concatenate![Axis(0), x, states[6]].dot(&w) + &b);
        let step =
            Cell { cell_clip, ..USUAL }.lstm([i, f + forget_bias, g, o], &states[1], &peepholes);
        let [i, f, g, o] = step.gates;
        vec![i, step.c.clone(), f, o, g, TANH.of(step.c), step.h]
    });
    let rest: [&dyn Literal; 7] = [&c0, &h0, &w, &peepholes[0], &peepholes[1], &peepholes[2], &b];
    let (sequences, first) =
        (Vec::from_iter(all.iter().map(time_last)), Vec::from_iter(all.iter().map(step_0)));
    let of = |op, start: &[&dyn Literal], results: &[&dyn Literal]| {
        near(op, &[start, &rest].concat(), results).t(args)
    };
    vec![
        of("lstmBlock", &[&arr0(STEPS as f64), &time_last(x)], &each(&sequences)).i([1, 1]),
        of("lstmBlockCell", &[&step_0(x)], &each(&first)).i([1]),
    ]
}

fn srus(x: &Array3<f64>, values: &mut Values) -> Vec<Case> {
    let (w, b) = (values.next((FEATURES, 3 * FEATURES)), values.next(2 * FEATURES));
    let (c0, mask, ones) = (
        values.next((BATCH, FEATURES)),
        values.next((BATCH, FEATURES)),
        Array2::ones((BATCH, FEATURES)),
    );
    let run = |x_mask: &Array2<f64>, c_mask: &Array2<f64>, is_reversed| {
        let step = |example, x: Vector, states: &[Vector]| {
            let x = x * x_mask.row(example);
            let ([z, f, r], [bf, br]) = (split(x.dot(&w)), split(b.clone()));
            sru([z, f + bf, r + br], &x, &states[1], &c_mask.row(example).to_owned())
        };
        unroll(x.view(), Steps { is_reversed, ..ALL }, vec![c0.clone(); 2], step).0
    };
    let interleaved = Array2::from_shape_fn(w.dim(), |(row, column)| {
        w[[row, column % 3 * FEATURES + column / 3]]
    });
    let (mut halves, reversed) = (run(&mask, &mask, false), run(&mask, &mask, true));
    for (halves, reversed) in halves.iter_mut().zip(reversed) {
        let second = s![.., .., FEATURES / 2..];
        halves.slice_mut(second).assign(&reversed.slice(second));
    }
    vec![
        near(
            "sruCell",
            &[&step_0(x), &c0, &w, &b],
            &each(&Vec::from_iter(run(&ones, &ones, false).iter().map(step_0))),
        ),
        near(
            "sru",
            &[&time_last(x), &w.t().to_owned(), &b, &c0, &mask],
            &each(&Vec::from_iter(run(&mask, &ones, false).iter().map(time_last))),
        ),
        near("sru_bi", &[x, &interleaved, &b, &c0, &mask], &each(&halves)),
    ]
}
