//! Calls by name, with their inputs and results written as the command's literals.

use nd4rs::{Args, Array, Error, LaunchContext, io};

/// The array of a literal such as `i8:[1,2]`.
#[track_caller]
pub fn array(literal: &str) -> Array {
    io::parse_literal(literal).unwrap()
}

/// Runs an op on literals.
#[track_caller]
pub fn call(op: &str, inputs: &[&str], args: &Args) -> Result<Vec<Array>, Error> {
    let inputs: Vec<_> = inputs.iter().map(|literal| array(literal)).collect();
    let views: Vec<_> = inputs.iter().map(Array::view).collect();
    nd4rs::op(op)?.run(LaunchContext::global(), &views, args)
}

/// A text that differs wherever the type, the shape or a value does.
pub(crate) fn describe(array: &Array) -> String {
    let values: Vec<_> = array.view().scalars().map(|value| format!("{value:?}")).collect();
    format!("{} {}", array.spec(), values.join(" "))
}

/// Holds the outputs to exactly these types, shapes and values. NaN equals NaN, and −0 is not 0.
#[track_caller]
pub fn check(op: &str, inputs: &[&str], args: &Args, expected: &[&str]) {
    let found: Vec<_> = call(op, inputs, args).unwrap().iter().map(describe).collect();
    let expected: Vec<_> = expected.iter().map(|literal| describe(&array(literal))).collect();
    assert_eq!(found, expected, "{op} of {inputs:?}");
}

/// Requires an error that has `words` in it.
#[track_caller]
pub fn refuse(op: &str, inputs: &[&str], args: &Args, words: &str) {
    let error = call(op, inputs, args).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}
