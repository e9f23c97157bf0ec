//! Attention against its formula, and under masks.

use std::cell::Cell;
use std::f64::consts::SQRT_2;

use nd4rs::ndarray::{Array2, ArrayD, ArrayView2, Axis, Ix4, s};
use nd4rs::{Args, Array, DType, LaunchContext, TypeSet, View};
use nd4rs_tests::cases::{call, check, refuse};
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::{assert_near_at_scale, sigmoid};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

const FORWARD: &str = "scaled_dot_product_attention";
const BACKWARD: &str = "scaled_dot_product_attention_bp";

/// What is done to the terms of a sum: nothing for its value, and `abs` for the scale of its error.
type Terms = fn(f64) -> f64;

/// The result and the three gradients of one head. `bias` is added to the scores.
fn of_one_head(
    [q, k, v, g, bias]: [ArrayView2<f64>; 5],
    causal: bool,
    terms: Terms,
) -> [Array2<f64>; 4] {
    let scale = (q.ncols() as f64).sqrt().recip();
    let mut weights = (q.dot(&k.t()) * scale + bias).exp();
    for (query, mut row) in weights.rows_mut().into_iter().enumerate() {
        if causal {
            row.iter_mut().skip(query + 1).for_each(|weight| *weight = 0.0);
        }
        row /= row.sum().max(f64::MIN_POSITIVE);
    }
    let [q, k, v, g] = [q, k, v, g].map(|operand| operand.mapv(terms));
    let slopes = g.dot(&v.t());
    let means = (&slopes * &weights).sum_axis(Axis(1)).insert_axis(Axis(1));
    let slopes = (slopes + (-means).mapv(terms)) * &weights * scale;
    [weights.dot(&v), slopes.dot(&k), slopes.t().dot(&q), weights.t().dot(&g)]
}

/// [`of_one_head`] over two leading axes, which broadcast.
fn reference(operands: [&ArrayD<f64>; 5], causal: bool, terms: Terms) -> [ArrayD<f64>; 4] {
    let operands = operands.map(|operand| operand.view().into_dimensionality::<Ix4>().unwrap());
    let mut results = [3, 0, 1, 2].map(|like| operands[like].map(|_| 0.0));
    let (batch, heads, ..) = operands[3].dim();
    for (item, head) in (0..batch).flat_map(|item| (0..heads).map(move |head| (item, head))) {
        let within = |shape: &[usize]| s![item % shape[0], head % shape[1], .., ..];
        let matrices = operands.each_ref().map(|operand| operand.slice(within(operand.shape())));
        for (result, term) in results.iter_mut().zip(of_one_head(matrices, causal, terms)) {
            let matrix = within(result.shape());
            result.slice_mut(matrix).scaled_add(1.0, &term);
        }
    }
    results.map(|result| result.into_dyn())
}

fn length() -> impl Strategy<Value = usize> {
    prop_oneof![3 => 1..20_usize, 1 => 90..420_usize]
}

