//! The three layers with every option, against the textbook.

use nd4rs::ndarray::{Array1, ArrayD};
use nd4rs::{DType, LaunchContext, PackedWeights, TypeSet, View};
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use proptest::prelude::*;
use proptest::sample::select;

use super::layer::{Kind, Layer, plain};
use super::textbook::{Cell, FUNCTIONS, USUAL};

fn cell() -> impl Strategy<Value = Cell> {
    let function = || select(&FUNCTIONS[..]);
    let functions = prop_oneof![Just(USUAL.functions), [function(), function(), function()]];
    (functions, select(&[0.0, 0.0, 0.7][..]), select(&[0.0, 0.3][..]), prop::bool::weighted(0.3))
        .prop_map(|(functions, gate_clip, cell_clip, is_variant)| Cell {
            functions,
            gate_clip,
            cell_clip,
            is_variant,
        })
}

fn layer() -> impl Strategy<Value = Layer> {
    let kind = select(&[Kind::Rnn, Kind::Gru, Kind::Gru, Kind::Lstm, Kind::Lstm][..]);
    let direction =
        select(&["forward", "reverse", "reverse_padded_first", "sum", "concat", "stack"][..]);
    let sizes = (
        0..5_usize,
        select(&[0, 1, 1, 1, 2, 3, 19][..]),
        0..6_usize,
        select(&[0, 1, 3, 16, 21, 70][..]),
    );
    let lengths = prop::option::of(prop::collection::vec(0..60_i64, 19));
    (kind, cell(), 0..3_usize, direction, sizes, lengths, any::<[bool; 4]>()).prop_map(
        |(kind, cell, layout, direction, sizes, lengths, given)| {
            let sizes @ [steps, batch, ..]: [usize; 4] = sizes.into();
            let lengths = lengths
                .map(|all| all[..batch].iter().map(|length| length % (steps as i64 + 1)).collect());
            Layer { kind, cell, layout, direction, sizes, lengths, given }
        },
    )
}

fn views(arrays: &[ArrayD<f64>]) -> Vec<View<'_>> {
    arrays.iter().map(View::from).collect()
}

#[track_caller]
fn assert_close(found: &[ArrayD<f64>], expected: &[ArrayD<f64>], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!(found.shape(), expected.shape());
        let is_close = |(found, expected): (&f64, &f64)| {
            (found - expected).abs() <= tolerance * expected.abs().max(1.0)
        };
        assert!(found.iter().zip(expected).all(is_close), "{found} is not {expected}");
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_layer_is_its_textbook_form(layer in layer(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw()) {
        let mut floats = layer.drawn(&mut draw, dtype);
        let expected = layer.textbook(&floats);
        floats[0] = layer.spoilt(floats[0].clone());
        let cast = |values: &ArrayD<f64>| nd4rs::ops::cast(values, dtype).run().unwrap();
        let inputs = Vec::from_iter(floats.iter().map(|values| draw.arranged(&cast(values).view())));
        let found = layer.run(&launch, &Vec::from_iter(inputs.iter().map(|input| input.view())), &[]);
        let tolerance = match dtype {
            DType::F64 => 1e-12,
            DType::F32 => 1e-5,
            DType::F16 => 1e-3,
            _ => 8e-3,
        };
        assert_close(&found, &expected, tolerance);
    }

    #[test]
    fn its_gradients_are_the_slopes_of_that_form(layer in layer(), launch in launch(), mut draw in draw()) {
        const STEP: f64 = 1e-8;
        let (floats, moves) = (layer.drawn(&mut draw, DType::F64), layer.drawn(&mut draw, DType::F64));
        let results = layer.textbook(&floats);
        let upstream = Vec::from_iter(results.iter().map(|result| to_f64(&draw.operand(DType::F64, result.shape()).view())));
        let (mut inputs, mut spoilt_upstream) = (floats.clone(), upstream.clone());
        inputs[0] = layer.spoilt(floats[0].clone());
        if layer.direction != "stack" {
            spoilt_upstream[0] = layer.spoilt(upstream[0].clone());
        }
        let gradients = layer.run(&launch, &views(&inputs), &views(&spoilt_upstream));
        prop_assert_eq!(gradients.len(), floats.len());
        for (input, gradient) in gradients.iter().enumerate() {
            let loss = |step: f64| {
                let mut moved = floats.clone();
                moved[input].scaled_add(step, &moves[input]);
                layer.textbook(&moved).iter().zip(&upstream).map(|(result, g)| (result * g).sum()).sum::<f64>()
            };
            let (found, expected) = ((gradient * &moves[input]).sum(), (loss(STEP) - loss(-STEP)) / (2.0 * STEP));
            prop_assert!((found - expected).abs() <= 1e-4 * expected.abs().max(1.0), "input {input}: {found} is not {expected}");
        }
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn weights_can_be_packed_ahead(
        kind in select(&[Kind::Gru, Kind::Lstm][..]), batch in select(&[1, 7][..]), units in select(&[5, 32, 300][..]),
        is_transposed: bool, launch in launch(), mut draw in draw(),
    ) {
        let layer = plain(kind, [3, batch, 4, units]);
        let floats = layer.drawn(&mut draw, DType::F64);
        let pack = |w: &ArrayD<f64>| match is_transposed {
            true => PackedWeights::transposed(&launch, w.t()),
            false => PackedWeights::new(&launch, w),
        };
        let packed = [1, 2].map(|input| pack(&floats[input]).unwrap().into_packed_only());
        let mut inputs = views(&floats);
        inputs.splice(1..3, packed.iter().map(|w| if is_transposed { w.view().transpose() } else { w.view() }));
        assert_close(&layer.run(&launch, &inputs, &[]), &layer.textbook(&floats), 1e-12);
    }

    #[test]
    fn threads_change_no_bit(
        kind in select(&[Kind::Gru, Kind::Lstm][..]), sizes in select(&[[2, 1, 3, 530], [2, 3, 3, 270], [6, 23, 3, 50]][..]),
        mut draw in draw(),
    ) {
        let lengths = Array1::from_shape_fn(sizes[1], |example| (sizes[0] - example * example % 3) as i64);
        let layer = Layer { lengths: Some(lengths.to_vec()), ..plain(kind, sizes) };
        let floats = layer.drawn(&mut draw, DType::F64);
        let results = layer.textbook(&floats);
        let [one, three] = [1, 3].map(|threads| {
            let launch = LaunchContext::default().with_threads(threads);
            [&[][..], &views(&results)].map(|upstream| layer.run(&launch, &views(&floats), upstream))
        });
        assert_close(&one[0], &results, 1e-12);
        prop_assert!(one == three);
    }
}
