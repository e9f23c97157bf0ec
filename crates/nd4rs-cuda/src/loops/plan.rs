use nd4rs_array::DType;

use super::matmul::Matmul;
use crate::driver::{Gemm, Launch, Source};
use crate::operand::Operand;
use crate::{DeviceArray, DeviceContext, Result};

/// The work of one call. Its memory is reserved and its kernels are compiled before any of it is
/// queued, so a call that is refused writes nothing.
pub(crate) struct Plan<'a> {
    pub(super) device: &'a DeviceContext,
    scratch: Vec<DeviceArray>,
    steps: Vec<Step<'a>>,
}

#[allow(clippy::large_enum_variant, reason = "a plan has few steps")]
enum Step<'a> {
    Kernel(Launch<'a>),
    Gemm(Gemm, Box<Matmul>),
}

impl Plan<'_> {
    /// Queues the steps that `build` adds.
    pub(crate) fn run(device: &DeviceContext, build: impl FnOnce(&mut Plan) -> Result) -> Result {
        let mut plan = Plan { device, scratch: Vec::new(), steps: Vec::new() };
        build(&mut plan)?;
        plan.steps.into_iter().try_for_each(|step| match step {
            Step::Kernel(launch) => launch.queue(),
            Step::Gemm(gemm, _) if gemm.queue()? => Ok(()),
            Step::Gemm(_, refused) => refused.by_kernel(device)?.queue(),
        })
    }

    /// An uninitialised row-major array, which lasts until the steps have run.
    pub(crate) fn scratch(&mut self, dtype: DType, shape: &[usize]) -> Result<Operand> {
        let array = DeviceArray::uninit(self.device, dtype, shape)?;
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

    /// A row-major copy of `array`, as `dtype`.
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
    pub(super) fn launch(&mut self, kernel: &Source, threads: usize, call: Vec<u64>) -> Result {
        self.steps.push(Step::Kernel(Launch::new(&self.device.stream, kernel, threads, call)?));
        Ok(())
    }

    /// Adds a product: as `gemm`, where cuBLASLt has one for it.
    pub(super) fn multiply(&mut self, matmul: Matmul, gemm: Option<Gemm>) -> Result {
        self.steps.push(match gemm {
            Some(gemm) => Step::Gemm(gemm, Box::new(matmul)),
            None => Step::Kernel(matmul.by_kernel(self.device)?),
        });
        Ok(())
    }
}
