//! Calls with the results that the ops' definitions give, and the check that no op lacks one.

use nd4rs::ndarray::ArrayD;
use nd4rs::{ArgValue, Args, Array, Element, LaunchContext, Op, match_dtype};

use crate::cases::{array, describe};
use crate::random::to_f64;
use crate::reference::require_near;

/// A call and its outputs.
#[derive(Debug)]
#[must_use]
pub struct Case {
    op: &'static Op,
    inputs: Vec<Array>,
    args: Args,
    expected: Vec<Array>,
    is_exact: bool,
}

/// A case with exactly these outputs. Spaces part the literals: `case("add", "[1,2] 3", "[4,5]")`.
#[track_caller]
pub fn case(op: &str, inputs: &str, expected: &str) -> Case {
    let [inputs, expected] =
        [inputs, expected].map(|literals| literals.split_whitespace().map(array).collect());
    Case { op: nd4rs::op(op).unwrap(), inputs, args: Args::new(), expected, is_exact: true }
}

/// A case whose outputs are near `formula` of each place of the inputs, and typed like the first.
#[track_caller]
pub fn elementwise<const N: usize, const M: usize>(
    op: &str,
    inputs: &str,
    formula: impl Fn([f64; N]) -> [f64; M],
) -> Case {
    let case = case(op, inputs, "").near();
    let columns: Vec<Vec<_>> =
        case.inputs.iter().map(|input| to_f64(&input.view()).into_iter().collect()).collect();
    let first = &case.inputs[0];
    let results: Vec<_> = (0..first.len())
        .map(|at| formula(std::array::from_fn(|input| columns[input][at])))
        .collect();
    assert!(results.iter().flatten().all(|value| value.is_finite()), "{op} is outside its domain");
    let output = |index: usize| {
        let values = results.iter().map(|result| result[index]);
        match_dtype!(first.dtype(), T => Array::from_vec(values.map(f64::cast::<T>).collect(), first.shape())).unwrap()
    };
    Case { expected: (0..M).map(output).collect(), ..case }
}

/// The `f32` literal of computed values.
pub fn literal(values: &ArrayD<f64>) -> String {
    match values.ndim() {
        0 => values.sum().to_string(),
        _ => {
            let parts = values.outer_iter().map(|part| literal(&part.to_owned()));
            format!("[{}]", parts.collect::<Vec<_>>().join(","))
        }
    }
}

impl Case {
    /// Allows each value the rounding error of its type.
    pub fn near(self) -> Case {
        Case { is_exact: false, ..self }
    }

    /// Sets the arguments.
    pub fn args(self, args: Args) -> Case {
        Case { args, ..self }
    }

    /// Adds T arguments.
    pub fn t(self, values: impl IntoIterator<Item = f64>) -> Case {
        Case { args: self.args.t(values), ..self }
    }

    /// Adds I arguments.
    pub fn i(self, values: impl IntoIterator<Item = i64>) -> Case {
        Case { args: self.args.i(values), ..self }
    }

    /// Gives an argument by its name.
    pub fn named(self, name: &'static str, value: impl Into<ArgValue>) -> Case {
        Case { args: self.args.named(name, value), ..self }
    }

    fn check(&self) -> Result<(), String> {
        let inputs: Vec<_> = self.inputs.iter().map(Array::view).collect();
        let found = self.op.run(LaunchContext::global(), &inputs, &self.args);
        let found = found.map_err(|error| format!("is refused: {error}"))?;
        let agree = |(found, expected): (&Array, &Array)| {
            if self.is_exact || found.dtype() != expected.dtype() {
                return describe(found) == describe(expected);
            }
            let expected = to_f64(&expected.view());
            require_near(&found.view(), &expected, &expected.abs()).is_ok()
        };
        if found.len() == self.expected.len() && found.iter().zip(&self.expected).all(agree) {
            return Ok(());
        }
        let [found, expected] =
            [&found, &self.expected].map(|arrays| Vec::from_iter(arrays.iter().map(describe)));
        Err(format!("gives {found:?}, not {expected:?}"))
    }
}

/// Runs the cases, and reports each that fails and each of `ops` that they leave untested.
///
/// The declared gradient of an op with a case needs none: `xtask gradcheck` holds it to that op.
pub fn faults(ops: impl IntoIterator<Item = &'static Op>, cases: &[Case]) -> Vec<String> {
    let failed = cases.iter().filter_map(|case| {
        let fault = case.check().err()?;
        let inputs = Vec::from_iter(case.inputs.iter().map(describe));
        Some(format!("{} of {inputs:?} {fault}", case.op.name()))
    });
    let is_tested = |name| {
        cases.iter().any(|Case { op, .. }| {
            op.name() == name || op.gradient().is_some_and(|gradient| gradient.name() == name)
        })
    };
    let untested = ops.into_iter().map(Op::name).filter(|&name| !is_tested(name));
    failed.chain(untested.map(|name| format!("{name} has no value test"))).collect()
}
