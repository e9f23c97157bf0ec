//! Ops that rank values, or find the distinct ones.
