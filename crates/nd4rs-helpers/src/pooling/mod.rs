//! Pooling, and the other ops that resample images.
