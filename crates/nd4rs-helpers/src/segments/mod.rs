//! Reductions of the slices that share a number.
