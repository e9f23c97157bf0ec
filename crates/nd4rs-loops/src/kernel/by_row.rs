//! The loop of a [`Formula`] whose first operand runs along the rows, and whose others are one value
//! a row. Those stay in registers, and in the type of the work whatever that of the rows.

use nd4rs_array::{DType, bf16, f16};
use nd4rs_execution::LaunchContext;

use super::vectorized::lanes;
use super::{LINE, WORTH_OVERLAPPING, work_type};
use crate::Formula;
use crate::simd::{Float, Level, VectorOf, Work, at_level};
use crate::strided::{Block, Extent};

/// How a formula of `N` operands is compiled for that. It pairs with the formula as a
/// [`Compact`](super::Compact) does.
pub(crate) struct ByRow<const N: usize>;

pub(crate) trait RowLoop: Sync {
    /// Runs over a block of the output and of each input if they are of that form, and tells whether
    /// it has. The output may be the first input.
    fn try_run(&self, launch: &LaunchContext, blocks: &[Block], extent: Extent) -> bool;
}

impl<F: Formula<N>, const N: usize> RowLoop for (F, ByRow<N>) {
    fn try_run(&self, launch: &LaunchContext, blocks: &[Block], extent: Extent) -> bool {
        let (z, inputs) = (blocks[0], &blocks[1..]);
        let (dtype, inputs) =
            (z.dtype(), <&[Block; N]>::try_from(inputs).expect("a block for each input"));
        let fits = extent.columns >= lanes(dtype)
            && [z, inputs[0]].iter().all(|rows| rows.dtype() == dtype && rows.column_stride == 1)
            && inputs[1..]
                .iter()
                .all(|input| input.dtype() == work_type([dtype]) && input.column_stride == 0);
        // SAFETY: the blocks have that form.
        at_level!(launch, L => unsafe {
            match dtype {
                _ if !fits => return false,
                DType::F32 => run_in::<L, f32, F, N>(self.0, z, inputs, extent),
                DType::F64 => run_in::<L, f64, F, N>(self.0, z, inputs, extent),
                _ if const { !L::WIDENS_IN_REGISTERS } => return false,
                DType::F16 => run_in::<L, f16, F, N>(self.0, z, inputs, extent),
                DType::BF16 => run_in::<L, bf16, F, N>(self.0, z, inputs, extent),
                _ => return false,
            }
        });
        true
    }
}

/// # Safety
///
/// `z` and the first input must have the type `T` and contiguous rows of a vector or more, and the
/// other inputs the type of the work.
#[inline(always)]
unsafe fn run_in<L: Level, T: Float, F: Formula<N>, const N: usize>(
    formula: F,
    z: Block,
    inputs: &[Block; N],
    extent: Extent,
) {
    let (from, to) = (inputs[0].readable_rows::<T>(extent), z.writable_rows::<T>(extent));
    let mut columns = [(std::ptr::null::<T::Work>(), 0); N];
    for (column, input) in columns.iter_mut().zip(inputs).skip(1) {
        *column = (input.readable(Extent { columns: 1, ..extent }), input.row_stride);
    }
    let strides = [inputs[0].row_stride, z.row_stride];
    // SAFETY: the caller's promise, and the rows and the columns are checked.
    L::enter(
        #[inline(always)]
        move || unsafe {
            let (columns, end) = (columns, extent.columns - T::LANES);
            let mut operands = [VectorOf::<T, L>::from(0.0); N];
            for row in 0..extent.rows as isize {
                let (from, to) = (from.offset(row * strides[0]), to.offset(row * strides[1]));
                for (operand, (first, stride)) in operands[1..].iter_mut().zip(&columns[1..]) {
                    *operand = first.offset(row * stride).read().splat::<L>();
                }
                // The vectors at the ends may overlap the others, so in place they must be read first.
                let first = apply::<L, T, F, N>(formula, operands, from);
                let last = apply::<L, T, F, N>(formula, operands, from.add(end));
                let mut at = match extent.columns >= WORTH_OVERLAPPING {
                    true => to.addr().wrapping_neg() % LINE / size_of::<T>() % T::LANES,
                    false => T::LANES,
                };
                while at < end {
                    T::store::<L>(to.add(at), apply::<L, T, F, N>(formula, operands, from.add(at)));
                    at += T::LANES;
                }
                T::store::<L>(to, first);
                T::store::<L>(to.add(end), last);
            }
        },
    )
}

/// The result for the vector at `from`, which takes the place of the first of the `operands`.
///
/// # Safety
///
/// That vector must be readable.
#[inline(always)]
unsafe fn apply<L: Level, T: Float, F: Formula<N>, const N: usize>(
    formula: F,
    mut operands: [VectorOf<T, L>; N],
    from: *const T,
) -> VectorOf<T, L> {
    // SAFETY: the caller's promise.
    operands[0] = unsafe { T::load::<L>(from) };
    formula.apply(operands)[0]
}
