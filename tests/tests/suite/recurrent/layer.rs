//! A call of `lstmLayer`, `gru_layer` or `rnn_layer`, and what the textbook makes of it.

use nd4rs::ndarray::{ArrayD, Axis, Ix1, Ix2, Ix3, concatenate, s, stack};
use nd4rs::{Args, DType, LaunchContext, View};
use nd4rs_tests::random::{Draw, to_f64};
use rand::Rng;

use super::textbook::{Cell, Steps, USUAL, split, unroll};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Rnn = 1,
    Gru = 3,
    Lstm = 4,
}

#[derive(Clone, Debug)]
pub(super) struct Layer {
    pub(super) kind: Kind,
    pub(super) cell: Cell,
    pub(super) layout: usize,
    pub(super) direction: &'static str,
    /// The steps, the batch, the features and the units.
    pub(super) sizes: [usize; 4],
    pub(super) lengths: Option<Vec<i64>>,
    /// Which of the optional float inputs are given.
    pub(super) given: [bool; 4],
}

/// From `[time, batch, features]` to each layout, and back.
const LAYOUTS: [([usize; 3], [usize; 3]); 3] =
    [([0, 1, 2], [0, 1, 2]), ([1, 0, 2], [1, 0, 2]), ([1, 2, 0], [2, 0, 1])];

