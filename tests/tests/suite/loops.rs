//! The drivers and the vector maths, as the author of a kernel uses them.

use nd4rs::loops::{Fold, Formula, copy, formula, map, math, reduce, zip};
use nd4rs::ndarray::{ArrayD, Axis};
use nd4rs::{
    Array, DType, Element, InOut, LaunchContext, SimdLevel, TypeSet, View, ViewMut, match_dtype,
};
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::reference::{assert_near, assert_near_at_scale};
use proptest::prelude::*;

fn squeezed(shape: &[usize], chosen: [bool; 10]) -> Vec<usize> {
    shape.iter().zip(chosen).map(|(&len, chosen)| if chosen { 1 } else { len }).collect()
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn copy_casts_and_broadcasts(
        from in dtype(TypeSet::ANY), to in prop::option::weighted(0.7, dtype(TypeSet::ANY)), shape in shape(),
        repeated in prop::option::of(any::<[bool; 10]>()), launch in launch(), mut draw in draw(),
    ) {
        let source = draw.awkward_operand(from, &squeezed(&shape, repeated.unwrap_or_default()));
        let mut target = draw.operand(to.unwrap_or(from), &shape);
        copy(&launch, &source.view(), &mut target.view_mut()).unwrap();
        let expected = source.view().broadcast(&shape).unwrap().scalars();
        for (found, expected) in target.view().scalars().zip(expected) {
            let expected = match_dtype!(to.unwrap_or(from), T => T::from_scalar(expected).to_scalar());
            prop_assert!(found == expected || [found, expected].iter().all(|value| f64::from_scalar(*value).is_nan()));
        }
        prop_assert!(target.has_clean_gaps().unwrap());
    }

    #[test]
    fn zip_broadcasts_each_input(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), repeated: [[bool; 10]; 2], launch in launch(), mut draw in draw(),
    ) {
        let [x, y] = repeated.map(|chosen| draw.operand(dtype, &squeezed(&shape, chosen)));
        let mut z = draw.operand(dtype, &shape);
        zip(&launch, InOut::new(&x.view(), &mut z.view_mut()), &y.view(), formula!(|x, y| x - y)).unwrap();
        let [x, y] = [x, y].map(|operand| to_f64(&operand.view().broadcast(&shape).unwrap()));
        assert_near(&z.view(), &(x - y));
    }

    #[test]
    fn reduce_folds_any_axes(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), chosen: [bool; 10], launch in launch(), mut draw in draw(),
    ) {
        let (x, mut z) = (draw.operand(dtype, &shape), draw.operand(dtype, &squeezed(&shape, chosen)));
        let fold = |values: ArrayD<f64>, start: f64, combine: fn(f64, f64) -> f64| {
            let axes = (0..shape.len()).filter(|&axis| chosen[axis]).map(Axis);
            axes.fold(values, |values, axis| values.fold_axis(axis, start, |&a, &b| combine(a, b)).insert_axis(axis))
        };
        let values = to_f64(&x.view());
        reduce(&launch, Fold::Max, [&x.view()], &mut z.view_mut(), formula!(|x| x)).unwrap();
        assert_near(&z.view(), &fold(values.clone(), f64::NEG_INFINITY, f64::max));
        reduce(&launch, Fold::Sum, [&x.view()], &mut z.view_mut(), formula!(|x| -x)).unwrap();
        assert_near_at_scale(&z.view(), &fold(-&values, 0.0, |a, b| a + b), &fold(values.abs(), 0.0, |a, b| a + b));
    }
}

/// Runs `call` from one part of a buffer to another, which is a few values ahead within a page,
/// and checks every value of the buffer.
fn assert_writes_at_any_alignment(
    call: impl Fn(&LaunchContext, &View, &mut ViewMut),
    reference: fn(f32) -> f32,
) {
    let before: Vec<f32> = (1..=4096_u16).map(f32::from).collect();
    for launch in SimdLevel::available().map(|level| LaunchContext::default().with_simd(level)) {
        for (start, lead) in (0..16).flat_map(|start| [0, 1, 7, 8].map(|lead| (start, lead))) {
            for len in [1, 15, 17, 511, 512, 527, 1024] {
                let (mut found, mut expected) = (before.clone(), before.clone());
                let (from, to) = found.split_at_mut(2048 + start + lead);
                let x = View::from_slice(&from[start..][..len], [len]).unwrap();
                call(&launch, &x, &mut ViewMut::from_slice(&mut to[..len], [len]).unwrap());
                for at in start..start + len {
                    expected[2048 + lead + at] = reference(before[at]);
                }
                assert!(found == expected, "{len} values from {start}, with a lead of {lead}");
            }
        }
    }
}