pub(crate) fn cases() -> Vec<Case> {
    // Of two keys, the second has the sigmoid of its lead in score. Here the scores are 2 and 4.
    let (plain, scaled) = (sigmoid(2.0), sigmoid(2.0 / SQRT_2));
    let mix = |weight: f64| [10.0 + 10.0 * weight, 1.0 + 4.0 * weight];
    let features_first = |is_scaled, weight: f64| {
        let ([a, b], rest) = (mix(weight), 1.0 - weight);
        let inputs = "[[[1],[2]]] [[[0,3],[1,0.5]]] [[[10,20],[1,5]]]";
        let outputs = format!("[[[{a}],[{b}]]] [[[{rest}],[{weight}]]]");
        case("dot_product_attention", inputs, &outputs).i([is_scaled, 1]).near()
    };
    // The leads in the two heads are 4 and −2, and `wv` and `wo` weigh their values by 7 and 8.
    let heads = "[[[2]]] [[[1,3]]] [[[10,20]]] [[[1],[2]],[[0.5],[-1]]] [[[0.5],[0.25]],[[1],[1]]] \
                 [[[1],[2]],[[3],[4]]] [[1],[3],[2],[0.5]]";
    let joined = 7.0 * mix(sigmoid(4.0 / SQRT_2))[0] + 8.0 * mix(sigmoid(-2.0 / SQRT_2))[0];
    let [a, b] = mix(scaled);
    let cached = "[[[1],[2]],[[3],[4]],[[5],[6]],[[7],[8]]] [[[0],[0],[0],[NaN]],[[0],[0],[0],[NaN]]] \
                  [[[1],[3],[8],[NaN]],[[10],[30],[50],[NaN]]]";
    vec![
        case(FORWARD, "[[1,2]] [[0,1],[3,0.5]] [[10,1],[20,5]]", &format!("[[{a},{b}]]")).near(),
        // The keys are alike, so each query has the mean of the values that it sees.
        case(FORWARD, cached, "[[[2],[4]],[[2],[4]],[[20],[30]],[[20],[30]]]").i([1]).near(),
        case(FORWARD, cached, "[[[0],[1]],[[0],[1]],[[0],[10]],[[0],[10]]]").i([-1]).near(),
        case("rotary_embedding", "[[[[1,2,3,4]]]] [10,0] [100,1]", "[[[[-290,-4,130,2]]]]"),
        case("rotary_embedding", "[[[[1,2,3,4]]]] [10,0] [100,1]", "[[[[-190,120,-4,3]]]]")
            .named("interleaved", true),
        case(
            "rotary_embedding",
            "[[[1,2,3,4,5,6],[1,2,3,4,5,6]]] [[1],[9],[0]] [[0],[9],[1]] i64:[[2,0]]",
            "[[[-2,1,3,-5,4,6],[1,2,3,4,5,6]]]",
        )
        .i([2, 2]),
        features_first(0, plain),
        features_first(1, scaled),
        case("multi_head_dot_product_attention", heads, &format!("[[[{joined}]]]"))
            .i([1, 0])
            .near(),
    ]
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn the_result_and_its_gradients_follow_the_formula(
        (launch, dtype, mut draw) in (launch(), dtype(TypeSet::FLOATS), draw()),
        (batch, heads, queries, keys) in (1..3_usize, 1..4_usize, length(), length()),
        (mixed_from, padding_from) in (-0.5..1.5, 0.0..1.5),
        (features, value_features) in (1..18_usize, 1..18_usize),
        [causal, shares_keys, shares_values, mask_is_float, mask_has_rows] in any::<[bool; 5]>(),
    ) {
        let [q, k, v, g] = [
            [batch, heads, queries, features],
            [batch, if shares_keys { 1 } else { heads }, keys, features],
            [if shares_values { 1 } else { batch }, heads, keys, value_features],
            [batch, heads, queries, value_features],
        ].map(|shape| draw.filled(dtype, &shape, |random| random.random_range(-1.0..1.0)));
        let shape = [batch, 1, if mask_has_rows { queries } else { 1 }, keys];
        let (mask_type, values) = match mask_is_float {
            true => (dtype, [f64::NEG_INFINITY, 0.0, 1.5]),
            false => (DType::Bool, [0.0, 1.0, 1.0]),
        };
        // The first keys all take part and the last are padding, as far as chance has it.
        let place = Cell::new(0);
        let mask = draw.filled(mask_type, &shape, |random| {
            let share = (place.replace(place.get() + 1) % keys) as f64 / keys as f64;
            match share {
                _ if share >= padding_from => values[0],
                _ if share < mixed_from => values[1],
                _ => values[random.random_range(0..3)],
            }
        });
        let [q, k, v, g, mask] = [&q, &k, &v, &g, &mask].map(|operand| operand.view());

        let bias = if mask_is_float { to_f64(&mask) } else { to_f64(&mask).ln() };
        let operands = [&to_f64(&q), &to_f64(&k), &to_f64(&v), &to_f64(&g), &bias];
        let [expected, scales] = [|term| term, f64::abs].map(|terms| reference(operands, causal, terms));
        let run = |op, inputs: &[&View]| {
            let inputs: Vec<_> = inputs.iter().map(|input| input.view()).collect();
            nd4rs::op(op).unwrap().run(&launch, &inputs, &Args::new().b([causal])).unwrap()
        };
        let found = [run(FORWARD, &[&q, &k, &v, &mask]), run(BACKWARD, &[&q, &k, &v, &g, &mask])];
        for ((found, expected), scale) in found.iter().flatten().zip(&expected).zip(&scales) {
            assert_near_at_scale(&found.view(), expected, scale);
        }
    }
}

/// Two queries that find three keys alike.
const ALIKE: [&str; 3] = ["[[0],[0]]", "[[1],[2],[3]]", "[[2],[4],[12]]"];

fn masked(mask: &str) -> Vec<&str> {
    ALIKE.into_iter().chain([mask]).collect()
}

#[test]
fn a_query_with_no_key_gives_zeros_and_no_gradient() {
    let none = Args::new();
    for mask in ["[[false],[true]]", "i64:[[0],[-7]]", "[[-Infinity],[0]]"] {
        check(FORWARD, &masked(mask), &none, &["[[0],[6]]"]);
        let inputs = [ALIKE[0], ALIKE[1], ALIKE[2], "[[5],[0]]", mask];
        check(BACKWARD, &inputs, &none, &["[[0],[0]]", "[[0],[0],[0]]", "[[0],[0],[0]]"]);
    }
}

#[test]
fn a_causal_mask_starts_at_the_first_key_and_joins_the_other() {
    let causal = Args::new().b([true]);
    check(FORWARD, &ALIKE, &causal, &["[[2],[3]]"]);
    check(FORWARD, &masked("[false,true,true]"), &causal, &["[[0],[4]]"]);
}

#[test]
fn a_hidden_key_has_no_weight_whatever_its_score() {
    let inputs = ["[[1]]", "[[NaN],[Infinity],[-1e30]]", "[[3e38],[3e38],[5]]", "u8:[0,0,1]"];
    check(FORWARD, &inputs, &Args::new(), &["[[5]]"]);
    check(FORWARD, &inputs[..3], &Args::new(), &["[[NaN]]"]);
}

