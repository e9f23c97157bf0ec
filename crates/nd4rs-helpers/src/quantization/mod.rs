//! Floats as integers of a few bits with a scale, and the layers that multiply them as they are.

mod layers;
mod linear;

pub use layers::{BlockDense, Blocks, Ending, IntegerDense};
pub use linear::{dequantize, quantize};
pub use nd4rs_loops::BlockFormat;

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::packed_shape;

use crate::Result;
use crate::reshaped::ReshapedMut;

/// The inputs and the outputs of the matrix `w`.
pub fn lengths(w: SpecRef, transposed: bool) -> Result<[usize; 2]> {
    require_shape!(w.rank() == 2, "w must be a matrix, but is {w}");
    Ok([transposed, !transposed].map(|axis| w.shape()[usize::from(axis)]))
}

/// The shape of what [`pack`] writes.
pub fn shape_of_packed(w: SpecRef) -> Result<Shape> {
    Ok(packed_shape(lengths(w, false)?)[..].into())
}

/// Arranges a matrix of bytes for [`IntegerDense`].
pub fn pack(launch: &LaunchContext, w: &View, codes: &mut ViewMut) -> Result {
    let mut codes = ReshapedMut::contiguous(launch, codes, DType::U32)?;
    nd4rs_loops::pack_bytes(launch, w, &mut codes.view_mut())?;
    codes.finish(launch)
}

/// Quantises `w`, which is `[inputs, outputs]`, for [`BlockDense`].
pub fn quantize_blocks(
    launch: &LaunchContext,
    format: BlockFormat,
    w: &View,
    codes: &mut ViewMut,
    scales: &mut ViewMut,
) -> Result {
    let mut codes = ReshapedMut::contiguous(launch, codes, DType::U32)?;
    let mut scales = ReshapedMut::contiguous(launch, scales, DType::BF16)?;
    format.quantize(launch, w, &mut codes.view_mut(), &mut scales.view_mut())?;
    codes.finish(launch).and_then(|()| scales.finish(launch))
}
