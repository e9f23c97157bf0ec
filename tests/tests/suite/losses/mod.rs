//! The losses against their textbook forms. `cargo xtask gradcheck` ties the gradients to those.

pub(crate) mod beam;
mod corners;
pub(crate) mod ctc;
pub(crate) mod textbook;

use nd4rs::ndarray::ArrayD;
use nd4rs::{Args, LaunchContext, View};
use nd4rs_tests::random::to_f64;

const INF: f64 = f64::INFINITY;

fn try_run(name: &str, inputs: &[View], args: &Args) -> Result<Vec<ArrayD<f64>>, nd4rs::Error> {
    let outputs = nd4rs::op(name)?.run(LaunchContext::global(), inputs, args)?;
    Ok(outputs.iter().map(|output| to_f64(&output.view())).collect())
}

/// The values of each output, in row-major order.
#[track_caller]
fn run(name: &str, inputs: &[View], args: &Args) -> Vec<Vec<f64>> {
    let outputs = try_run(name, inputs, args).unwrap();
    outputs.into_iter().map(|output| output.into_iter().collect()).collect()
}

#[track_caller]
fn refusal(name: &str, inputs: &[View], args: &Args) -> String {
    try_run(name, inputs, args).unwrap_err().to_string()
}

/// Holds each value to about the precision of `f32`, relative to its own size.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    let is_close = |(found, expected): (&f64, &f64)| {
        found == expected || (found / expected - 1.0).abs() <= 2e-6
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}
