//! Where a call runs. Its arrays start and end on the host.

#[cfg(feature = "cuda")]
mod cuda;

use std::env;

use clap::ValueEnum;
use nd4rs::{Args, Array, LaunchContext, Op, View};

use crate::Result;
use crate::failure::Failure;
use crate::timing::Timing;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Device {
    Cpu,
    Cuda,
}

impl Device {
    /// An empty variable counts as unset.
    pub(crate) fn from_env() -> Result<Device> {
        match env::var_os("ND4RS_DEVICE").unwrap_or_default().to_string_lossy().trim() {
            "" => Ok(Device::Cpu),
            text => Device::from_str(text, true).map_err(|_| {
                Failure::Environment(format!("ND4RS_DEVICE must be cpu or cuda, but is `{text}`"))
            }),
        }
    }

    pub(crate) fn open(self, launch: LaunchContext) -> Result<Box<dyn Engine>> {
        match self {
            Device::Cpu => Ok(Box::new(launch)),
            #[cfg(feature = "cuda")]
            Device::Cuda => Ok(Box::new(cuda::Gpu::open(launch)?)),
            #[cfg(not(feature = "cuda"))]
            Device::Cuda => Err(Failure::Device(
                "this nd4rs has no CUDA back end; build it with `--features cuda`".to_owned(),
            )),
        }
    }
}

pub(crate) trait Engine {
    /// The host's threads and memory limit.
    fn launch(&self) -> &LaunchContext;

    /// The name of the GPU, if it is one.
    fn card(&self) -> Option<&str>;

    fn run(&self, op: &'static Op, inputs: &[View], args: &Args) -> Result<Vec<Array>>;

    /// Times the op alone, into arrays like `outputs`.
    fn time(
        &self,
        op: &'static Op,
        inputs: &[View],
        args: &Args,
        outputs: &mut [Array],
    ) -> Result<Timing>;
}

impl Engine for LaunchContext {
    fn launch(&self) -> &LaunchContext {
        self
    }

    fn card(&self) -> Option<&str> {
        None
    }

    fn run(&self, op: &'static Op, inputs: &[View], args: &Args) -> Result<Vec<Array>> {
        Ok(op.run(self, inputs, args)?)
    }

    fn time(
        &self,
        op: &'static Op,
        inputs: &[View],
        args: &Args,
        outputs: &mut [Array],
    ) -> Result<Timing> {
        let mut outputs: Vec<_> = outputs.iter_mut().map(Array::view_mut).collect();
        Ok(Timing::of(Timing::CLOCK, |calls| {
            (0..calls).try_for_each(|_| op.run_into(self, inputs, args, &mut outputs))
        })?)
    }
}
