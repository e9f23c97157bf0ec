//! nd4rs-verify passes a sound op, and catches each fault planted in it.

use nd4rs::loops::{formula, map, zip};
use nd4rs::verify::{Sample, gradcheck, gradient_samples, verify};
use nd4rs::{Args, ArrayError, DType, Element, InOut, LaunchContext, Op, configurable_op, op};

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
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

op! {
    ///
    undocumented { inputs: [x: FLOATS], outputs: [z: same_as(x)] }
    |launch| map(launch, InOut::new(x, z), formula!(|x| x))
}

fn samples() -> [Sample; 2] {
    [Sample::new().input([3, 5]).args(Args::new().t([0.5])), Sample::new().input([363, 363])]
}

#[track_caller]
fn assert_caught(op: &'static Op, samples: &[Sample], sign: &str) {
    let failure = verify(op, samples).unwrap_err().to_string();
    assert!(failure.starts_with(op.name()) && failure.contains(sign), "{failure}");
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
    assert_caught(&IGNORES_STRIDES, &samples(), "with column-ordered inputs");
    assert_caught(&DIFFERS_IN_PLACE, &samples(), "in place");
    assert_caught(&DIFFERS_WITH_THREADS, &samples(), "on 3 threads");
    assert_caught(&REFUSES_BF16, &samples(), "running refuses_bf16(bf16[3,5]");
    assert_caught(&PANICS_WHEN_EMPTY, &samples(), "it panics: planted");
    assert_caught(&CHECKS_ONLY_WHEN_RUN, &samples(), "the shape function accepts a call");
    assert_caught(&WRITES_BEFORE_REFUSING, &samples(), "writes to an output, and then refuses");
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
fn a_wrong_or_untried_gradient_is_caught() {
    let failure = gradcheck(&HAS_A_WRONG_GRADIENT, &samples()).unwrap_err().to_string();
    assert!(failure.contains("but the op's slope is"), "{failure}");
    let failure = gradcheck(&SOUND, &samples()[1..]).unwrap_err().to_string();
    assert!(failure.contains("no small sample"), "{failure}");
}
