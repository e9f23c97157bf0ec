//! The elementary ops against the standard library, and at their corners.
//! `cargo xtask ulp` measures the accuracy of the unary ones.

use std::f64::consts::{FRAC_PI_2, PI};

use nd4rs::ndarray::{Array1, ArrayD, array};
use nd4rs::{Args, Array, DType, Element, LaunchContext, SimdLevel, View};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::reference::assert_near;
use nd4rs_tests::values::{Case, elementwise};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn vector<T: Element>(values: impl IntoIterator<Item = T>) -> Array {
    let values: Vec<T> = values.into_iter().collect();
    let len = values.len();
    Array::from_vec(values, [len]).unwrap()
}

fn run_on(
    launch: &LaunchContext,
    name: &str,
    inputs: &[Array],
) -> Result<Vec<Array>, nd4rs::Error> {
    let views: Vec<View> = inputs.iter().map(Array::view).collect();
    nd4rs::op(name)?.run(launch, &views, &Args::new())
}

fn run<T: Element>(name: &str, inputs: &[Array]) -> Vec<T> {
    run_on(LaunchContext::global(), name, inputs).unwrap().remove(0).into_vec().unwrap()
}

fn levels() -> impl Iterator<Item = LaunchContext> {
    SimdLevel::available().map(|level| LaunchContext::default().with_simd(level))
}

