use nd4rs::graph::{CompileOptions, Dim, Graph, Result};
use nd4rs::{Array, DType, Element, View, ops};

/// A graph's inputs, by name.
pub(crate) type Inputs<'a> = &'a [(&'a str, View<'a>)];

/// Values from −1 to 1.
pub(crate) fn uniform(dtype: DType, shape: &[usize], seed: i64) -> Array {
    ops::randomuniform(seed, shape).min(-1.0).dtype(dtype).run().unwrap()
}

pub(crate) fn vector<T: Element>(values: &[T]) -> Array {
    Array::from_vec(values.to_vec(), [values.len()]).unwrap()
}

pub(crate) fn fixed(shape: &[usize]) -> Vec<Dim> {
    shape.iter().map(|&length| length.into()).collect()
}

pub(crate) fn numbers<'a>(array: impl Into<View<'a>>) -> Vec<f64> {
    array.into().scalars().map(f64::from_scalar).collect()
}

/// The outputs of a second run, which must be those of the first: it finds the arena as that left it.
pub(crate) fn try_run(g: &Graph, optimizes: bool, inputs: Inputs) -> Result<Vec<Array>> {
    let mut runner = g.compile_with(CompileOptions::new().optimize(optimizes))?.runner();
    let mut run = || -> Result<Vec<Array>> {
        runner.set_seed(0);
        runner.run(inputs)?.iter().map(|(_, output)| Ok(output.to_array()?)).collect()
    };
    let (first, second) = (run()?, run()?);
    assert_close(&second, &first, 0.0, "a second run");
    Ok(second)
}

/// The outputs, on which the plain and the optimised program must agree.
pub(crate) fn run(g: &Graph, inputs: Inputs) -> Vec<Array> {
    let [plain, optimized] = [false, true].map(|optimizes| try_run(g, optimizes, inputs).unwrap());
    assert_close(&optimized, &plain, 1e-5, "the optimised program");
    optimized
}

/// `tolerance` is relative to each array's largest finite value.
#[track_caller]
pub(crate) fn assert_close(found: &[Array], expected: &[Array], tolerance: f64, what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()), "{what}");
        let values = numbers(expected);
        let largest = values
            .iter()
            .filter(|value| value.is_finite())
            .fold(1e-3, |most, value| value.abs().max(most));
        let agree = |(a, b): (f64, f64)| {
            a == b || (a - b).abs() <= tolerance * largest || (a.is_nan() && b.is_nan())
        };
        assert!(
            numbers(found).into_iter().zip(values).all(agree),
            "{what}: {found} is not {expected}"
        );
    }
}

/// Holds `slope` to the differences of `f` around 0. At a kink it may lie between the one-sided ones.
#[track_caller]
pub(crate) fn assert_slope(slope: f64, f: impl Fn(f64) -> f64, what: &str) {
    const STEP: f64 = 1e-6;
    let [below, at, above] = [-STEP, 0.0, STEP].map(f);
    let (left, right) = ((at - below) / STEP, (above - at) / STEP);
    let allowed = (left - right).abs() + 1e-6 * (1.0 + slope.abs()) + 1e-8 * at.abs();
    assert!(
        !allowed.is_finite() || (slope - (left + right) / 2.0).abs() <= allowed,
        "{what}: {slope} is not {left} to {right}"
    );
}

pub(crate) fn dot(a: &Array, b: &Array) -> f64 {
    numbers(a).into_iter().zip(numbers(b)).map(|(a, b)| a * b).sum()
}

/// `x + step·direction`.
pub(crate) fn moved(x: &Array, direction: &Array, step: f64) -> Array {
    ops::axpy(direction, x).alpha(step).run().unwrap()
}
