use std::fmt;

use nd4rs_array::{DType, Layout};

use crate::driver::Memory;
use crate::operand::Operand;
use crate::view::accessors;
use crate::{DeviceContext, DeviceView, DeviceViewMut, Result};

/// An array in a device's memory. A [`DeviceContext`] makes it, and reads it back.
///
/// It may be dropped while kernels that use it are still queued.
pub struct DeviceArray {
    memory: Memory,
    pub(crate) operand: Operand,
}

impl DeviceArray {
    /// An uninitialised row-major array, whose every element must be written before any is read.
    pub(crate) fn uninit(device: &DeviceContext, dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(dtype, shape)?;
        let memory = Memory::new(&device.stream, layout.len() * dtype.size())?;
        Ok(DeviceArray { operand: Operand { address: memory.address(), dtype, layout }, memory })
    }

    pub(crate) fn memory(&mut self) -> &mut Memory {
        &mut self.memory
    }

    accessors!();

    /// A read-only view of the whole array.
    pub fn view(&self) -> DeviceView<'_> {
        DeviceView::new(self.memory.stream(), self.operand.clone())
    }

    /// A view of the whole array that a call can write to.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_> {
        DeviceViewMut::new(self.memory.stream(), self.operand.clone())
    }
}

impl fmt::Debug for DeviceArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceArray({})", self.spec())
    }
}
