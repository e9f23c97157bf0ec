//! The innermost loops. Each computes what its [`KernelArgs`] describe, on one thread.

mod args;
pub(super) mod dot;
pub(super) mod float;
pub(super) mod gemv;
pub(super) mod integer;

pub(super) use args::KernelArgs;
