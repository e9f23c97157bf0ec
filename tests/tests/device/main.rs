//! The CUDA back end against the CPU. The ignored tests need a GPU, or `tests/simulator/run`.

mod context;
mod dense;
mod elementwise;
mod formulas;
mod helpers;
mod shaped;
mod twin;
