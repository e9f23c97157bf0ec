//! The integer kernel. NR is one vector, and a panel of `b` stays in L1 for all the rows of `a`.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, i64x8};
use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::args::KernelArgs;
use crate::simd::{Level, vectorize};
use crate::strided::Extent;

/// The blocks are row-major, all `i32` or all `i64`, and reach the extent with its columns rounded
/// up to whole vectors. `b` is packed.
pub(in crate::matmul) fn run(launch: &LaunchContext, args: &KernelArgs) {
    vectorize!(launch, L => match args.c.dtype() {
        DType::I32 => macrokernel::<L, i32x16<L>>(args),
        _ => macrokernel::<L, i64x8<L>>(args),
    });
}

#[inline(always)]
fn macrokernel<L: Level, V: SimdInt<L>>(args: &KernelArgs) {
    let KernelArgs { a, b, panel_stride, c_in, c, extent, k, .. } = *args;
    let of_c = Extent { columns: extent.columns.next_multiple_of(V::LEN), ..extent };
    let a_first = a.readable_rows::<V::Element>(Extent { columns: k, ..extent });
    let c_in_first = c_in.readable_rows::<V::Element>(of_c);
    let c_first = c.writable_rows::<V::Element>(of_c);
    for (panel, column) in (0..extent.columns).step_by(V::LEN).enumerate() {
        let b = b
            .from(0, panel * panel_stride)
            .readable_rows::<V::Element>(Extent::row(k * V::LEN))
            .cast::<V::Array>();
        for row in 0..extent.rows as isize {
            let a = a_first.wrapping_offset(row * a.row_stride);
            let c_in = c_in_first
                .wrapping_offset(row * c_in.row_stride)
                .wrapping_add(column)
                .cast::<V::Array>();
            let c =
                c_first.wrapping_offset(row * c.row_stride).wrapping_add(column).cast::<V::Array>();
            // SAFETY: the row, the panel and the vectors are checked.
            unsafe {
                let mut acc = V::load_array(L::proof(), c_in.read());
                for p in 0..k {
                    acc += V::load_array(L::proof(), b.add(p).read()) * a.add(p).read();
                }
                c.write(acc.to_array());
            }
        }
    }
}
