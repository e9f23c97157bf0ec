//! Operands as plain slices, for the kernels that no driver fits.

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

impl<'a> Reshaped<'a> {
    /// The values of `input` in `dtype`, contiguous and last index fastest.
    pub(crate) fn contiguous(
        launch: &LaunchContext,
        input: &View<'a>,
        dtype: DType,
    ) -> Result<Self> {
        if input.dtype() == dtype && input.layout().is_contiguous() {
            return Ok(Reshaped::View(input.clone()));
        }
        let mut scratch = launch.scratch(dtype, input.shape())?;
        copy(launch, input, &mut scratch.view_mut())?;
        Ok(Reshaped::Copy(scratch))
    }
}

impl<'a> ReshapedMut<'a> {
    /// Room for the values of `output` in `dtype`, contiguous and last index fastest.
    pub(crate) fn contiguous(
        launch: &LaunchContext,
        output: &'a mut ViewMut,
        dtype: DType,
    ) -> Result<Self> {
        if output.dtype() == dtype && output.layout().is_contiguous() {
            return Ok(ReshapedMut::View(output.view_mut()));
        }
        Ok(ReshapedMut::Copy(launch.scratch(dtype, output.shape())?, output.view_mut()))
    }
}
