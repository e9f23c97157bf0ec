//! `einsum`, against a loop over every index.

use nd4rs::ndarray::{ArrayD, Dimension, indices};
use nd4rs::{Args, DType, TypeSet};
use nd4rs_tests::cases::refuse;
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;

pub(crate) fn cases() -> Vec<Case> {
    let of = |equation, inputs: &str, expected| {
        case("einsum", inputs, expected).named("equation", equation)
    };
    let (x, y) = ("[[1,2],[3,4]]", "[[10,1],[-2,3]]");
    vec![
        of("ij,jk", &format!("{x} {y}"), "[[6,7],[22,15]]"),
        of("bj, jA", &format!("{x} {y}"), "[[6,22],[7,15]]"),
        of("ii", x, "5"),
        of("i...->...", x, "[4,6]"),
        of("...i->i", x, "[4,6]"),
        of("...i,...i", &format!("[[[1,1]],[[0,2]]] {y}"), "[[11,1],[2,6]]"),
        of("ij,ij->j", &format!("{x} [[10],[1]]"), "[13,24]"),
        of(",i", "3 [1,2]", "[3,6]"),
        of("i,i", "i8:[100,1] i8:[2,1]", "i8:-55"),
    ]
}

fn term(labels: &[usize]) -> String {
    labels.iter().map(|&label| char::from(b'a' + label as u8)).collect()
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn any_equation_is_its_sum(
        inputs in vec(vec(0..5_usize, 0..=4), 1..=4),
        output in subsequence(Vec::from_iter(0..5_usize), 0..=5).prop_shuffle(),
        lengths in vec(prop_oneof![9 => 1..5_usize, 1 => 0..12_usize], 5),
        dtype in dtype(TypeSet::of(&[DType::I64, DType::F64])), launch in launch(), mut draw in draw(),
    ) {
        let is_used = |label: &usize| inputs.iter().any(|labels| labels.contains(label));
        let output: Vec<_> = output.into_iter().filter(is_used).collect();
        let lengths: Vec<_> = (0..5).map(|label| if is_used(&label) { lengths[label] } else { 1 }).collect();
        let pick = |labels: &[usize], from: &[usize]| Vec::from_iter(labels.iter().map(|&label| from[label]));
        // Whole numbers keep every order of the sums exact.
        let operands = Vec::from_iter(inputs.iter().enumerate().map(|(at, labels)| {
            draw.operand(if at == 0 { DType::I64 } else { DType::I8 }, &pick(labels, &lengths))
        }));
        let first = nd4rs::ops::cast(operands[0].view(), dtype).run().unwrap();
        let first = draw.arranged(&first.view());
        let views = Vec::from_iter([&first].into_iter().chain(&operands[1..]).map(|operand| operand.view()));
        let values = Vec::from_iter(views.iter().map(to_f64));

        let mut expected = ArrayD::<f64>::zeros(pick(&output, &lengths));
        for index in indices(&lengths[..]) {
            let factors = values.iter().zip(&inputs).map(|(values, labels)| values[&*pick(labels, index.slice())]);
            expected[&*pick(&output, index.slice())] += factors.product::<f64>();
        }
        let equation = format!("{}->{}", Vec::from_iter(inputs.iter().map(|labels| term(labels))).join(","), term(&output));
        let found = nd4rs::op("einsum").unwrap().run(&launch, &views, &Args::new().named("equation", equation.clone()));
        prop_assert_eq!(to_f64(&found.unwrap()[0].view()), expected, "{}", equation);
    }
}

#[test]
fn a_wrong_equation_is_explained() {
    for (equation, words) in [
        ("ij->i", "the equation is for 1 operands, but got 2"),
        ("i,j", "`i` does not name each axis of operand 0, which is f32[2,3]"),
        ("ij,j", "`j` has length 3, but 2 in operand 1"),
        ("ii,i", "`i` has length 2, but 3 in operand 0"),
        ("ij,i->k", "the output's `k` is in no operand"),
        ("ij,i->jj", "the output's `j` comes twice"),
        ("i1,i", "but has `1`"),
        ("...i...,i", "but has `.`"),
    ] {
        refuse(
            "einsum",
            &["[[1,2,3],[4,5,6]]", "[1,2]"],
            &Args::new().named("equation", equation),
            words,
        );
    }
}
