//! The integer microkernel. NR is one vector, and a panel of `b` stays in L1 for all the rows of `a`.

use std::fmt;
use std::marker::PhantomData;

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, i64x8};
use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::tile::Rows;
use super::{KernelArgs, LayoutOfB, Microkernel};
use crate::matmul::packing::PanelFormat;
use crate::simd::{Level, at_level};
use crate::strided::Extent;

/// `acc_type` is `i32` or `i64`.
pub(super) fn select(launch: &LaunchContext, acc_type: DType) -> &'static dyn Microkernel {
    at_level!(launch, L => match acc_type {
        DType::I32 => &Wrapping::<L>(DType::I32, PhantomData),
        _ => &Wrapping::<L>(DType::I64, PhantomData),
    })
}

struct Wrapping<L>(DType, PhantomData<fn() -> L>);

impl<L> fmt::Debug for Wrapping<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wrapping").field(&self.0).finish()
    }
}

impl<L: Level> Microkernel for Wrapping<L> {
    fn format(&self) -> PanelFormat {
        PanelFormat::plain(self.0, Extent { rows: 6, columns: 64 / self.0.size() })
    }

    fn run(&self, args: &KernelArgs) {
        L::enter(
            #[inline(always)]
            || match self.0 {
                DType::I32 => macrokernel::<L, i32x16<L>>(args),
                _ => macrokernel::<L, i64x8<L>>(args),
            },
        )
    }
}

#[inline(always)]
fn macrokernel<L: Level, V: SimdInt<L>>(args: &KernelArgs) {
    let KernelArgs { a, b, c_in, c, extent, k, .. } = *args;
    let LayoutOfB::Panels { stride } = args.layout_of_b else {
        unreachable!("integers are packed beforehand")
    };
    let a_first = a.readable::<V::Element>(Extent { columns: k, ..extent });
    for (panel, column) in (0..extent.columns).step_by(V::LEN).enumerate() {
        let b = b.from(0, panel * stride).readable_rows::<V::Element>(Extent::row(k * V::LEN));
        let part = Extent { columns: V::LEN.min(extent.columns - column), ..extent };
        let c_in = c_in.map(|c_in| {
            Rows::<V::Element>::of(c_in.from(0, column).readable_rows::<V::Element>(part), &c_in)
        });
        let c_first = c.from(0, column).writable_rows::<V::Element>(part);
        for row in 0..extent.rows as isize {
            let a_row = a_first.wrapping_offset(row * a.row_stride);

            let c = c_first.wrapping_offset(row * c.row_stride);
            // SAFETY: the row, the panel and that part of `c` are checked.
            unsafe {
                let mut acc = V::splat(L::proof(), Default::default());
                if let Some(c_in) = c_in.map(|c_in| c_in.row(row as usize)) {
                    match part.columns == V::LEN {
                        true => acc = V::load_array(L::proof(), c_in.cast::<V::Array>().read()),
                        false => c_in
                            .copy_to_nonoverlapping(acc.as_mut_slice().as_mut_ptr(), part.columns),
                    }
                }
                for p in 0..k {
                    let factor = a_row.offset(p as isize * a.column_stride).read();
                    acc += V::load_array(L::proof(), b.cast::<V::Array>().add(p).read()) * factor;
                }
                match part.columns == V::LEN {
                    true => c.cast::<V::Array>().write(acc.to_array()),
                    false => c.copy_from_nonoverlapping({ acc }.as_slice().as_ptr(), part.columns),
                }
            }
        }
    }
}
