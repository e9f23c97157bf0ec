//! The innermost loops, behind the [`Microkernel`] trait, and the choice among them.

#[cfg(target_arch = "x86_64")]
pub(super) mod amx;
mod args;
#[cfg(target_arch = "x86_64")]
pub(super) mod cpu;
mod dot;
mod gemv;
mod indirect;
mod integer;
#[cfg(test)]
pub(super) mod models;
mod offsets;
mod outer_product;
mod registers;
mod simd128;
pub(super) mod tile;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt::Debug;

pub(super) use args::{KernelArgs, LayoutOfB};
pub(super) use gemv::MAX_ACC_BYTES;
pub(super) use indirect::{IndirectArgs, Indirection};
use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;
pub(super) use offsets::{OffsetTable, Offsets};

use super::packing::PanelFormat;

/// The inner loops of a product, for one instruction set and one type.
///
/// A value of the type proves that the CPU has those instructions. To add one, implement this or,
/// for a tile in vector registers, [`Registers`](registers::Registers), and choose it in [`select`].
pub(super) trait Microkernel: Debug + Sync {
    /// Its tile, and the layout of the panels that it reads.
    fn format(&self) -> PanelFormat;

    /// Computes every tile of `args`. It checks each block's bounds, and panics outside them.
    ///
    /// Each value of `c` must depend only on its own row of `a` and column of `b`, and not on the
    /// tile that it falls in, since the number of threads moves the tiles.
    fn run(&self, args: &KernelArgs);

    /// The same for convolutions. Only the kernels whose factors have the accumulators' type, a
    /// float, have this and [`Self::lanes`].
    fn run_indirect(&self, _: &IndirectArgs) {
        unreachable!("{self:?} has no indirect kernel")
    }

    /// The values in a register.
    fn lanes(&self) -> usize {
        unreachable!("{self:?} has no indirect kernel")
    }
}

/// The fastest microkernel for factors of `input_types` that are summed in `acc_type`.
#[inline]
pub(super) fn select(
    launch: &LaunchContext,
    acc_type: DType,
    input_types: [DType; 2],
) -> &'static dyn Microkernel {
    #[cfg(test)]
    if let Some(model) = models::chosen(acc_type, input_types) {
        return model;
    }
    if !acc_type.is_float() {
        return integer::select(launch, acc_type);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = x86::select(launch, acc_type, input_types) {
        return kernel;
    }
    _ = input_types;
    simd128::select(acc_type)
}
