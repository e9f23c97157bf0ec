//! The dot-product kernel, for a few rows of `a` and a column-major `b`: a transposed gemv.

use nd4rs_array::Element;
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::args::KernelArgs;
use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, vectorize};
use crate::strided::Extent;

/// The columns that share each load of `a`.
const UNROLL: usize = 4;

/// `b` is a float, and the other blocks have its accumulator type.
pub(in crate::matmul) fn run(launch: &LaunchContext, args: &KernelArgs) {
    match_dtype!(args.b.dtype(), B in FLOATS => vectorize!(launch, L => {
        let KernelArgs { extent, k, .. } = *args;
        let unrolled = extent.columns / UNROLL * UNROLL;
        let checked = Checked::<B> {
            a: args.a.readable_rows(Extent { columns: k, ..extent }),
            b: args.b.transposed().readable_rows(Extent { rows: extent.columns, columns: k }),
            c_in: args.c_in.readable_rows(extent),
            c: args.c.writable_rows(extent),
        };
        // SAFETY: the blocks are checked, and the columns are within the extent.
        unsafe {
            for column in (0..unrolled).step_by(UNROLL) {
                dot_columns::<L, B, UNROLL>(args, &checked, column);
            }
            for column in unrolled..extent.columns {
                dot_columns::<L, B, 1>(args, &checked, column);
            }
        }
    }), _ => unreachable!("b is a float"));
}

/// The first value of each block of a [`KernelArgs`], with their bounds checked.
struct Checked<B: Float> {
    a: *const B::Work,
    b: *const B,
    c_in: *const B::Work,
    c: *mut B::Work,
}

/// # Safety
///
/// `checked` must be that of `args`, which must have `COLUMNS` columns from `first` on.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn dot_columns<L: Level, B: Float, const COLUMNS: usize>(
    args: &KernelArgs,
    checked: &Checked<B>,
    first: usize,
) {
    let b: [_; COLUMNS] = std::array::from_fn(|column| {
        checked.b.wrapping_offset((first + column) as isize * args.b.column_stride)
    });
    let (whole, lower_bound) = (args.k - args.k % B::LANES, args.lower_bound.cast::<B::Work>());
    for row in 0..args.extent.rows as isize {
        let a = checked.a.wrapping_offset(row * args.a.row_stride);
        let c_in = checked.c_in.wrapping_offset(row * args.c_in.row_stride);
        let c = checked.c.wrapping_offset(row * args.c.row_stride);
        let mut acc = [VectorOf::<B, L>::from(0.0); COLUMNS];
        // SAFETY: the caller's promise.
        unsafe {
            for p in (0..whole).step_by(B::LANES) {
                let a = B::Work::load::<L>(a.add(p));
                for column in 0..COLUMNS {
                    acc[column] = a.mul_add(B::load::<L>(b[column].add(p)), acc[column]);
                }
            }
            for column in 0..COLUMNS {
                let mut sum = B::Work::sum_of::<L>(acc[column]);
                for p in whole..args.k {
                    sum = sum + *a.add(p) * (*b[column].add(p)).cast();
                }
                sum = sum + *c_in.add(first + column);
                *c.add(first + column) = if sum < lower_bound { lower_bound } else { sum };
            }
        }
    }
}
