//! Where a kernel of nd4rs runs: its threads, its SIMD level and its scratch memory.
//!
//! Every kernel takes a [`LaunchContext`]. Use the [global](LaunchContext::global) one, or derive
//! your own from it.
//!
//! ```
//! use nd4rs_array::DType;
//! use nd4rs_execution::{LaunchContext, SimdLevel};
//!
//! let launch = LaunchContext::default()
//!     .with_threads(1)
//!     .with_simd(SimdLevel::Baseline)
//!     .with_memory_limit(1 << 20);
//! assert!(launch.scratch(DType::F32, [256, 256]).is_ok());
//! assert!(launch.scratch(DType::F32, [1024, 1024]).is_err());
//! ```

#![forbid(unsafe_code)]

mod budget;
mod cache;
mod context;
mod environment;
mod pool;
mod scratch;
mod simd;
mod team;

#[doc(hidden)]
pub use budget::Charge;
pub use context::LaunchContext;
pub use environment::EnvError;
#[doc(hidden)]
pub use pool::Job;
pub use rayon;
pub use scratch::Scratch;
pub use simd::SimdLevel;
