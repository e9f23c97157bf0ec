//! The samples that several families share.

use std::ops::Range;

use nd4rs_array::Array;
use nd4rs_verify::Sample;

/// A scalar, a single value, a tail, whole vectors, rows with tails, and enough for threads.
pub(crate) const SHAPES: [&[usize]; 6] = [&[], &[1], &[2, 3], &[2, 2, 16], &[3, 67], &[401, 401]];

/// One input in each of [`SHAPES`].
pub(crate) fn unary(values: Range<f64>) -> Vec<Sample> {
    SHAPES.iter().map(|shape| Sample::new().input_in(shape, values.clone())).collect()
}

/// Two inputs that broadcast in each way: not at all, by rows, by columns, from a scalar, and both.
pub(crate) fn broadcast_pairs(x: Range<f64>, y: Range<f64>) -> Vec<Sample> {
    let shapes: [(&[usize], &[usize]); 7] = [
        (&[2, 19], &[2, 19]),
        (&[3, 67], &[67]),
        (&[3, 67], &[3, 1]),
        (&[5], &[]),
        (&[2, 1, 3], &[4, 1]),
        (&[401, 401], &[401, 1]),
        (&[401], &[401, 401]),
    ];
    let sample =
        |(first, second)| Sample::new().input_in(first, x.clone()).input_in(second, y.clone());
    shapes.map(sample).to_vec()
}

/// A vector of axes, lengths or indices.
pub(crate) fn integers(values: &[i64]) -> Array {
    Array::from_vec(values.to_vec(), [values.len()]).expect("a vector has its length")
}
