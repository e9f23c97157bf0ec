//! Reductions along axes.
