//! nd4rs-verify and the value tests pass a sound op, and catch each fault planted in it.

use std::cmp::Reverse;

use nd4rs::loops::{copy, formula, map, map_values, zip, zip_values};
use nd4rs::verify::{Sample, gradcheck, gradient_samples, verify};
use nd4rs::{Args, ArrayError, DType, Element, InOut, LaunchContext, Op, configurable_op, op};
use nd4rs_tests::cases::array;
use nd4rs_tests::values::{case, elementwise, faults};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    WrongFormula,
    WritesNothing,
    IgnoresStrides,
    DiffersInPlace,
    DiffersWithThreads,
    RefusesBf16,
    PanicsWhenEmpty,
    ChecksOnlyWhenRun,
    WritesBeforeRefusing,
}

fn square(launch: &LaunchContext, x_z: InOut, scale: f64, fault: Fault) -> Result<(), ArrayError> {
    let x = x_z.input();
    let refusal = Err(ArrayError::Shape("planted".into()));
    let error = match fault {
        Fault::WrongFormula => 1e-4,
        Fault::WritesNothing => return Ok(()),
        Fault::IgnoresStrides if !x.layout().is_contiguous() => 1.0,
        Fault::DiffersInPlace if x_z.is_in_place() => 1.0,
        Fault::DiffersWithThreads if launch.threads() > 2 => 1e-6,
        Fault::RefusesBf16 if x.dtype() == DType::BF16 => return refusal,
        Fault::PanicsWhenEmpty if x.is_empty() => panic!("planted"),
        Fault::ChecksOnlyWhenRun if x.rank() == 0 => return refusal,
        _ => 0.0,
    };
    let has_nan = x.scalars().any(|value| f64::from_scalar(value).is_nan());
    map(launch, x_z, formula!([scale, error], |x| x * x * scale + error))?;
    match fault {
        Fault::WritesBeforeRefusing if has_nan => Err(ArrayError::Value("planted".into())),
        _ => Ok(()),
    }
}

macro_rules! squares {
    ($($name:ident: $fault:ident, $gradient:ident;)*) => {$(
        configurable_op! {
            /// `scale·x²`.
            $name {
                inputs: [x: FLOATS], outputs: [z: same_as(x)], t_args: [scale = 1.0],
                in_place: [x -> z as x_z], gradient: $gradient,
            }
            |launch| square(launch, x_z, scale, Fault::$fault)
        }
    )*};
}

squares! {
    sound: None, scaled_square_bp;
    has_a_wrong_formula: WrongFormula, scaled_square_bp;
    has_a_wrong_gradient: None, nearly_square_bp;
    writes_nothing: WritesNothing, scaled_square_bp;
    ignores_strides: IgnoresStrides, scaled_square_bp;
    differs_in_place: DiffersInPlace, scaled_square_bp;
    differs_with_threads: DiffersWithThreads, scaled_square_bp;
    refuses_bf16: RefusesBf16, scaled_square_bp;
    panics_when_empty: PanicsWhenEmpty, scaled_square_bp;
    checks_only_when_run: ChecksOnlyWhenRun, scaled_square_bp;
    writes_before_refusing: WritesBeforeRefusing, scaled_square_bp;
}

configurable_op! {
    /// `2·scale·x·g`.
    scaled_square_bp { inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], t_args: [scale = 1.0] }
    |launch| zip(launch, InOut::new(x, dx), g, formula!([scale], |x, g| x * g * (2.0 * scale)))
}

configurable_op! {
    /// Off by a part in twenty thousand.
    nearly_square_bp { inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], t_args: [scale = 1.0] }
    |launch| zip(launch, InOut::new(x, dx), g, formula!([scale], |x, g| x * g * (2.0001 * scale)))
}

/// What `kinked_bp` can add to one value: nothing, a little, and then wild amounts.
const ERRORS: [f64; 5] = [0.0, 1e-4, 1e12, f64::INFINITY, f64::NAN];

