use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, workers_for};
use crate::strided::{Block, Extent, for_each_block};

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
    let len = z.layout.len();
    let workers = workers_for(launch, len, VALUES_PER_THREAD);
    if workers == 1 && x.layout.len() == len && x.layout.is_contiguous() && z.layout.is_contiguous()
    {
        let [from, to] = [x, z].map(|array| Block::dense(array.first, array.dtype, len));
        // SAFETY: these are the elements of two arrays.
        unsafe { from.copy_to(launch, to, Extent { rows: 1, columns: len }) };
    } else {
        for_each_block(launch, workers, &[z, x], &|blocks, extent| {
            // SAFETY: the blocks lie within two arrays, and no other task touches the output's.
            unsafe { blocks[1].copy_to(launch, blocks[0], extent) }
        });
    }
    Ok(x_z.into_output())
}