/// Holds `name` to `exact` in `T` at every level: within `ulps`, and with the same zeros and NaNs.
#[track_caller]
fn assert_within<T: Element>(
    ulps: f64,
    name: &str,
    pairs: &[(f64, f64)],
    exact: fn(f64, f64) -> f64,
) {
    let (epsilon, smallest) = match T::DTYPE {
        DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    let round = |value: f64| value.cast::<T>().cast::<f64>();
    let (x, y): (Vec<T>, Vec<T>) =
        pairs.iter().map(|&(x, y)| (x.cast::<T>(), y.cast::<T>())).unzip();
    let inputs = [vector(x), vector(y)];
    for launch in levels() {
        let z = run_on(&launch, name, &inputs).unwrap();
        for (&(x, y), found) in pairs.iter().zip(to_f64(&z[0].view())) {
            let exact = exact(round(x), round(y));
            let ulp = f64::from_bits(exact.to_bits() & INF.to_bits()).max(smallest) * epsilon;
            let is_near = exact != 0.0 && exact.is_finite() && (found - exact).abs() <= ulps * ulp;
            let is_same =
                found.to_bits() == round(exact).to_bits() || (found.is_nan() && exact.is_nan());
            assert!(
                is_near || is_same,
                "{name}({x:e}, {y:e}) is {found:e}, not {exact:e}, at {}",
                launch.simd()
            );
        }
    }
}

fn special_pairs() -> Vec<(f64, f64)> {
    let sizes = [0.0, 1e-320, 1e-40, 0.5, 1.0, 2.0, 2.5, 3.0, 8388609.0, 3e38, 1e308, INF, NAN];
    let values = || sizes.into_iter().flat_map(|size| [size, -size]);
    values().flat_map(|x| values().map(move |y| (x, y))).collect()
}

fn random_pairs(draw: impl Fn(&mut SmallRng) -> (f64, f64)) -> Vec<(f64, f64)> {
    let mut random = SmallRng::seed_from_u64(4);
    (0..100_000).map(|_| draw(&mut random)).chain(special_pairs()).collect()
}

type Formula = fn(f64) -> f64;

const REALS: &str = "[-2.5,-0.75,0.25,1.5,3]";
const POSITIVES: &str = "[0.25,1.5,7]";
const FRACTIONS: &str = "[-0.75,0.25,0.5]";

const UNARY: [(&str, &str, Formula); 28] = [
    ("abs", REALS, f64::abs),
    ("neg", REALS, |x| -x),
    ("sign", REALS, f64::signum),
    ("Floor", REALS, f64::floor),
    ("ceil", REALS, f64::ceil),
    ("rint", REALS, f64::round_ties_even),
    ("round", REALS, f64::round),
    ("square", REALS, |x| x * x),
    ("reciprocal", REALS, f64::recip),
    ("sqrt", POSITIVES, f64::sqrt),
    ("rsqrt", POSITIVES, |x| x.sqrt().recip()),
    ("exp", REALS, f64::exp),
    ("expm1", REALS, f64::exp_m1),
    ("log", POSITIVES, f64::ln),
    ("log1p", FRACTIONS, f64::ln_1p),
    ("sin", REALS, f64::sin),
    ("cos", REALS, f64::cos),
    ("tan", REALS, f64::tan),
    ("asin", FRACTIONS, f64::asin),
    ("acos", FRACTIONS, f64::acos),
    ("atan", REALS, f64::atan),
    ("sinh", REALS, f64::sinh),
    ("cosh", REALS, f64::cosh),
    ("asinh", REALS, f64::asinh),
    ("acosh", "[1.5,7]", f64::acosh),
    ("atanh", FRACTIONS, f64::atanh),
    ("erf", REALS, libm::erf),
    ("erfc", REALS, libm::erfc),
];

pub(crate) fn cases() -> Vec<Case> {
    let unary = UNARY.map(|(op, x, formula)| elementwise(op, x, |[x]| [formula(x)]));
    // For a shape of 2, the upper tail has a closed form.
    let (gamma, upper) = ("[2,2] [0.5,3]", |x: f64| (1.0 + x) * (-x).exp());
    let binary = [
        elementwise("Pow", "[2,9,-3] [-3,0.5,3]", |[x, y]| [x.powf(y)]),
        elementwise("tf_atan2", "[1,2,-3] [4,-1,-2]", |[y, x]| [y.atan2(x)]),
        elementwise("igamma", gamma, |[_, x]| [1.0 - upper(x)]),
        elementwise("igammac", gamma, |[_, x]| [upper(x)]),
    ];
    unary.into_iter().chain(binary).collect()
}

#[test]
fn pow_is_accurate_for_any_exponent() {
    // Bases from next to 1 to either end of the range, and results all over it.
    let pairs = |range: f64| {
        random_pairs(|random| {
            let log =
                random.random_range(-range..range) * random.random_range(-20.0..0.0_f64).exp();
            (log.exp(), random.random_range(-range..range) / log)
        })
    };
    assert_within::<f32>(1.5, "Pow", &pairs(104.0), f64::powf);
    assert_within::<f64>(2.0, "Pow", &pairs(745.0), f64::powf);
}

#[test]
fn pow_is_exact_where_a_float_can_be() {
    let exact_up_to = |limit: f64| {
        let pairs = (-99..100).flat_map(|x| (0..54).map(move |y| (f64::from(x), f64::from(y))));
        pairs.filter(|(x, y)| x.powf(*y).abs() < limit).collect::<Vec<_>>()
    };
    assert_within::<f32>(0.0, "Pow", &exact_up_to(2_f64.powi(24)), f64::powf);
    assert_within::<f64>(0.0, "Pow", &exact_up_to(2_f64.powi(53)), f64::powf);
}

#[test]
fn a_sole_exponent_has_the_same_special_cases() {
    for (x, y) in special_pairs() {
        assert_within::<f64>(2.0, "Pow", &[(x, y)], f64::powf);
    }
}

#[test]
fn integer_powers_are_exact_and_wrap() {
    let pow = |x, y| run::<i64>("Pow", &[vector::<i64>(x), vector::<i64>(y)]);
    assert_eq!(pow(vec![3, -2, 2, 0], vec![39, 63, 1 << 32, 0]), [3_i64.pow(39), i64::MIN, 0, 1]);
    assert_eq!(pow(vec![1, -1, -1, 2, 0], vec![-5, -5, -4, -1, 3]), [1, -1, 1, 0, 0]);
    assert_eq!(run::<u8>("Pow", &[vector([2_u8, 3, 255]), vector([256, 6, -1])]), [0, 217, 0]);
    assert_eq!(run::<u64>("Pow", &[vector([u64::MAX]), vector([-1])]), [0]);
    assert_eq!(run::<i32>("Pow", &[vector([0, -1]), vector([u64::MAX])]), [0, -1]);
    let error =
        run_on(LaunchContext::global(), "Pow", &[vector([1, 0]), vector([-1])]).unwrap_err();
    assert_eq!(error.to_string(), "Pow: x is an integer 0 where y is negative");
}

#[test]
fn pow_has_gradients_at_zero_and_for_negative_bases() {
    let x = vector([0.0, 0.0, 0.0, -2.0, -2.0, INF, 1e300]);
    let y = vector([0.0, 1.0, 2.0, 3.0, 2.0, -1.0, 0.1]);
    let gradients = run_on(LaunchContext::global(), "Pow_bp", &[x, y, vector([1.0; 7])]).unwrap();
    let power = 1e300_f64.powf(0.1);
    let dx = array![0.0, 1.0, 0.0, 12.0, -4.0, 0.0, 0.1 * power / 1e300];
    let dy = array![0.0, 0.0, 0.0, 0.0, 0.0, 0.0, power * 1e300_f64.ln()];
    assert_near(&gradients[0].view(), &dx.into_dyn());
    assert_near(&gradients[1].view(), &dy.into_dyn());
}

#[test]
fn atan2_is_accurate_in_every_quadrant() {
    let coordinate = |random: &mut SmallRng| random.random_range(-2.0..2.0_f64).powi(3);
    let pairs = random_pairs(|random| (coordinate(random), coordinate(random)));
    assert_within::<f32>(3.0, "tf_atan2", &pairs, f64::atan2);
    assert_within::<f64>(3.0, "tf_atan2", &pairs, f64::atan2);
    assert_eq!(run::<f32>("tf_atan2", &[vector([0]), vector([-1])]), [PI as f32]);
}

#[test]
fn trigonometry_is_accurate_next_to_its_zeros_and_beside_huge_angles() {
    let turns = (1..90_000).map(f64::from).chain((17..1000).map(|power| 2_f64.powi(power)));
    let angles: Array1<f64> = turns.flat_map(|turns| [turns * FRAC_PI_2, -turns]).collect();
    let functions = [("sin", f64::sin as fn(f64) -> f64), ("cos", f64::cos), ("tan", f64::tan)];
    for x in [vector(angles.mapv(|x| x as f32)), vector(angles)] {
        for (name, exact) in functions {
            let expected: ArrayD<f64> = to_f64(&x.view()).mapv(exact);
            for launch in levels() {
                assert_near(
                    &run_on(&launch, name, std::slice::from_ref(&x)).unwrap()[0].view(),
                    &expected,
                );
            }
        }
    }
}

#[test]
fn odd_functions_and_roundings_keep_a_negative_zero() {
    let names =
        "sign sin tan asin atan sinh asinh atanh erf expm1 log1p sqrt floor ceil rint round";
    for name in names.split(' ') {
        assert_eq!(run::<f32>(name, &[vector([-0.0_f32])])[0].to_bits(), 1 << 31, "{name}");
    }
}

#[test]
fn the_roundings_differ_at_halves() {
    let x = [vector([-2.5, -1.5, 0.5_f64.next_down(), 0.5, 2.5, 4503599627370497.0])];
    assert_eq!(run::<f64>("round", &x), [-3.0, -2.0, 0.0, 1.0, 3.0, 4503599627370497.0]);
    assert_eq!(run::<f64>("rint", &x), [-2.0, -2.0, 0.0, 0.0, 2.0, 4503599627370497.0]);
}

#[test]
fn integers_stay_exact_and_wrap() {
    const ODD: i64 = (1 << 53) + 1;
    let x = [vector([i64::MIN, -ODD, 0, 7])];
    assert_eq!(run::<i64>("abs", &x), [i64::MIN, ODD, 0, 7]);
    assert_eq!(run::<i64>("neg", &x), [i64::MIN, ODD, 0, -7]);
    assert_eq!(run::<i64>("sign", &x), [-1, -1, 0, 1]);
    assert_eq!(run::<i64>("square", &x), [0, (1 << 54) + 1, 0, 49]);
    for name in ["Floor", "ceil", "rint", "round"] {
        assert_eq!(run::<i64>(name, &x), [i64::MIN, -ODD, 0, 7], "{name}");
    }
    assert_eq!(run::<u8>("abs", &[vector([200_u8])]), [200]);
    assert_eq!(run::<u8>("neg", &[vector([200_u8])]), [56]);
    assert_eq!(run::<bool>("neg", &[vector([true, false])]), [true, false]);
    assert_eq!(run::<f32>("sqrt", &[vector([9_i64])]), [3.0]);
}

#[test]
fn the_incomplete_gamma_functions_keep_both_tails() {
    // a, x, P and Q, the last two from mpmath at 50 digits.
    let table = [
        (1e-12, 0.5, 0.9999999999994402, 5.597735947764542e-13),
        (1e-12, 3.0, 0.9999999999999869, 1.3048381094221783e-14),
        (0.5, 1e-30, 1.1283791670955127e-15, 0.9999999999999989),
        (0.5, 1.0, 0.8427007929497149, 0.15729920705028513),
        (3.0, 2.0, 0.32332358381693654, 0.6766764161830635),
        (9.5, 730.0, 1.0, 1.7050572788494429e-298),
        (30.0, 1.0, 1.4330814167223182e-33, 1.0),
        (200.0, 210.0, 0.7639696745011538, 0.23603032549884614),
        (5000.0, 4999.0, 0.49623845607517864, 0.5037615439248213),
        (6000.0, 5750.0, 0.0005394203762524022, 0.9994605796237476),
        (6000.0, 6400.0, 0.9999997879044631, 2.1209553694421707e-07),
        (100000000.0, 100100000.0, 1.0, 7.877856178578358e-24),
        (1e300, 1e300, 0.5, 0.5),
        (1e300, 2e300, 1.0, 0.0),
        (2.0, 1e300, 1.0, 0.0),
        (2.0, 0.0, 0.0, 1.0),
        (0.0, 2.0, 1.0, 0.0),
        (2.0, INF, 1.0, 0.0),
        (INF, 2.0, 0.0, 1.0),
    ];
    for (a, x, lower, upper) in table {
        for (name, exact) in [("igamma", lower), ("igammac", upper)] {
            let found = run::<f64>(name, &[vector([a]), vector([x])])[0];
            assert!(
                (found - exact).abs() <= 2e-13 * exact,
                "{name}({a}, {x}) is {found:e}, not {exact:e}"
            );
        }
    }
    let undefined =
        [vector([-1.0, 1.0, 0.0, INF, NAN, 1.0]), vector([1.0, -1.0, 0.0, INF, 0.0, NAN])];
    assert!(run::<f64>("igamma", &undefined).iter().all(|value| value.is_nan()));
}
