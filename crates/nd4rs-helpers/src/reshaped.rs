//! An operand in another shape or layout: a view where its strides allow, and else a copy.

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::copy;

use crate::Result;

/// An input with the same values in the same order.
pub(crate) enum Reshaped<'a> {
    View(View<'a>),
    Copy(Scratch),
}

impl<'a> Reshaped<'a> {
    pub(crate) fn new(launch: &LaunchContext, input: &View<'a>, shape: &[usize]) -> Result<Self> {
        if input.spec().has_shape(shape) {
            return Ok(Reshaped::View(input.clone()));
        }
        if let Ok(view) = input.reshape(shape) {
            return Ok(Reshaped::View(view));
        }
        let mut scratch = launch.scratch(input.dtype(), shape)?;
        copy(launch, input, &mut scratch.view_mut().reshape(input.shape())?)?;
        Ok(Reshaped::Copy(scratch))
    }

    /// The values of `input` in `dtype`, contiguous and row-major.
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

    pub(crate) fn view(&self) -> View<'_> {
        match self {
            Reshaped::View(view) => view.view(),
            Reshaped::Copy(scratch) => scratch.view(),
        }
    }
}

/// An output, whose values reach it at the latest with [`finish`](Self::finish).
pub(crate) enum ReshapedMut<'a> {
    View(ViewMut<'a>),
    Copy(Scratch, ViewMut<'a>),
}

impl<'a> ReshapedMut<'a> {
    pub(crate) fn new(
        launch: &LaunchContext,
        output: &'a mut ViewMut,
        shape: &[usize],
    ) -> Result<Self> {
        if output.spec().has_shape(shape) {
            return Ok(ReshapedMut::View(output.view_mut()));
        }
        if output.view().reshape(shape).is_ok() {
            return Ok(ReshapedMut::View(output.view_mut().reshape(shape)?));
        }
        Ok(ReshapedMut::Copy(launch.scratch(output.dtype(), shape)?, output.view_mut()))
    }

    /// Space for the values of `output` in `dtype`, contiguous and row-major.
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

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_> {
        match self {
            ReshapedMut::View(view) => view.view_mut(),
            ReshapedMut::Copy(scratch, _) => scratch.view_mut(),
        }
    }

    pub(crate) fn finish(self, launch: &LaunchContext) -> Result {
        match self {
            ReshapedMut::View(_) => Ok(()),
            ReshapedMut::Copy(scratch, mut output) => {
                copy(launch, &scratch.view().reshape(output.shape())?, &mut output)
            }
        }
    }
}
