//! Recurrent cells as their papers write them, one example and one step at a time.

use std::ops::Range;

use nd4rs::ndarray::{Array1, Array2, Array3, ArrayView1, ArrayView2, ArrayView3, Axis, s};
use nd4rs_tests::reference::sigmoid;

pub(super) type Vector = Array1<f64>;

/// An activation, by its name, with its `alpha` and `beta`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Function(pub(super) &'static str, pub(super) &'static [f64]);

pub(super) const FUNCTIONS: [Function; 12] = [
    TANH,
    SIGMOID,
    Function("relu", &[]),
    Function("affine", &[0.4, 0.1]),
    Function("leaky_relu", &[0.2]),
    Function("thresholded_relu", &[0.1]),
    Function("scaled_tanh", &[1.2, 0.7]),
    Function("hard_sigmoid", &[]),
    Function("elu", &[0.8]),
    Function("softsign", &[]),
    Function("softplus", &[]),
    Function("clamped_affine", &[0.9, 0.4]),
];
pub(super) const TANH: Function = Function("tanh", &[]);
pub(super) const SIGMOID: Function = Function("sigmoid", &[]);

impl Function {
    fn at(self, x: f64) -> f64 {
        match (self.0, self.1) {
            ("tanh", _) => x.tanh(),
            ("sigmoid", _) => sigmoid(x),
            ("relu", _) => x.max(0.0),
            ("affine", &[alpha, beta]) => alpha * x + beta,
            ("leaky_relu", &[alpha]) => x.max(alpha * x),
            ("thresholded_relu", &[alpha]) => x * f64::from(x > alpha),
            ("scaled_tanh", &[alpha, beta]) => alpha * (beta * x).tanh(),
            ("hard_sigmoid", _) => (0.2 * x + 0.5).clamp(0.0, 1.0),
            ("elu", &[alpha]) => x.max(0.0) + alpha * x.min(0.0).exp_m1(),
            ("softsign", _) => x / (1.0 + x.abs()),
            ("softplus", _) => x.exp().ln_1p(),
            ("clamped_affine", &[alpha, beta]) => (alpha * x + beta).clamp(0.0, 1.0),
            _ => unreachable!(),
        }
    }

    pub(super) fn of(self, x: Vector) -> Vector {
        x.mapv(|x| self.at(x))
    }
}

/// A bound of 0 is none.
pub(super) fn clip(x: Vector, bound: f64) -> Vector {
    if bound == 0.0 { x } else { x.clamp(-bound, bound) }
}

pub(super) fn split<const N: usize>(x: Vector) -> [Vector; N] {
    let len = x.len() / N;
    std::array::from_fn(|part| x.slice(s![part * len..(part + 1) * len]).to_owned())
}

/// The settings of any cell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// Of the gates, the candidate and the output. A plain cell has only the second.
    pub(super) functions: [Function; 3],
    pub(super) gate_clip: f64,
    pub(super) cell_clip: f64,
    /// Whether an LSTM is coupled, or a GRU resets `h` before its product.
    pub(super) is_variant: bool,
}

pub(super) const USUAL: Cell =
    Cell { functions: [SIGMOID, TANH, TANH], gate_clip: 0.0, cell_clip: 0.0, is_variant: false };

/// What a step of an LSTM computes.
pub(super) struct LstmStep {
    /// `i`, `f`, `g` and `o`.
    pub(super) gates: [Vector; 4],
    pub(super) c: Vector,
    pub(super) h: Vector,
}

impl Cell {
    fn gate(&self, x: Vector) -> Vector {
        self.functions[0].of(clip(x, self.gate_clip))
    }

    pub(super) fn candidate(&self, x: Vector) -> Vector {
        self.functions[1].of(clip(x, self.gate_clip))
    }

    /// From the inputs of `i`, `f`, `g` and `o`.
    pub(super) fn lstm(
        &self,
        [i, f, g, o]: [Vector; 4],
        c: &Vector,
        peepholes: &[Vector; 3],
    ) -> LstmStep {
        let i = self.gate(i + &peepholes[0] * c);
        let f = if self.is_variant { 1.0 - &i } else { self.gate(f + &peepholes[1] * c) };
        let g = self.candidate(g);
        let c = clip(&f * c + &i * &g, self.cell_clip);
        let o = self.gate(o + &peepholes[2] * &c);
        LstmStep { h: &o * self.functions[2].of(c.clone()), c, gates: [i, f, g, o] }
    }

    /// From `x·wx + b`, it gives `r`, `u`, `n` and `h`.
    pub(super) fn gru(
        &self,
        input: Vector,
        h: &Vector,
        wr: ArrayView2<f64>,
        bias: ArrayView1<f64>,
    ) -> [Vector; 4] {
        let ([r, u, n], [hr, hu, hn]) = (split(input), split(h.dot(&wr)));
        let (r, u) = (self.gate(r + hr), self.gate(u + hu));
        let n = self.candidate(match self.is_variant {
            true => n + &split::<3>((&r * h).dot(&wr))[2] + bias,
            false => n + &r * (hn + bias),
        });
        let h = &u * h + (1.0 - &u) * &n;
        [r, u, n, h]
    }
}

/// From `z` and the inputs of `f` and `r`, it gives `h` and `c`.
pub(super) fn sru([z, f, r]: [Vector; 3], x: &Vector, c: &Vector, mask: &Vector) -> Vec<Vector> {
    let (f, r) = (SIGMOID.of(f), SIGMOID.of(r));
    let c = &f * c + (1.0 - &f) * z;
    vec![&r * TANH.of(c.clone()) * mask + (1.0 - &r) * x, c]
}

/// The steps that each example takes.
pub(super) struct Steps<'a> {
    pub(super) of_example: &'a dyn Fn(usize) -> Range<usize>,
    pub(super) is_reversed: bool,
}

/// Runs `step(example, input, states)` over `x`, which is `[time, batch, features]`. It gives every
/// step's states, and the last ones.
pub(super) fn unroll(
    x: ArrayView3<f64>,
    steps: Steps,
    mut states: Vec<Array2<f64>>,
    step: impl Fn(usize, Vector, &[Vector]) -> Vec<Vector>,
) -> (Vec<Array3<f64>>, Vec<Array2<f64>>) {
    let (time, batch, _) = x.dim();
    let mut all =
        Vec::from_iter(states.iter().map(|state| Array3::zeros((time, batch, state.ncols()))));
    for example in 0..batch {
        let mut times = Vec::from_iter((steps.of_example)(example));
        if steps.is_reversed {
            times.reverse();
        }
        for time in times {
            let old = Vec::from_iter(states.iter().map(|state| state.row(example).to_owned()));
            let new = step(example, x.slice(s![time, example, ..]).to_owned(), &old);
            for ((all, state), new) in all.iter_mut().zip(&mut states).zip(new) {
                all.index_axis_mut(Axis(0), time).row_mut(example).assign(&new);
                state.row_mut(example).assign(&new);
            }
        }
    }
    (all, states)
}
