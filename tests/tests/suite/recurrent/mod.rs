//! The recurrent ops against their textbook forms, and their corners.

mod forms;
mod layer;
mod options;
mod textbook;

pub(crate) use forms::cases;
use nd4rs::ndarray::Axis;
use nd4rs::{Args, DType, LaunchContext, View};
use nd4rs_tests::cases::{call, check, refuse};
use nd4rs_tests::random::{config, draw, to_f64};
use proptest::prelude::*;

/// Two steps of one example, and the weights of an LSTM with one unit.
const LSTM: [&str; 3] = ["[[[1]],[[2]]]", "[[0.1,0.2,0.3,0.4]]", "[[0.5,0.6,0.7,0.8]]"];

#[test]
fn a_length_must_lie_within_the_steps() {
    let args = Args::new().named("has_lengths", true);
    for (lengths, value) in [("i32:[3]", "3"), ("i8:[-1]", "-1"), ("[NaN]", "NaN")] {
        let message =
            format!("lstmLayer: lengths[0] is {value}, which is out of range for 2 steps");
        refuse("lstmLayer", &[&LSTM[..], &[lengths]].concat(), &args, &message);
    }
    let inputs = [LSTM[0], "[[1]]", "[[1]]", "[0,0]", "i32:[3]"];
    refuse(
        "static_rnn",
        &inputs,
        &Args::new(),
        "lengths[0] is 3, which is out of range for 2 steps",
    );
}

#[test]
fn the_flags_and_the_activations_must_fit_what_is_given() {
    for (args, message) in [
        (Args::new().b([true]), "inputs after wr must be 1 with these flags, but is 0"),
        (Args::new().i([0, 0, 3]).t([0.0, 1.0]), "betas must be 2 for these activations, but is 1"),
        (Args::new().t([-1.0]), "cell_clip must not be negative"),
        (
            Args::new().named("returns_h", false),
            "one of returns_h, returns_h_last and returns_c_last",
        ),
        (Args::new().named("direction", "concat"), "wx must have shape [2,1,4], but is f32[1,4]"),
    ] {
        refuse("lstmLayer", &LSTM, &args, message);
    }
}

#[test]
fn by_position_only_the_values_that_the_activations_have_are_given() {
    let activations = || Args::new().i([0, 0, 2, 4, 6]);
    let named = activations()
        .named("candidate_alpha", 0.3)
        .named("output_alpha", 1.2)
        .named("output_beta", 0.7);
    assert_eq!(
        call("lstmLayer", &LSTM, &activations().t([0.0, 0.3, 1.2, 0.7])),
        call("lstmLayer", &LSTM, &named)
    );
}

#[test]
fn any_result_of_an_lstm_can_be_the_only_one() {
    let flags = |returns: [bool; 3]| Args::new().b([false; 5]).b(returns);
    let all = call("lstmLayer", &LSTM, &flags([true; 3])).unwrap();
    for (index, g) in [LSTM[0], "[[3]]", "[[3]]"].into_iter().enumerate() {
        let (only, mut upstream) =
            (flags(std::array::from_fn(|at| at == index)), ["[[[0]],[[0]]]", "[[0]]", "[[0]]"]);
        assert_eq!(call("lstmLayer", &LSTM, &only).unwrap(), all[index..=index]);
        upstream[index] = g;
        let expected = call("lstmLayer_bp", &[LSTM, upstream].concat(), &flags([true; 3]));
        assert_eq!(call("lstmLayer_bp", &[&LSTM[..], &[g]].concat(), &only), expected);
    }
}

#[test]
fn the_gradient_of_an_lstm_cell_needs_none_for_its_state() {
    let (inputs, args) = (
        ["[1]", LSTM[1], LSTM[2], "[0.5]", "[0.25]", "[1,2,3]", "[2]", "[0]"],
        Args::new().b([false, true]),
    );
    let gradients = call("lstmLayerCellBp", &inputs[..7], &args).unwrap();
    assert_eq!((gradients.len(), gradients), (6, call("lstmLayerCellBp", &inputs, &args).unwrap()));
}

#[test]
fn nan_reaches_the_later_steps_of_its_own_example() {
    let inputs = ["[[[0],[NaN]],[[0],[0]]]", LSTM[1], LSTM[2]];
    check("lstmLayer", &inputs, &Args::new().t([1.0]), &["[[[0],[NaN]],[[0],[NaN]]]"]);
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn the_gradient_of_the_last_sru_state_gives_the_weights_in_parts(mut draw in draw()) {
        for (op, w, c0, rank_of_db) in [("sru_bp", [6, 2], [3, 2], 2), ("sru_bi_bp", [4, 12], [2, 4], 1)] {
            let x = [3, 2, 4];
            let shapes: [&[usize]; 7] = [&x, &w, &[2 * c0[1]], &c0, &x, &c0, &x];
            let mut inputs = shapes.map(|shape| to_f64(&draw.operand(DType::F64, shape).view()) / 8.0);
            let run = |inputs: &[_; 7]| {
                let outputs = nd4rs::op(op).unwrap().run(LaunchContext::global(), &inputs.each_ref().map(View::from), &Args::new());
                Vec::from_iter(outputs.unwrap().iter().map(|output| to_f64(&output.view())))
            };
            let mut parts = run(&inputs);
            let g_last = std::mem::replace(&mut inputs[5], parts[0].mapv(|_| 0.0));
            for (at, &g) in g_last.indexed_iter() {
                let end = if op == "sru_bp" { [at[0], at[1], 3] } else { [2 * usize::from(at[1] < 2), at[0], at[1]] };
                inputs[5][end] = g;
            }
            prop_assert_eq!(parts[1].shape(), [3, w[0], w[1]]);
            prop_assert_eq!(parts[2].ndim(), rank_of_db);
            parts[1] = parts[1].sum_axis(Axis(0));
            for (part, whole) in parts.iter().zip(run(&inputs)) {
                prop_assert!((part - whole).iter().all(|error| error.abs() < 1e-12));
            }
        }
    }
}
