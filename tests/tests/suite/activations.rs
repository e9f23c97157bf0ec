//! Each activation against its scalar reference, over random shapes, strides, types and threads.

use nd4rs::ndarray::{ArrayD, Axis, Zip, array, concatenate};
use nd4rs::{Args, DType, LaunchContext, Op, TypeSet, View, ops};
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::reference::{ACTIVATIONS, Curve, assert_near, assert_near_at_scale};
use nd4rs_tests::values::{Case, case, elementwise};
use proptest::prelude::*;
use proptest::sample::select;
use rand::Rng;

fn args(op: &Op, argument: f64) -> Args {
    match op.name() {
        "gelu" | "gelu_bp" => Args::new().i([argument as i64]),
        "hardsigmoid" | "hardsigmoid_bp" | "hardswish" | "hardswish_bp" => Args::new(),
        _ => Args::new().t(op.arguments().iter().map(|_| argument)),
    }
}

/// An activation with an argument that suits it. Every float type holds that exactly.
fn activation() -> impl Strategy<Value = (&'static str, Curve, f64)> {
    select(ACTIVATIONS.to_vec()).prop_flat_map(|(name, curve)| {
        let arguments =
            if name == "gelu" { vec![0.0, 1.0, 2.0] } else { vec![-2.0, 0.25, 1.0, 3.0] };
        select(arguments).prop_map(move |argument| (name, curve, argument))
    })
}

/// Holds `found` to `expected`. The gated activations' plain formulas lose digits in the tail and
/// where the slope crosses 0, so their errors count against `floor` too. `xtask ulp` is stricter.
#[track_caller]
fn assert_follows(name: &str, found: &View, expected: &ArrayD<f64>, floor: ArrayD<f64>) {
    match name {
        "gelu" | "swish" | "mish" => {
            assert_near_at_scale(found, expected, &(expected.abs() + floor))
        }
        _ => assert_near(found, expected),
    }
}

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = vec![
        case("crelu", "[[1,-2],[-3,4]]", "[[1,0,0,2],[0,4,3,0]]"),
        case("prelu", "[[-2,-3],[4,-5]] [0.5,2]", "[[-1,-6],[4,-10]]"),
        case("identity_n", "[1,-2] i8:[[3]]", "[1,-2] i8:[[3]]"),
        case("stop_gradient", "[1,-2]", "[1,-2]"),
        case("hardsigmoid", "[-4,-1,2,9]", "[0,0.5,1,1]").t([0.25, 0.75]),
        case("hardsigmoid", "[-4,1,9]", "[1,0.25,0]").t([-0.25, 0.5]),
        case("hardsigmoid", "[-4,9]", "[0.25,0.25]").t([0.0, 0.25]),
        case("hardsigmoid_bp", "[-4,1,9] [8,8,8]", "[0,-2,0]").t([-0.25, 0.5]),
        case("hardswish", "[-4,-1,2,9]", "[0,-0.5,2,9]").t([0.25, 0.75]),
        case("hardswish_bp", "[-4,-3,0,3,9] [8,8,8,8,8]", "[0,0,4,8,8]"),
    ];
    for (name, (value, _)) in ACTIVATIONS {
        let argument = if name == "gelu" { 0.0 } else { 0.25 };
        let case = elementwise(name, "[-3,-1.5,-0.25,0.125,2,7]", |[x]| [value(x, argument)]);
        cases.push(case.args(args(nd4rs::op(name).unwrap(), argument)));
    }
    cases
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn forward(
        (name, (value, _), argument) in activation(),
        dtype in prop_oneof![3 => dtype(TypeSet::FLOATS), 1 => dtype(TypeSet::NUMERIC)],
        shape in shape(), launch in launch(), mut draw in draw(), in_place: bool,
    ) {
        let op = nd4rs::op(name).unwrap();
        let args = args(op, argument);
        // A cube of an integer this small does not wrap.
        let mut x = match dtype.is_float() {
            true => draw.awkward_operand(dtype, &shape),
            false => draw.filled(dtype, &shape, |random| random.random_range(-5..6).into()),
        };
        let expected = to_f64(&x.view()).mapv(|x| if x.is_nan() { x } else { value(x, argument) });
        let z_type = op.output_specs(&[x.view().spec().into()], &args).unwrap()[0].dtype();
        let z = if in_place && z_type == dtype {
            op.run_in_place(&launch, &mut [x.view_mut()], &[], &args).unwrap();
            x
        } else {
            let mut z = draw.operand(z_type, &shape);
            op.run_into(&launch, &[x.view()], &args, &mut [z.view_mut()]).unwrap();
            z
        };
        assert_follows(name, &z.view(), &expected, expected.abs() * 20.0);
        prop_assert!(z.has_clean_gaps().unwrap());
    }

    #[test]
    fn backward(
        (name, (_, slope), argument) in activation(),
        g_type in dtype(TypeSet::FLOATS), x_type in prop::option::weighted(0.3, dtype(TypeSet::ANY)),
        shape in shape(), launch in launch(), mut draw in draw(), in_place: bool,
    ) {
        let op = nd4rs::op(name).unwrap().gradient().unwrap().op().unwrap();
        let args = args(op, argument);
        let (x, mut g) = (draw.operand(x_type.unwrap_or(g_type), &shape), draw.operand(g_type, &shape));
        let upstream = to_f64(&g.view());
        let expected = to_f64(&x.view()).mapv(|x| slope(x, argument)) * &upstream;
        let mut dx = draw.operand(g_type, &shape);
        if in_place {
            op.run_in_place(&launch, &mut [g.view_mut()], &[x.view()], &args).unwrap();
            dx = g;
        } else {
            op.run_into(&launch, &[x.view(), g.view()], &args, &mut [dx.view_mut()]).unwrap();
        }
        assert_follows(name, &dx.view(), &expected, upstream.abs());
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn crelu_and_its_gradient(dtype in dtype(TypeSet::FLOATS), shape in shape(), launch in launch(), mut draw in draw()) {
        prop_assume!(!shape.is_empty());
        let (x, last) = (draw.operand(dtype, &shape), Axis(shape.len() - 1));
        let values = to_f64(&x.view());
        let z = ops::crelu(x.view()).on(&launch).run().unwrap();
        assert_near(&z.view(), &concatenate![last, values.mapv(|x| x.max(0.0)), values.mapv(|x| (-x).max(0.0))]);

        let g = draw.operand(dtype, z.shape());
        let upstream = to_f64(&g.view());
        let (first, second) = upstream.view().split_at(last, values.len_of(last));
        let expected = values.mapv(|x| f64::from(x > 0.0)) * first - values.mapv(|x| f64::from(x < 0.0)) * second;
        assert_near(&ops::crelu_bp(x.view(), g.view()).on(&launch).run().unwrap().view(), &expected);
    }

    #[test]
    fn prelu_and_its_gradients(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), sharing: [bool; 10], launch in launch(), mut draw in draw(),
    ) {
        prop_assume!(shape.len() > 1);
        let shared: Vec<i64> = (1..shape.len()).filter(|&axis| sharing[axis]).map(|axis| axis as i64).collect();
        let alpha_shape: Vec<_> = (1..shape.len()).map(|axis| if sharing[axis] { 1 } else { shape[axis] }).collect();
        let [x, alpha, g] = [&shape, &alpha_shape, &shape].map(|shape| draw.operand(dtype, shape));
        let [values, slopes, upstream] = [&x, &alpha, &g].map(|operand| to_f64(&operand.view()));
        let slopes = Zip::from(&values).and_broadcast(&slopes).map_collect(|&x, &alpha| if x < 0.0 { alpha } else { 1.0 });

        let z = ops::prelu(x.view(), alpha.view()).shared_axes(&shared).on(&launch).run().unwrap();
        assert_near(&z.view(), &(&slopes * &values));

        let [dx, dalpha] = ops::prelu_bp(x.view(), alpha.view(), g.view()).shared_axes(&shared).on(&launch).run().unwrap();
        assert_near(&dx.view(), &(slopes * &upstream));
        let total = |terms: ArrayD<f64>| {
            let axes = shared.iter().map(|&axis| Axis(axis as usize - 1));
            axes.fold(terms.sum_axis(Axis(0)), |sums, axis| sums.sum_axis(axis).insert_axis(axis))
        };
        let terms = values.mapv(|x| x.min(0.0)) * upstream;
        assert_near_at_scale(&dalpha.view(), &total(terms.clone()), &total(terms.abs()));
    }
}

