//! Single elements, by an index for each along one axis.

use nd4rs_array::{Shape, View, ViewMut, resolve_axis};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Tasks;

use super::Indexed;
use crate::Result;
use crate::indices::Indices;
use crate::reshaped::{Reshaped, ReshapedMut};

/// `z[i, j] = x[indices[i, j], j]` for `axis` 0, and so on for other axes and ranks.
pub fn gather_elements(
    launch: &LaunchContext,
    x: &View,
    indices: &View,
    axis: i64,
    z: &mut ViewMut,
) -> Result {
    z.spec()
        .require_shape("z", &Indexed::ByElements { axis }.list_shape(x.shape(), indices.spec())?)?;
    if z.is_empty() {
        return Ok(());
    }
    let (axis, dtype) = (resolve_axis(axis, x.rank())?, x.dtype());
    let places = Places::new(x.shape(), indices.shape(), axis);
    let indices = Indices::along(launch, indices, x.shape()[axis], true)?;
    let x = Reshaped::contiguous(launch, x, dtype)?;
    let mut z = ReshapedMut::contiguous(launch, z, dtype)?;
    match_dtype!(dtype, T => {
        let x = x.view().as_slice::<T>()?;
        places.visit(launch, indices.unchecked(), z.view_mut().into_slice()?, move |place| x[place]);
    });
    z.finish(launch)
}

/// Where the elements that indices name lie in a row-major table. Neither is empty.
pub(super) struct Places {
    /// The shape of the indices.
    shape: Shape,
    /// The steps in the table for the place of an index: none along the indexed axis.
    strides: Shape,
    /// The step in the table for the value of an index.
    indexed_stride: usize,
}

impl Places {
    pub(super) fn new(table: &[usize], indices: &[usize], axis: usize) -> Places {
        let mut strides: Shape =
            (1..=table.len()).map(|next| table[next..].iter().product()).collect();
        let indexed_stride = std::mem::take(&mut strides[axis]);
        Places { shape: indices.into(), strides, indexed_stride }
    }

    /// Sets each of `results` to `function` of the place that its index names.
    pub(super) fn visit<T: Send>(
        &self,
        launch: &LaunchContext,
        indices: &[u64],
        results: &mut [T],
        function: impl Fn(usize) -> T + Sync,
    ) {
        let last = self.shape.len() - 1;
        let (len, step, indexed_stride) =
            (self.shape[last], self.strides[last], self.indexed_stride);
        Tasks::new(launch, indices.len() / len, 2 * len).for_each(results, |row, results| {
            let (start, pairs) =
                (self.start_of(row), results.iter_mut().zip(&indices[row * len..]));
            // Along the last axis, an index is the whole offset.
            if step == 0 {
                return pairs
                    .for_each(|(result, &index)| *result = function(start + index as usize));
            }
            for (at, (result, &index)) in pairs.enumerate() {
                *result = function(start + at + index as usize * indexed_stride);
            }
        });
    }

    fn start_of(&self, mut row: usize) -> usize {
        let mut start = 0;
        for (&len, &stride) in self.shape.iter().zip(&*self.strides).rev().skip(1) {
            start += row % len * stride;
            row /= len;
        }
        start
    }
}