configurable_op! {
    /// `abs(x) + eˣ`, whose slopes vary widely. The arguments are for its gradient.
    kinked {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [place: usize = 0, error: usize = 0],
        gradient: kinked_bp,
    }
    |launch| {
        _ = (place, error);
        map_values(launch, InOut::new(x, z), |x: f64| x.abs() + x.exp())
    }
}

configurable_op! {
    /// The true gradient, with one of `ERRORS` added at `place`.
    kinked_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [place: usize = 0, error: usize = 0],
    }
    |launch| {
        zip_values(launch, InOut::new(x, &mut *dx), g, |x: f64, g: f64| g * (x.signum() + x.exp()))?;
        dx.as_slice_mut::<f64>().map(|dx| dx[place] += ERRORS[error])
    }
}

op! {
    /// A copy that walks `x` from its longest stride to its shortest, as if it were row-major.
    swaps_strides { inputs: [x: FLOATS], outputs: [z: same_as(x)] }
    |launch| {
        let mut axes = Vec::from_iter(0..x.rank());
        axes.sort_by_key(|&axis| Reverse(x.layout().strides()[axis].abs()));
        copy(launch, &x.permute(axes)?.to_array()?.view().reshape(x.shape())?, z)
    }
}

op! {
    ///
    undocumented { inputs: [x: FLOATS], outputs: [z: same_as(x)] }
    |launch| map(launch, InOut::new(x, z), formula!(|x| x))
}

op! {
    /// A copy, whose declared view runs backwards.
    has_a_wrong_view { inputs: [x: FLOATS], outputs: [z: same_as(x)], view: |x| x.step_by(0, -1)? }
    |launch| copy(launch, x, z)
}

op! {
    /// A copy, which claims to read no values.
    reads_a_shape_only_input { inputs: [x: FLOATS], outputs: [z: same_as(x)], shape_only: [x] }
    |launch| copy(launch, x, z)
}

fn samples() -> [Sample; 2] {
    [Sample::new().input([3, 5]).args(Args::new().t([0.5])), Sample::new().input([363, 363])]
}

#[track_caller]
fn assert_caught(op: &'static Op, samples: &[Sample], sign: &str) {
    let failure = verify(op, samples).unwrap_err().to_string();
    assert!(failure.starts_with(op.name()) && failure.contains(sign), "{failure}");
}

#[track_caller]
fn assert_gradcheck_fails(op: &'static Op, samples: &[Sample], sign: &str) {
    let failure = gradcheck(op, samples).unwrap_err().to_string();
    assert!(failure.contains(sign), "{failure}");
}

#[test]
fn a_sound_op_passes() {
    verify(&SOUND, &samples()).unwrap();
    verify(&SCALED_SQUARE_BP, &gradient_samples(&SOUND, &samples())).unwrap();
    gradcheck(&SOUND, &samples()).unwrap();
}

#[test]
fn each_fault_in_a_body_is_caught() {
    assert_caught(&WRITES_NOTHING, &samples(), "into outputs that hold other values");
    assert_caught(&IGNORES_STRIDES, &samples(), "with column-major inputs");
    assert_caught(
        &SWAPS_STRIDES,
        &[Sample::new().input([3, 5]).largest()],
        "with column-major inputs",
    );
    assert_caught(&DIFFERS_IN_PLACE, &samples(), "in place");
    assert_caught(&DIFFERS_WITH_THREADS, &samples(), "on 3 threads");
    assert_caught(&REFUSES_BF16, &samples(), "running refuses_bf16(bf16[3,5]");
    assert_caught(&PANICS_WHEN_EMPTY, &samples(), "it panics: planted");
    assert_caught(&CHECKS_ONLY_WHEN_RUN, &samples(), "the shape function accepts a call");
    assert_caught(&WRITES_BEFORE_REFUSING, &samples(), "writes to an output, and then refuses");
}

#[test]
fn a_false_claim_to_a_graph_is_caught() {
    assert_caught(&HAS_A_WRONG_VIEW, &[Sample::new().input([3, 5]).largest()], "as a view");
    let samples = [Sample::new().input([3, 5]).largest()];
    assert_caught(&READS_A_SHAPE_ONLY_INPUT, &samples, "with other values in x");
}

