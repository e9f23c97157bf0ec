//! The activations and dense layers of nd4rs on an NVIDIA GPU.
//!
//! **This back end has not yet run on a GPU.** Its kernels are compiled with NVRTC, and checked
//! against the CPU's on a simulated device.
//!
//! It builds without a CUDA toolkit. At run time it loads the driver, NVRTC and cuBLASLt.
//!
//! ```no_run
//! use nd4rs_cuda::DeviceContext;
//! # use nd4rs_declarable::{self as nd4rs, Args, Array};
//!
//! let device = DeviceContext::new(0)?;
//! let x = device.upload(&Array::from_vec(vec![-2.0_f32, 3.0, 9.0], [3])?)?;
//!
//! let y = device.run(nd4rs::op("relu6")?, &[x.view()], &Args::new().t([0.0]))?;
//! assert_eq!(device.download(&y[0])?.as_slice::<f32>()?, [0.0, 3.0, 6.0]);
//! # Ok::<(), nd4rs_cuda::CudaError>(())
//! ```
//!
//! An op is checked by its own declaration, as on the CPU. [`ops()`] lists those that have a kernel
//! here, and any other is refused.

mod array;
mod call;
mod context;
mod driver;
mod error;
mod formulas;
pub mod helpers;
mod loops;
mod operand;
mod ops;
mod view;

pub use array::DeviceArray;
pub use context::DeviceContext;
pub use error::CudaError;
pub use ops::ops;
pub use view::{DeviceInOut, DeviceView, DeviceViewMut};

type Result<T = ()> = std::result::Result<T, CudaError>;
