//! Running sums and products.
//!
//! A scan runs through the given axes as one, in row-major order, and through all if none is given.

mod deprecated;
mod product_gradient;

use std::ops::Range;

use nd4rs_array::{DType, InOut, Shape, SpecRef};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Scan, copy, formula_type};

pub use self::deprecated::*;
pub use self::product_gradient::cumprod_derivative;
use crate::{Reduction, Result};

/// Which values go into each result of a scan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScanMode {
    /// Whether each result leaves out its own value.
    pub exclusive: bool,
    /// Whether it starts from the end.
    pub reverse: bool,
}

/// The running sum of `x` along `axes`. It keeps integers, which wrap.
pub fn cumsum(launch: &LaunchContext, x_z: InOut, axes: &[i64], mode: ScanMode) -> Result {
    let ScanMode { exclusive, reverse } = mode;
    run(launch, Scan { multiplies: false, exclusive, reverse }, x_z, axes)
}

/// The gradient of [`cumsum`], which is the running sum of `g` from the other end.
pub fn cumsum_derivative(
    launch: &LaunchContext,
    g_dx: InOut,
    axes: &[i64],
    mode: ScanMode,
) -> Result {
    cumsum(launch, g_dx, axes, ScanMode { reverse: !mode.reverse, ..mode })
}

/// The running product of `x` along `axes`. It keeps integers, which wrap.
pub fn cumprod(launch: &LaunchContext, x_z: InOut, axes: &[i64], mode: ScanMode) -> Result {
    let ScanMode { exclusive, reverse } = mode;
    run(launch, Scan { multiplies: true, exclusive, reverse }, x_z, axes)
}

fn run(launch: &LaunchContext, scan: Scan, x_z: InOut, axes: &[i64]) -> Result {
    let (x, z) = (x_z.input_spec(), x_z.output_spec());
    z.require_shape("z", x.shape())?;
    let reduction = Reduction::new(x, axes)?;
    let dtype = match z.dtype() {
        dtype if dtype.is_float() => formula_type([x.dtype(), dtype]),
        dtype if dtype.size() < 4 => DType::I32,
        dtype => dtype,
    };
    let rank = x.rank();
    let first = (0..rank).find(|&axis| reduction.reduces(axis)).unwrap_or(0);
    let (order, axes) = side_by_side(x, &reduction, first);
    let (input, output) = x_z.raw();
    if order.is_sorted()
        && [input, output].iter().all(|array| array.dtype == dtype && array.layout.is_contiguous())
    {
        return scan.run(launch, x_z, axes);
    }
    let x = x_z.input().permute(&order)?;
    let mut values = launch.scratch(dtype, x.shape())?;
    copy(launch, &x, &mut values.view_mut())?;
    scan.run(launch, InOut::in_place(&mut values.view_mut()), axes)?;
    copy(launch, &values.view(), &mut x_z.into_output().permute(&order)?)
}

/// An order of the axes in which the scanned ones follow the others before `split`, and where they
/// then are.
fn side_by_side(x: SpecRef, reduction: &Reduction, split: usize) -> (Shape, Range<usize>) {
    let (all, is_scanned) = (0..x.rank(), |axis: &usize| reduction.reduces(*axis));
    let others = |axes: Range<usize>| axes.filter(|axis| !is_scanned(axis));
    let (before, scanned) = (others(0..split), all.clone().filter(is_scanned));
    let start = before.clone().count();
    let axes = start..start + scanned.clone().count();
    (before.chain(scanned).chain(others(split..all.end)).collect(), axes)
}