#[test]
fn gated_activations_keep_their_tails_and_reach_their_limits() {
    const INF: f64 = f64::INFINITY;
    let form = |form: &'static str| Args::new().named("form", form);
    let at_minus_ten = [
        ("gelu", Args::new(), -7.619853024160526e-23),
        ("gelu", form("tanh"), -1.204092348209806e-37),
        ("gelu", form("sigmoid"), -4.05796129485531e-07),
        ("swish", Args::new(), -0.00045397868702434395),
        ("mish", Args::new(), -0.00045398899185674697),
    ];
    let (x, g) = (array![-10.0, -INF, INF], array![0.0, 3.0, 3.0]);
    for (name, args, tail) in at_minus_ten {
        let (op, launch) = (nd4rs::op(name).unwrap(), LaunchContext::global());
        let z = op.run(launch, &[(&x).into()], &args).unwrap();
        assert_near(&z[0].view(), &array![tail, 0.0, INF].into_dyn());
        let gradient = op.gradient().unwrap().op().unwrap();
        let dx = gradient.run(launch, &[(&x).into(), (&g).into()], &args).unwrap();
        assert_eq!(dx[0].as_slice::<f64>().unwrap(), [0.0, 0.0, 3.0], "{name}");
    }
}

#[test]
fn every_element_wise_activation_has_a_reference() {
    let spec = nd4rs::Spec::new(DType::F32, [2]);
    for op in nd4rs::all_ops().filter(|op| op.family() == "activations" && op.gradient().is_some())
    {
        let is_element_wise = op.inputs()[0].arity() == nd4rs::descriptor::Arity::One
            && op.output_specs(std::slice::from_ref(&spec), &args(op, 0.0))
                == Ok(vec![spec.clone()]);
        assert_eq!(ACTIVATIONS.iter().any(|(name, _)| *name == op.name()), is_element_wise, "{op}");
    }
}
