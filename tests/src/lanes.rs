//! Cuts an array into lanes the slow, plain way.

use nd4rs::View;
use nd4rs::ndarray::ArrayD;

use crate::random::to_f64;

/// The chosen axes of `shape`, or all of them if none is.
pub fn axes(shape: &[usize], chosen: [bool; 10]) -> Vec<i64> {
    let chosen = &chosen[..shape.len()];
    (0..)
        .zip(chosen)
        .filter(|&(_, &is)| is || !chosen.contains(&true))
        .map(|(axis, _)| axis)
        .collect()
}

/// For each index of the other axes, the values along `axes`, in row-major order.
pub fn lanes_of(x: &View, axes: &[i64]) -> ArrayD<Vec<f64>> {
    let (along, across): (Vec<_>, Vec<_>) =
        (0..x.rank()).partition(|&axis| axes.contains(&(axis as i64)));
    let lengths = |axes: &[usize]| axes.iter().map(|&axis| x.shape()[axis]).collect::<Vec<_>>();
    let mut values = to_f64(x).permuted_axes([&across[..], &along].concat()).into_iter();
    let len = lengths(&along).iter().product();
    ArrayD::from_shape_simple_fn(lengths(&across), || values.by_ref().take(len).collect())
}
