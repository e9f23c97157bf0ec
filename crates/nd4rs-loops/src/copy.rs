use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::strided::{Extent, StridedArray, for_each_block, move_run};

/// Copies `source` to `target`, broadcast to its shape and [cast](nd4rs_array::Element::cast) to
/// its type.
pub fn copy(launch: &LaunchContext, source: &View, target: &mut ViewMut) -> Result {
    mutable_copy(launch, InOut::new(source, target)).map(drop)
}

/// Sets every element of `target` to `value`, [cast](Element::cast) to its type.
pub fn fill<T: Element>(launch: &LaunchContext, target: &mut ViewMut, value: T) -> Result {
    copy(launch, &View::from_slice(&[value], [])?, target)
}

/// Makes the output a [`copy`] of the input and returns it. In place, this costs nothing.
pub fn mutable_copy<'a>(launch: &LaunchContext, x_z: InOut<'a>) -> Result<ViewMut<'a>> {
    x_z.input_spec().require_broadcasts_to("the input", x_z.output_spec().shape())?;
    let (x, z) = x_z.raw();
    if x_z.is_in_place() || z.layout.is_empty() {
        return Ok(x_z.into_output());
    }
    // SAFETY: these are two borrowed arrays, and each block of the output is one task's.
    let (x, z) = unsafe { (StridedArray::new(x, false), StridedArray::new(z, true)) };
    let len = z.layout.len();
    let workers = workers_for(launch, len, VALUES_PER_THREAD);
    if workers == 1 && x.layout.len() == len && x.layout.is_contiguous() && z.layout.is_contiguous()
    {
        x.as_rows(len).copy_to(launch, z.as_rows(len), Extent::row(len));
    } else {
        for_each_block(launch, workers, &[z, x], &|blocks, extent| {
            blocks[1].copy_to(launch, blocks[0], extent)
        });
    }
    Ok(x_z.into_output())
}

/// Makes each of the `rows` equal rows of `whole` from that row of every part, if all are contiguous
/// and of one type, and the rows are many and long. It says whether it did.
///
/// A copy of each part would pass over `whole` once for each, and the CPU reads past every piece.
#[doc(hidden)]
pub fn try_join_rows(
    launch: &LaunchContext,
    parts: &[View],
    rows: usize,
    whole: &mut ViewMut,
) -> bool {
    const LEAST_ROWS: usize = 16;
    const LEAST_BYTES_A_PIECE: usize = 256;
    let (target, len, size) = (whole.raw(), whole.len(), whole.dtype().size());
    let fits = |part: &View| {
        part.dtype() == target.dtype
            && part.layout().is_contiguous()
            && part.len().is_multiple_of(rows)
    };
    if rows < LEAST_ROWS
        || len / rows * size < parts.len().max(1) * LEAST_BYTES_A_PIECE
        || !(target.layout.is_contiguous() && parts.iter().all(fits))
        || parts.iter().map(View::len).fold(0, usize::saturating_add) != len
    {
        return false;
    }
    let (width, workers) = (len / rows, workers_for(launch, len, VALUES_PER_THREAD));
    let per_task = (VALUES_PER_THREAD / 2).div_ceil(width);
    for_each_task(launch, workers, rows.div_ceil(per_task), &|_, task| {
        let mut to = { target }.first.wrapping_add(task * per_task * width * size);
        for row in task * per_task..rows.min((task + 1) * per_task) {
            for part in parts {
                let bytes = part.len() / rows * size;
                // SAFETY: the pieces make up a row of `whole`, which no other task has.
                unsafe { move_run(launch, part.raw().first.add(row * bytes), to, bytes) };
                to = to.wrapping_add(bytes);
            }
        }
    });
    true
}
