//! Kernels that make arrays.
