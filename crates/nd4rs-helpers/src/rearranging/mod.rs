//! Ops that repeat, reverse, pad or shuffle the values of an array.
