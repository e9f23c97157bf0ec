//! The inner loop for integers. A panel is one vector wide, and stays in the L1 cache for a strip.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, i64x8};
use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::tile::Sweep;
use crate::simd::{Level, vectorize};
use crate::strided::Extent;

/// The blocks are all `i32` or all `i64`, have contiguous rows, and reach the extent with its columns
/// rounded up to whole vectors. `b` is in panels.
pub(super) fn sweep(launch: &LaunchContext, strip: &Sweep) {
    vectorize!(launch, L => match strip.c.dtype() {
        DType::I32 => panels::<L, i32x16<L>>(strip),
        _ => panels::<L, i64x8<L>>(strip),
    });
}

#[inline(always)]
fn panels<L: Level, V: SimdInt<L>>(strip: &Sweep) {
    let Sweep { a, b, panel_stride, addend, c, extent, depth, .. } = *strip;
    let of_c = Extent { columns: extent.columns.next_multiple_of(V::LEN), ..extent };
    let firsts = (
        a.readable_rows::<V::Element>(Extent { columns: depth, ..extent }),
        addend.readable_rows::<V::Element>(of_c),
        c.writable_rows::<V::Element>(of_c),
    );
    for (panel, column) in (0..extent.columns).step_by(V::LEN).enumerate() {
        let b = b
            .from(0, panel * panel_stride)
            .readable_rows::<V::Element>(Extent::row(depth * V::LEN))
            .cast::<V::Array>();
        for row in 0..extent.rows as isize {
            let a = firsts.0.wrapping_offset(row * a.row_stride);
            let addend = firsts
                .1
                .wrapping_offset(row * addend.row_stride)
                .wrapping_add(column)
                .cast::<V::Array>();
            let c = firsts
                .2
                .wrapping_offset(row * c.row_stride)
                .wrapping_add(column)
                .cast::<V::Array>();
            // SAFETY: the row, the panel and the vectors are checked.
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
