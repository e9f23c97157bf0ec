//! The microkernel of any set of vector [`Registers`], which has a loop for each layout of `b`.

use nd4rs_array::{DType, Element, bf16, f16};

use super::registers::Registers;
use super::{IndirectArgs, KernelArgs, LayoutOfB, Microkernel, dot, gemv, indirect, outer_product};
use crate::matmul::packing::PanelFormat;
use crate::simd::{Float, Work};
use crate::strided::Extent;

#[derive(Debug)]
pub(super) struct VectorKernel<R>(pub(super) R);

impl<R: Registers<Acc: Widens>> Microkernel for VectorKernel<R> {
    fn format(&self) -> PanelFormat {
        let tile = Extent { rows: R::MR, columns: R::NR };
        if R::IS_VNNI {
            PanelFormat::vnni(tile, 2)
        } else {
            PanelFormat::plain(R::Acc::DTYPE, tile)
        }
    }

    fn run(&self, args: &KernelArgs) {
        match args.layout_of_b {
            LayoutOfB::Panels { stride } => outer_product::multiply_panels(self.0, args, stride),
            _ if const { !R::IS_VNNI } => R::Acc::multiply_unpacked(self.0, args),
            _ => unreachable!("VNNI panels are packed beforehand"),
        }
    }

    fn run_indirect(&self, args: &IndirectArgs) {
        match const { R::IS_VNNI } {
            true => unreachable!("images are staged in the accumulators' type"),
            false => indirect::run(self.0, args),
        }
    }

    fn lanes(&self) -> usize {
        R::LANES
    }
}

/// An accumulator type, with the types of an unpacked `b` that are widened to it.
pub(super) trait Widens: Work {
    fn multiply_unpacked<R: Registers<Acc = Self>>(registers: R, args: &KernelArgs);
}

impl Widens for f32 {
    #[inline]
    fn multiply_unpacked<R: Registers<Acc = f32>>(registers: R, args: &KernelArgs) {
        match args.b.dtype() {
            DType::F16 => multiply_unpacked::<R, f16>(registers, args),
            DType::BF16 => multiply_unpacked::<R, bf16>(registers, args),
            _ => multiply_unpacked::<R, f32>(registers, args),
        }
    }
}

impl Widens for f64 {
    #[inline]
    fn multiply_unpacked<R: Registers<Acc = f64>>(registers: R, args: &KernelArgs) {
        multiply_unpacked::<R, f64>(registers, args)
    }
}

#[inline]
fn multiply_unpacked<R: Registers, B: Float<Work = R::Acc>>(registers: R, args: &KernelArgs) {
    match args.layout_of_b {
        // Both sum in the order of `k`, so a task's width does not show in its results.
        LayoutOfB::RowMajor { keeps_panels: false, .. } if gemv::suits::<R>(args.extent) => {
            gemv::multiply::<R, B>(registers, args)
        }
        LayoutOfB::RowMajor { pack_to, keeps_panels } => {
            outer_product::multiply_and_pack::<R, B>(registers, args, pack_to, keeps_panels)
        }
        _ => dot::multiply::<R, B>(registers, args),
    }
}