#[test]
fn missing_documentation_and_thin_samples_are_caught() {
    let [small, large] = samples();
    assert_caught(&UNDOCUMENTED, &[Sample::new().input([1]).largest()], "no documentation");
    assert_caught(&SOUND, &[], "no samples");
    assert_caught(&SOUND, &[large], "no sample gives the argument `scale`");
    assert_caught(&SOUND, &[small], "as threads and vector tails need");
}

#[test]
fn a_wrong_gradient_is_caught() {
    assert_gradcheck_fails(&HAS_A_WRONG_GRADIENT, &samples(), "but the op's slope is");
    // A steep slope elsewhere must not hide it.
    let sample = Sample::new().values(array("f64:[-2,-1,1,12]")).args(Args::new().i([1, 1]));
    assert_gradcheck_fails(&KINKED, &[sample], "values 1..2");
}

#[test]
fn a_gradient_that_is_wild_in_one_place_is_caught() {
    let (long, short) = (Sample::new().input([40, 40]), Sample::new().values(array("[0,1,-2]")));
    // Among very many values, at a kink, and where the op is smooth.
    for (sample, place) in [(&long, 1000), (&short, 0), (&short, 2)] {
        let with_error = |error| [sample.clone().args(Args::new().i([place, error]))];
        gradcheck(&KINKED, &with_error(0)).unwrap();
        for wild in 2..ERRORS.len() as i64 {
            assert_gradcheck_fails(&KINKED, &with_error(wild), "but the op's slope is");
        }
    }
}

#[test]
fn an_untried_gradient_is_caught() {
    assert_gradcheck_fails(&SOUND, &samples()[1..], "no small sample has a float input");
    let at = |values| Sample::new().values(array(values));
    assert_gradcheck_fails(&KINKED, &[at("f64:[0,0,1]")], "only 1 of the 3 probes of `x`");
    assert_gradcheck_fails(&KINKED, &[at("f64:[1]"), at("f64:[2,NaN]")], "only 1 of the 3");
    let unbiased = Sample::new().input([1, 2, 5]).input([2, 2, 1]);
    assert_gradcheck_fails(nd4rs::op("conv1d").unwrap(), &[unbiased], "has values of `bias`");
}

#[test]
fn a_wrong_formula_is_caught_by_its_values_alone() {
    verify(&HAS_A_WRONG_FORMULA, &samples()).unwrap();
    gradcheck(&HAS_A_WRONG_FORMULA, &samples()).unwrap();
    let faults_of = |op: &'static Op| {
        let near = elementwise(op.name(), "[-3,0.3]", |[x]| [x * x]);
        faults([op], &[case(op.name(), "[-3,2]", "[4.5,2]").t([0.5]), near])
    };
    assert_eq!(faults_of(&SOUND), [""; 0]);
    let found = faults_of(&HAS_A_WRONG_FORMULA);
    assert!(found.len() == 2 && found.iter().all(|fault| fault.contains(" gives ")), "{found:?}");
}

#[test]
fn a_case_holds_the_type_the_shape_and_the_number_of_outputs() {
    for outputs in ["f64:[9]", "[[9]]", "[9] [9]", ""] {
        let cases = [case("sound", "[3]", outputs), case("sound", "[3]", outputs).near()];
        assert_eq!(faults([&SOUND], &cases).len(), 2, "{outputs}");
    }
    assert!(faults([&SOUND], &[case("sound", "i8:[3]", "i8:[9]")])[0].contains("is refused"));
}

#[test]
fn an_op_with_no_value_test_is_caught() {
    let ops = [&SOUND, &SCALED_SQUARE_BP, &KINKED, &KINKED_BP];
    assert_eq!(
        faults(ops, &[case("sound", "[3]", "[9]")]),
        ["kinked has no value test", "kinked_bp has no value test"]
    );
}
