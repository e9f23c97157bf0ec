//! Running sums and products against plain loops, and their corners.

use nd4rs::ndarray::{ArrayD, Dimension};
use nd4rs::{Args, Array, DType, LaunchContext, TypeSet};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::lanes::axes;
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::reference::assert_near_at_scale;
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

/// Visits the values in order, with a total for each lane.
fn running_sum(x: &ArrayD<f64>, axes: &[i64], exclusive: bool, reverse: bool) -> ArrayD<f64> {
    let is_scanned = |axis: usize| axes.contains(&(axis as i64));
    let mut places: Vec<_> = x.indexed_iter().map(|(place, _)| place).collect();
    if reverse {
        places.reverse();
    }
    let (mut totals, mut z) = (ArrayD::<f64>::zeros(x.shape()), x.clone());
    for place in places {
        let mut lane = place.clone();
        (0..lane.ndim()).filter(|&axis| is_scanned(axis)).for_each(|axis| lane[axis] = 0);
        z[&place] = totals[&lane] + if exclusive { 0.0 } else { x[&place] };
        totals[&lane] += x[&place];
    }
    z
}

pub(crate) fn cases() -> Vec<Case> {
    vec![
        case("cumsum", "[2,-3,5]", "[2,-1,4]"),
        case("cumprod", "[2,-3,5]", "[2,-6,-30]"),
        case("cumprod", "[2,-3,5]", "[1,2,-6]").i([1, 0]),
        case("cumprod", "[2,-3,5]", "[-30,-15,5]").i([0, 1]),
        case("cumprod", "[2,-3,5]", "[-15,5,1]").i([1, 1]),
    ]
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn a_sum_runs_along_any_axes(
        shape in shape(), chosen: [bool; 10],
        dtype in dtype(TypeSet::FLOATS.union(TypeSet::of(&[DType::I32, DType::I64]))),
        (exclusive, reverse) in any::<(bool, bool)>(), launch in launch(), mut draw in draw(),
    ) {
        // Sums of whole numbers are exact in any order.
        let x = draw.filled(dtype, &shape, |random| random.random_range(-8..=8).into());
        let (mut z, axes) = (draw.operand(dtype, &shape), axes(&shape, chosen));
        let args = Args::new().i([exclusive.into(), reverse.into()].into_iter().chain(axes.clone()));
        nd4rs::op("cumsum")?.run_into(&launch, &[x.view()], &args, &mut [z.view_mut()])?;
        let expected = running_sum(&to_f64(&x.view()), &axes, exclusive, reverse);
        assert_near_at_scale(&z.view(), &expected, &ArrayD::zeros(&shape[..]));
    }
}

#[test]
fn a_long_sum_does_not_stall() {
    for shape in [[1 << 16, 1], [1 << 16, 2]] {
        let mut values = vec![0.25_f32; shape[0] * shape[1]];
        values[..shape[1]].fill(1e8);
        let x = Array::from_vec(values, shape).unwrap();
        let cumsum = nd4rs::op("cumsum").unwrap();
        let z =
            cumsum.run(LaunchContext::global(), &[x.view()], &Args::new().i([0, 0, 0])).unwrap();
        let last = *z[0].as_slice::<f32>().unwrap().last().unwrap();
        assert!((last - 100_016_384.0).abs() <= 256.0, "{last}");
    }
    check("cumsum", &["f16:[2048,1,1]"], &Args::new(), &["f16:[2048,2048,2050]"]);
}

#[test]
fn integers_stay_exact_and_wrap() {
    let exact = "i64:[9007199254740992,9007199254740993]";
    check("cumsum", &["i64:[9007199254740992,1]"], &Args::new(), &[exact]);
    check("cumsum", &["i8:[127,1]"], &Args::new(), &["i8:[127,-128]"]);
    check("cumprod", &["u8:[16,17]"], &Args::new(), &["u8:[16,16]"]);
    check("cumprod", &["[true,false,true]"], &Args::new(), &["[true,false,false]"]);
}

#[test]
fn an_exclusive_result_is_untouched_by_its_own_value() {
    check("cumsum", &["[1,Infinity,NaN]"], &Args::new().i([1]), &["[0,1,Infinity]"]);
    check("cumprod", &["[[2,0],[3,NaN]]"], &Args::new().i([1, 0, 0]), &["[[1,1],[2,0]]"]);
}

#[test]
fn the_gradient_of_a_product_holds_at_zeros() {
    check("cumprod_bp", &["[2,0,3,0]", "[1,1,1,1]"], &Args::new(), &["[1,8,0,0]"]);
    check("cumprod_bp", &["[3,0,2]", "[1,1,1]"], &Args::new().i([1, 1]), &["[0,2,1]"]);
    let overflowing = ["[1,0,1e30,1e30,1e30]", "[1,1,1,1,1]"];
    check("cumprod_bp", &overflowing, &Args::new(), &["[1,Infinity,0,0,0]"]);
}

#[test]
fn a_gradient_copies_its_axes() {
    check("cumsum_bp", &["[[0,0]]", "i32:-1", "[[1,2]]"], &Args::new(), &["[[3,2]]", "i32:-1"]);
    refuse("cumsum_bp", &["[[0,0]]", "i32:2", "[[1,2]]"], &Args::new(), "axis 2 is out of range");
    refuse("cumprod_bp", &["[[0,0]]", "[1,2]"], &Args::new(), "g must have shape [1,2]");
}

#[test]
fn nan_reaches_every_later_sum_of_a_long_row() {
    let mut values = vec![1.0_f32; 2100];
    values[40] = f32::NAN;
    let x = Array::from_vec(values, [2100]).unwrap();
    let z = nd4rs::op("cumsum").unwrap().run(LaunchContext::global(), &[x.view()], &Args::new());
    let z = z.unwrap().remove(0).into_vec::<f32>().unwrap();
    assert!(z[39] == 40.0 && z[40..].iter().all(|sum| sum.is_nan()));
}

#[test]
fn a_long_product_tells_an_overflow_from_an_infinite_factor() {
    let (forward, back) = (Args::new(), Args::new().i([1, 1]));
    let overflowed = "[1,2,6,-6,-12,-Infinity,-Infinity,-0.0,-0.0]";
    check("cumprod", &["[1,2,3,-1,2,3e38,2,0,5]"], &forward, &[overflowed]);
    let infinite = "[1,2,6,-6,-12,-Infinity,-Infinity,NaN,NaN]";
    check("cumprod", &["[1,2,3,-1,2,Infinity,2,0,5]"], &forward, &[infinite]);
    check("cumprod", &["[9,2,1,2,3,-1,2,5,2]"], &back, &["[-240,-120,-120,-60,-20,20,10,2,1]"]);
}
