use nd4rs_array::ArrayError;
use nd4rs_declarable::Error;

/// Why a device cannot be opened, or cannot do what it was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CudaError {
    /// NVIDIA's driver is missing, too old or not running.
    #[error("no usable CUDA driver: {reason}")]
    #[non_exhaustive]
    NoDriver {
        /// What is wrong with it.
        reason: String,
    },
    /// The driver has no device with this number.
    #[error("no CUDA device {ordinal}: the driver finds {count}")]
    #[non_exhaustive]
    NoDevice {
        /// The number that was asked for.
        ordinal: usize,
        /// How many devices there are.
        count: usize,
    },
    /// A library of the CUDA toolkit is missing, or does not suit the driver.
    #[error("no usable {library}: {reason}")]
    #[non_exhaustive]
    NoLibrary {
        /// `NVRTC` or `cuBLASLt`.
        library: &'static str,
        /// What is wrong with it, and how to get one.
        reason: String,
    },
    /// The op runs only on the CPU.
    #[error("{op}: it has no CUDA kernel, and runs only on the CPU")]
    #[non_exhaustive]
    NoKernel {
        /// The op's name.
        op: &'static str,
    },
    /// An array was made by a context that is neither this one nor a clone of it.
    #[error("an array belongs to another device context")]
    OtherContext,
    /// The device's memory is full.
    #[error("{}out of device memory: could not allocate {bytes} bytes", prefix(*.op))]
    #[non_exhaustive]
    OutOfMemory {
        /// The op that needed it, if one did.
        op: Option<&'static str>,
        /// The size asked for.
        bytes: usize,
    },
    /// The call is wrong, as it would be on the CPU.
    #[error(transparent)]
    Call(#[from] Error),
    /// The driver or a library reported a fault. It may stem from earlier work on the stream.
    #[error("CUDA could not {action}: {reason}")]
    #[non_exhaustive]
    Failed {
        /// What it was doing.
        action: &'static str,
        /// What it said.
        reason: String,
    },
}

impl CudaError {
    /// Adds the name of the op to an error that its call caused.
    pub(crate) fn within(self, op: &'static str) -> CudaError {
        match self {
            CudaError::Call(error) => CudaError::Call(error.within(op)),
            CudaError::OutOfMemory { bytes, .. } => CudaError::OutOfMemory { op: Some(op), bytes },
            other => other,
        }
    }
}

impl From<ArrayError> for CudaError {
    fn from(error: ArrayError) -> CudaError {
        CudaError::Call(error.into())
    }
}

fn prefix(op: Option<&str>) -> String {
    op.map(|op| format!("{op}: ")).unwrap_or_default()
}
