use nd4rs_array::DType;

use super::formula::Instance;
use crate::driver::{Gemm, Launch};
use crate::operand::Operand;
use crate::{DeviceArray, DeviceContext, Result};

/// The work of one call. Its memory is reserved and its kernels are compiled before any of it is
/// queued, so a call that is refused writes nothing.
pub(crate) struct Plan<'a> {
    pub(super) device: &'a DeviceContext,
    scratch: Vec<DeviceArray>,
    steps: Vec<Step>,
}

enum Step {
    Kernel(Launch),
    Product(Gemm),
}

impl Plan<'_> {
    /// Queues the steps that `build` adds.
    pub(crate) fn run(device: &DeviceContext, build: impl FnOnce(&mut Plan) -> Result) -> Result {
        let mut plan = Plan { device, scratch: Vec::new(), steps: Vec::new() };
        build(&mut plan)?;
        plan.steps.iter_mut().try_for_each(|step| match step {
            Step::Kernel(launch) => launch.queue(&device.stream),
            Step::Product(gemm) => gemm.queue(&device.stream),
        })
    }

    /// An unset array by rows, which lasts until the steps have run.
    pub(crate) fn scratch(&mut self, dtype: DType, shape: &[usize]) -> Result<Operand> {
        let array = DeviceArray::unset(self.device, dtype, shape)?;
        let operand = array.operand.clone();
        self.scratch.push(array);
        Ok(operand)
    }

    /// A single 0.
    pub(super) fn zero(&mut self, dtype: DType) -> Result<Operand> {
        let array = self.device.zeros(dtype, [])?;
        let operand = array.operand.clone();
        self.scratch.push(array);
        Ok(operand)
    }

    /// A copy of `array` by rows, as `dtype`.
    pub(super) fn copied(&mut self, array: &Operand, dtype: DType) -> Result<Operand> {
        let copy = self.scratch(dtype, array.shape())?;
        self.copy(array, &copy)?;
        Ok(copy)
    }

    /// An input under another shape: itself if its strides allow, and else a copy.
    pub(crate) fn reshaped(&mut self, array: &Operand, shape: &[usize]) -> Result<Operand> {
        array.reshape(shape).or_else(|_| Ok(self.copied(array, array.dtype)?.reshape(shape)?))
    }

    /// Adds a kernel with at least this many threads, and its argument as 64-bit words.
    pub(super) fn launch(&mut self, kernel: &Instance, threads: usize, call: Vec<u64>) -> Result {
        let function = self.device.stream.function(&kernel.name, &kernel.text, Instance::SHARED)?;
        self.steps.push(Step::Kernel(Launch::new(function, threads, call)?));
        Ok(())
    }

    pub(super) fn multiply(&mut self, gemm: Gemm) {
        self.steps.push(Step::Product(gemm));
    }
}
