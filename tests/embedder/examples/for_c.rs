//! A user's own static library, which refers to no op.

use embedder as _;

/// The number of ops that a C program has linked.
#[unsafe(no_mangle)]
pub extern "C" fn op_count() -> usize {
    nd4rs::all_ops().len()
}