#[test]
fn half_scores_do_not_overflow() {
    let inputs = ["f16:[[60000]]", "f16:[[59000],[60000]]", "f16:[[1],[2]]"];
    check(FORWARD, &inputs, &Args::new(), &["f16:[[2]]"]);
    check(FORWARD, &inputs, &Args::new().t([-1.0]), &["f16:[[1]]"]);
}

#[test]
fn the_memory_does_not_grow_with_the_square_of_the_sequence() {
    let x = Array::zeros(DType::F32, [2048, 2]).unwrap();
    let launch = LaunchContext::default().with_threads(2).with_memory_limit(8 << 20);
    for (op, inputs) in [(FORWARD, 3), (BACKWARD, 4)] {
        let outputs = nd4rs::op(op).unwrap().run(&launch, &vec![x.view(); inputs], &Args::new());
        assert_eq!(outputs.unwrap()[0], x);
    }
}

#[test]
fn any_length_may_be_zero() {
    const VAST: usize = 10_000_000_000_000;
    for (q, k, v, z) in [
        ([VAST, 0, 2], [1, 3, 2], [1, 3, 2], [VAST, 0, 2]),
        ([1, VAST, 0], [1, VAST, 0], [1, VAST, 0], [1, VAST, 0]),
        ([0, 2, 2], [1, 3, 2], [1, 3, 4], [0, 2, 4]),
        ([2, 2, 2], [2, 0, 2], [2, 0, 4], [2, 2, 4]),
        ([2, 2, 0], [2, 3, 0], [2, 3, 4], [2, 2, 4]),
    ] {
        let arrays = [q, k, v, z].map(|shape| Array::zeros(DType::F32, shape).unwrap());
        let views = arrays.each_ref().map(Array::view);
        let run = |op, inputs| nd4rs::op(op)?.run(LaunchContext::global(), inputs, &Args::new());
        assert_eq!(run(FORWARD, &views[..3]).unwrap(), arrays[3..]);
        assert_eq!(run(BACKWARD, &views).unwrap(), arrays[..3]);
    }
}

#[test]
fn features_before_time_take_a_mask_of_keys_and_give_their_weights() {
    let inputs = ["[[[0]]]", "[[[1,2,3]]]", "[[[2,4,12]]]", "[[1,0,1]]"];
    let (args, weights) = (Args::new().i([1, 1]), "[[0.5],[0],[0.5]]");
    check("dot_product_attention", &inputs, &args, &["[[[7]]]", &format!("[{weights}]")]);

    let projections = ["[[[1]],[[1]]]", "[[[1]],[[1]]]", "[[[1]],[[2]]]", "[[1],[10]]"];
    let inputs = [&inputs[..3], &projections, &inputs[3..]].concat();
    let expected = ["[[[147]]]", &format!("[[{weights},{weights}]]")];
    check("multi_head_dot_product_attention", &inputs, &args, &expected);
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    let (none, [q, k, v]) = (Args::new(), ALIKE);
    refuse(FORWARD, &["[1]", k, v], &none, "q must be [.., sequence, features]");
    refuse(FORWARD, &["[[1,2]]", k, v], &none, "q has 2 features but k has 1");
    refuse(FORWARD, &[q, k, q], &none, "k has 3 keys but v has 2 values");
    refuse(FORWARD, &masked("[true,false]"), &none, "mask must broadcast to [2,3]");
    refuse(FORWARD, &ALIKE, &Args::new().t([f64::INFINITY]), "scale must be finite");
    refuse(BACKWARD, &[q, k, v, v], &none, "g must have shape [2,1]");

    let (op, args, x) = ("dot_product_attention", Args::new().i([1, 0]), "[[[1,2]]]");
    assert!(call(op, &[x, x, x], &args).is_ok());
    refuse(op, &ALIKE, &args, "must all be [batch, features, time]");
    refuse(op, &[x, x, x, "[1,1]"], &args, "mask must be [batch, keys]");
    let (op, w) = ("multi_head_dot_product_attention", "[[[1]]]");
    refuse(op, &[x, x, x, w, x, w, "[[1]]"], &args, "wk must be [heads, size, features]");
    refuse(op, &[x, x, x, w, w, w, "[[1],[1]]"], &args, "wo must be [heads·size, outputs]");
}

#[test]
fn a_rotation_must_fit_its_heads_and_tables() {
    let refused =
        |inputs: &[&str], args: Args, words| refuse("rotary_embedding", inputs, &args, words);
    let (x, table) = ("[[[[1,2]]]]", "[[1]]");
    refused(
        &[x, table, table, "i64:[1]"],
        Args::new(),
        "position_ids[0,0] is 1, which is out of range",
    );
    refused(&[x, "[1,1]", "[1,1]"], Args::new(), "cos must have a value for each of 1 pairs");
    refused(&[x, table, table], Args::new().i([4]), "4 of a head's 2 features cannot be turned");
    refused(&["[[[1,2]]]", table, table], Args::new(), "num_heads must divide");
}