impl Layer {
    pub(super) fn op(&self) -> &'static str {
        match self.kind {
            Kind::Rnn => "rnn_layer",
            Kind::Gru => "gru_layer",
            Kind::Lstm => "lstmLayer",
        }
    }

    fn sides(&self) -> usize {
        1 + usize::from(["sum", "concat", "stack"].contains(&self.direction))
    }

    /// Each float input that the op has, with its shape and whether it is given.
    fn declared(&self) -> Vec<(&'static str, Vec<usize>, bool)> {
        let ([steps, batch, features, units], given) = (self.sizes, self.given);
        let (columns, each) = (self.kind as usize * units, |shape: &[usize]| {
            [&[2][2 - self.sides()..], shape].concat()
        });
        let x = LAYOUTS[self.layout].0.map(|axis| [steps, batch, features][axis]).to_vec();
        let mut all = vec![
            ("x", x, true),
            ("wx", each(&[features, columns]), true),
            ("wr", each(&[units, columns]), true),
            ("b", each(&[columns]), given[0]),
            ("h0", each(&[batch, units]), given[1]),
        ];
        match self.kind {
            Kind::Rnn => {}
            Kind::Gru => all.insert(4, ("recurrent_bias", each(&[units]), given[2])),
            Kind::Lstm => all.extend([
                ("c0", each(&[batch, units]), given[2]),
                ("peepholes", each(&[3 * units]), given[3]),
            ]),
        }
        all
    }

    pub(super) fn shapes(&self) -> Vec<Vec<usize>> {
        self.declared().into_iter().filter(|input| input.2).map(|input| input.1).collect()
    }

    pub(super) fn args(&self) -> Args {
        let mut args = Args::new()
            .named("layout", self.layout as i64)
            .named("direction", self.direction)
            .named("gate_clip", self.cell.gate_clip);
        let names: &[_] = match self.kind {
            Kind::Rnn => &["", "activation"],
            Kind::Gru => &["gate_activation", "candidate_activation"],
            Kind::Lstm => &["gate_activation", "candidate_activation", "output_activation"],
        };
        for (&name, function) in
            names.iter().zip(self.cell.functions).filter(|(name, _)| !name.is_empty())
        {
            args = args.named(name, function.0);
            for (parameter, &value) in ["alpha", "beta"].into_iter().zip(function.1) {
                args = args.named(name.replace("activation", parameter), value);
            }
        }
        let [b, h0, c0, peepholes] = self.given;
        if self.kind == Kind::Lstm {
            let flags = [
                b,
                self.lengths.is_some(),
                h0,
                c0,
                peepholes,
                true,
                true,
                true,
                self.cell.is_variant,
            ];
            return args.b(flags).t([self.cell.cell_clip]);
        }
        let absent = self.declared().into_iter().filter(|input| !input.2);
        let args = absent.fold(args, |args, input| args.without(input.0));
        if self.kind == Kind::Gru { args.b([!self.cell.is_variant]) } else { args }
    }

    /// Where `lengths` is among an LSTM's inputs.
    fn place_of_lengths(&self) -> Option<usize> {
        (self.kind == Kind::Lstm && self.lengths.is_some())
            .then_some(3 + usize::from(self.given[0]))
    }

    /// The results, or with `upstream` gradients those of the float inputs.
    pub(super) fn run(
        &self,
        launch: &LaunchContext,
        floats: &[View],
        upstream: &[View],
    ) -> Vec<ArrayD<f64>> {
        let mut inputs = floats.to_vec();
        if let Some(lengths) = &self.lengths {
            let place = self.place_of_lengths().unwrap_or(inputs.len());
            inputs.insert(place, View::from_slice(lengths, [lengths.len()]).unwrap());
        }
        let place = if self.kind == Kind::Lstm { inputs.len() } else { 3 };
        inputs.splice(place..place, upstream.iter().cloned());
        let name = format!("{}{}", self.op(), if upstream.is_empty() { "" } else { "_bp" });
        let mut outputs = nd4rs::op(&name).unwrap().run(launch, &inputs, &self.args()).unwrap();
        if let Some(place) = self.place_of_lengths().filter(|_| !upstream.is_empty()) {
            assert_eq!(outputs.remove(place).view(), inputs[place]);
        }
        outputs.iter().map(|output| to_f64(&output.view())).collect()
    }

    fn active(&self, example: usize) -> std::ops::Range<usize> {
        let steps = self.sizes[0];
        let length = self.lengths.as_ref().map_or(steps, |lengths| lengths[example] as usize);
        if self.direction == "reverse_padded_first" { steps - length..steps } else { 0..length }
    }

    pub(super) fn textbook(&self, floats: &[ArrayD<f64>]) -> Vec<ArrayD<f64>> {
        let mut floats = floats.iter().cloned();
        let or_zeros = |(name, shape, is_given)| {
            (name, if is_given { floats.next().unwrap() } else { ArrayD::zeros(shape) })
        };
        let inputs = Vec::from_iter(self.declared().into_iter().map(or_zeros));
        let sides = Vec::from_iter((0..self.sides()).map(|side| self.one_side(&inputs, side)));
        let parts = |output: usize| Vec::from_iter(sides.iter().map(|side| side[output].view()));
        let in_layout = |h: ArrayD<f64>| h.permuted_axes(&LAYOUTS[self.layout].0[..]);
        let h = match self.direction {
            "stack" => stack(Axis(1), &parts(0)).unwrap(),
            "sum" => in_layout(&sides[0][0] + &sides[1][0]),
            _ => in_layout(concatenate(Axis(2), &parts(0)).unwrap()),
        };
        let last = |output| {
            if sides.len() == 1 {
                parts(output)[0].to_owned()
            } else {
                stack(Axis(0), &parts(output)).unwrap()
            }
        };
        [h].into_iter().chain((1..sides[0].len()).map(last)).collect()
    }

    /// The outputs as `[time, batch, units]`, and the last states.
    fn one_side(&self, inputs: &[(&str, ArrayD<f64>)], side: usize) -> Vec<ArrayD<f64>> {
        let part = |name| {
            let whole = &inputs.iter().find(|input| input.0 == name).unwrap().1;
            if self.sides() == 2 {
                whole.index_axis(Axis(0), side).to_owned()
            } else {
                whole.clone()
            }
        };
        let matrix = |name| part(name).into_dimensionality::<Ix2>().unwrap();
        let vector = |name| part(name).into_dimensionality::<Ix1>().unwrap();
        let x = inputs[0]
            .1
            .view()
            .into_dimensionality::<Ix3>()
            .unwrap()
            .permuted_axes(LAYOUTS[self.layout].1);
        let (cell, wx, wr, b) = (self.cell, matrix("wx"), matrix("wr"), vector("b"));
        let initial = ["h0", "c0"][..1 + usize::from(self.kind == Kind::Lstm)]
            .iter()
            .map(|name| matrix(name));
        let steps = Steps {
            of_example: &|example| self.active(example),
            is_reversed: side == 1 || self.direction.starts_with("reverse"),
        };
        let (all, mut last) = unroll(x, steps, initial.collect(), |_, x, states| {
            let (input, h) = (x.dot(&wx) + &b, &states[0]);
            match self.kind {
                Kind::Rnn => vec![cell.candidate(input + h.dot(&wr))],
                Kind::Gru => {
                    cell.gru(input, h, wr.view(), vector("recurrent_bias").view())[3..].to_vec()
                }
                Kind::Lstm => {
                    let step = cell.lstm(
                        split(input + h.dot(&wr)),
                        &states[1],
                        &split(vector("peepholes")),
                    );
                    vec![step.h, step.c]
                }
            }
        });
        for (example, _) in
            self.lengths.iter().flatten().enumerate().filter(|(_, length)| **length == 0)
        {
            last.iter_mut().for_each(|state| state.row_mut(example).fill(0.0));
        }
        [all[0].clone().into_dyn()]
            .into_iter()
            .chain(last.into_iter().map(|state| state.into_dyn()))
            .collect()
    }

    /// Random float inputs, small enough that no activation makes the states grow.
    pub(super) fn drawn(&self, draw: &mut Draw, dtype: DType) -> Vec<ArrayD<f64>> {
        let bound = 1.0 / (self.sizes[3] as f64 + 1.0).sqrt();
        let values = |shape: &Vec<usize>| {
            to_f64(&draw.filled(dtype, shape, |random| random.random_range(-bound..bound)).view())
        };
        self.shapes().iter().map(values).collect()
    }

    /// `sequence`, which is laid out as `x` is, with NaN in its padding.
    pub(super) fn spoilt(&self, mut sequence: ArrayD<f64>) -> ArrayD<f64> {
        let mut steps = sequence.view_mut().permuted_axes(&LAYOUTS[self.layout].1[..]);
        for (time, example) in (0..self.sizes[0])
            .flat_map(|time| (0..self.sizes[1]).map(move |example| (time, example)))
        {
            if !self.active(example).contains(&time) {
                steps.slice_mut(s![time, example, ..]).fill(f64::NAN);
            }
        }
        sequence
    }
}

/// With the defaults, and with a bias and initial states.
pub(super) fn plain(kind: Kind, sizes: [usize; 4]) -> Layer {
    Layer {
        kind,
        cell: USUAL,
        layout: 0,
        direction: "forward",
        sizes,
        lengths: None,
        given: [true, true, true, false],
    }
}
