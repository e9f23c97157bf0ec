//! The inner loop for integers. A panel is one vector wide, and stays in the L1 cache for a strip.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, i64x8};
use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::tile::Sweep;
use crate::simd::{Level, vectorize};

/// # Safety
///
/// The blocks must all be `i32` or all `i64`, have contiguous rows, and reach the extent with its
/// columns rounded up to whole vectors. `b` is in panels.
pub(super) unsafe fn sweep(launch: &LaunchContext, strip: &Sweep) {
    // SAFETY: the caller's promise.
    vectorize!(launch, L => unsafe {
        match strip.c.dtype {
            DType::I32 => panels::<L, i32x16<L>>(strip),
            _ => panels::<L, i64x8<L>>(strip),
        }
    });
}

#[inline(always)]
unsafe fn panels<L: Level, V: SimdInt<L>>(strip: &Sweep) {
    let Sweep { a, b, panel_stride, addend, c, extent, depth, .. } = *strip;
    for (panel, column) in (0..extent.columns).step_by(V::LEN).enumerate() {
        let b = b.from(0, panel * panel_stride).first.cast::<V::Array>();
        for row in 0..extent.rows {
            let a = a.from(row, 0).first.cast::<V::Element>();
            let [addend, c] =
                [addend, c].map(|sums| sums.from(row, column).first.cast::<V::Array>());
            // SAFETY: the row and the vector lie within the sweep.
            unsafe {
                let mut sums = V::load_array(L::proof(), addend.read());
                for step in 0..depth {
                    sums += V::load_array(L::proof(), b.add(step).read()) * a.add(step).read();
                }
                c.write(sums.to_array());
            }
        }
    }
}
