use std::time::Duration;

use nd4rs::cuda::{CudaError, DeviceArray, DeviceContext};
use nd4rs::{Args, Array, LaunchContext, Op, View};

use super::Engine;
use crate::Result;
use crate::failure::Failure;
use crate::timing::Timing;

/// About what it costs to start a stream of kernels and wait for its end.
const WAIT: Duration = Duration::from_micros(10);

pub(super) struct Gpu {
    launch: LaunchContext,
    device: DeviceContext,
}

impl Gpu {
    pub(super) fn open(launch: LaunchContext) -> Result<Gpu> {
        Ok(Gpu { launch, device: DeviceContext::new(0)? })
    }

    fn upload(&self, arrays: &[View]) -> Result<Vec<DeviceArray>> {
        arrays.iter().map(|array| Ok(self.device.upload(array)?)).collect()
    }
}

impl Engine for Gpu {
    fn launch(&self) -> &LaunchContext {
        &self.launch
    }

    fn card(&self) -> Option<&str> {
        Some(self.device.name())
    }

    fn run(&self, op: &'static Op, inputs: &[View], args: &Args) -> Result<Vec<Array>> {
        let inputs = self.upload(inputs)?;
        let inputs: Vec<_> = inputs.iter().map(DeviceArray::view).collect();
        let outputs = self.device.run(op, &inputs, args)?;

        let sizes = outputs.iter().map(|output| output.layout().len() * output.dtype().size());
        let charge = self.launch.charge(sizes.sum());
        let _charge = charge.map_err(|error| nd4rs::Error::from(error).within(op.name()))?;
        outputs.iter().map(|output| Ok(self.device.download(output)?)).collect()
    }

    fn time(
        &self,
        op: &'static Op,
        inputs: &[View],
        args: &Args,
        outputs: &mut [Array],
    ) -> Result<Timing> {
        let inputs = self.upload(inputs)?;
        let inputs: Vec<_> = inputs.iter().map(DeviceArray::view).collect();
        let mut outputs = self.upload(&outputs.iter().map(Array::view).collect::<Vec<_>>())?;
        let mut outputs: Vec<_> = outputs.iter_mut().map(DeviceArray::view_mut).collect();
        let mut run = |calls| {
            (0..calls).try_for_each(|_| self.device.run_into(op, &inputs, args, &mut outputs))?;
            self.device.synchronize()
        };
        // The first call compiles the kernels.
        run(1)?;
        Ok(Timing::of(WAIT, run)?)
    }
}

impl From<CudaError> for Failure {
    fn from(error: CudaError) -> Failure {
        match error {
            CudaError::Call(error) => Failure::Call(error),
            CudaError::NoKernel { .. } => Failure::NoKernel(error.to_string()),
            CudaError::OutOfMemory { .. } => Failure::DeviceMemory(error.to_string()),
            _ => Failure::Device(error.to_string()),
        }
    }
}