#[test]
fn the_edges_of_a_run_are_exact() {
    assert_writes_at_any_alignment(|launch, x, z| copy(launch, x, z).unwrap(), |x| x);
    assert_writes_at_any_alignment(
        |launch, x, z| map(launch, InOut::new(x, z), formula!(|x| -x)).unwrap(),
        |x| -x,
    );
}

#[test]
fn a_long_sum_does_not_drift() {
    let tenths = View::from_slice(&[0.1_f32], []).unwrap().broadcast([1 << 22, 2]).unwrap();
    let mut z = Array::zeros(DType::F32, [2]).unwrap();
    reduce(LaunchContext::global(), Fold::Sum, [&tenths], &mut z.view_mut(), formula!(|x| x))
        .unwrap();
    assert_near(&z.view(), &ArrayD::from_elem(vec![2], 0.1 * f64::from(1 << 22)));
}

/// Tries values of every size and sign, and those around which the functions overflow or end.
fn assert_matches(formula: impl Formula<1>, reference: fn(f64) -> f64) {
    let sizes = (0..=f64::INFINITY.to_bits()).step_by(0x0001_2345_6789_abcd).map(f64::from_bits);
    let steps = (0..6100)
        .map(|step| f64::from(step) / 8.0)
        .chain((1..54).map(|bit| 1.0 - 0.5_f64.powi(bit)));
    let ends = [88.72, 709.78, f32::MAX.into(), f64::MAX, f64::INFINITY, f64::NAN];
    let values: Vec<f64> = sizes.chain(steps).chain(ends).flat_map(|x| [x, -x]).collect();
    for (level, dtype) in
        SimdLevel::available().flat_map(|level| [(level, DType::F32), (level, DType::F64)])
    {
        let launch = LaunchContext::default().with_simd(level);
        let mut x = Array::zeros(dtype, [values.len()]).unwrap();
        copy(&launch, &View::from_slice(&values, [values.len()]).unwrap(), &mut x.view_mut())
            .unwrap();
        let expected = to_f64(&x.view()).mapv(reference);
        map(&launch, InOut::in_place(&mut x.view_mut()), formula).unwrap();
        assert_near(&x.view(), &expected);
    }
}

#[test]
fn vector_maths_matches_the_standard_library() {
    assert_matches(formula!(|x| math::exp(x)), f64::exp);
    assert_matches(formula!(|x| math::expm1(x)), f64::exp_m1);
    assert_matches(formula!(|x| math::log1p(x)), f64::ln_1p);
    assert_matches(formula!(|x| math::tanh(x)), f64::tanh);
    assert_matches(formula!(|x| x.sqrt()), f64::sqrt);
}

#[test]
fn lanes_can_run_on_another_thread() {
    let launch = nd4rs::LaunchContext::global();
    let x = nd4rs::Array::from_vec(vec![1.0_f32, 2.0], [2]).unwrap();
    let mut total = nd4rs::Array::zeros(nd4rs::DType::F32, [1]).unwrap();
    let (x, mut z) = (x.view(), total.view_mut());
    let mut lanes = nd4rs::loops::Lanes::new(launch, &[2], &[1]).unwrap();
    let (x, z) = (lanes.input(&x).unwrap(), lanes.output(&mut z).unwrap());
    let sum = move |group: &mut nd4rs::loops::Group| {
        let sum = nd4rs::loops::Passes::fold(group, nd4rs::loops::Fold::Sum, x);
        group.copy(z, sum);
    };
    std::thread::scope(|scope| _ = scope.spawn(move || lanes.run(sum)));
    assert_eq!(total.item::<f32>().unwrap(), 3.0);
}
