//! Copies of tensors, as few matrices as their strides allow.

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::algorithm::chunks;
use super::copy::{Axis, copy_matrices};
use super::region::{Grid, PIXEL_AXES};
use super::tensor::Tensor;
use crate::sort_few_by_key;
use crate::strided::{Block, Extent, Tile};

/// Copies between tensors of one shape, and casts the values.
pub(super) fn copy_tensor(launch: &LaunchContext, source: &Tensor, target: &Tensor) {
    let (axes, origins) = densest_first(source, target);
    let [columns, rows, ..] = axes;
    let has_long_rows = [columns.source, columns.target] == [1, 1] && columns.len >= 16;
    let is_worth_tiles = match [source, target].map(|tensor| tensor.origin.dtype()) {
        [DType::F16 | DType::BF16, DType::F32] => columns.source == 1 || rows.source == 1,
        [DType::F32, DType::F16 | DType::BF16] => columns.target == 1,
        _ => false,
    };
    match is_worth_tiles && !has_long_rows {
        true => by_tiles(launch, source, target),
        false => copy_along(launch, axes, origins),
    }
}

/// Covers a tensor with few and large matrices, whose rows run along its densest axis.
pub(super) fn for_each_matrix(tensor: &Tensor, visit: &dyn Fn(Block, Extent)) {
    let ([columns, mut others @ ..], [origin, _]) = densest_first(tensor, tensor);
    sort_few_by_key(&mut others, |axis| axis.len);
    let [outer @ .., rows] = others;
    let first = Block { row_stride: rows.source, column_stride: columns.source, ..origin };
    for mut index in 0..outer.iter().map(|axis| axis.len).product() {
        let mut block = first;
        for axis in outer.iter().filter(|axis| axis.len > 1) {
            block = block.shifted((index % axis.len) as isize * axis.source);
            index /= axis.len;
        }
        visit(block, Extent { rows: rows.len, columns: columns.len });
    }
}

/// Converts half types in the order of their own memory, where the runs are long, and does the rest
/// of the copy in `f32`.
#[inline(never)]
fn by_tiles(launch: &LaunchContext, source: &Tensor, target: &Tensor) {
    const ROOM: usize = size_of::<Tile>() / size_of::<f32>();
    let mut tile = Tile::new();
    // SAFETY: the first copy fills what the second reads.
    let origin = unsafe { Block::over(&mut tile, DType::F32, 0) };
    let half = if source.origin.dtype() == DType::F32 { target } else { source };
    let mut order = [0, 1, 2, 3, 4];
    sort_few_by_key(&mut order, |&axis| half.strides[axis].unsigned_abs());
    // A transposition needs some channels, so those come first.
    let (mut max, mut room) = ([1; 5], ROOM / half.channels().clamp(1, 16).next_power_of_two());
    for axis in order.into_iter().filter(|&axis| axis != 1) {
        max[axis] = half.lengths[axis].clamp(1, room);
        room /= max[axis];
    }
    let grid =
        Grid::new(PIXEL_AXES.map(|axis| half.lengths[axis]), PIXEL_AXES.map(|axis| max[axis]));
    for region in grid.regions() {
        for channels in chunks(0..half.channels(), 1 << (ROOM / grid.cell_len()).ilog2()) {
            let [source, target] =
                [source, target].map(|all| all.region(&region).with_channels(&channels));
            let (mut wide, mut len) = (Tensor { origin, ..source }, 1);
            for axis in order {
                (wide.strides[axis], len) = (len, len * wide.lengths[axis] as isize);
                if half.strides[axis] < 0 {
                    wide = wide.slice(axis, wide.lengths[axis] - 1, wide.lengths[axis], -1);
                }
            }
            for (from, to) in [(&source, &wide), (&wide, &target)] {
                let (axes, origins) = densest_first(from, to);
                copy_along(launch, axes, origins);
            }
        }
    }
}

fn copy_along(
    launch: &LaunchContext,
    [columns, rows, outer @ ..]: [Axis; 5],
    [from, to]: [Block; 2],
) {
    let extent = Extent { rows: rows.len, columns: columns.len };
    let from = Block { row_stride: rows.source, column_stride: columns.source, ..from };
    let to = Block { row_stride: rows.target, column_stride: columns.target, ..to };
    for index in 0..outer[2].len {
        let blocks = outer[2].advance([from, to], index);
        for index in 0..outer[1].len {
            copy_matrices(launch, outer[1].advance(blocks, index), extent, outer[0]);
        }
    }
}

/// The merged axes, with the source read forwards, and where the two tensors then start. First comes
/// the axis along which the target is densest, and then any along which the source is contiguous.
fn densest_first(source: &Tensor, target: &Tensor) -> ([Axis; 5], [Block; 2]) {
    let (mut sorted, mut count, mut origins) =
        ([Axis::SINGLE; 5], 0, [source.origin, target.origin]);
    for at in (0..5).rev().filter(|&at| source.lengths[at] != 1) {
        let mut axis = Axis {
            len: source.lengths[at],
            source: source.strides[at],
            target: target.strides[at],
        };
        if axis.source < 0 && axis.len > 0 && axis.target != 1 {
            origins = axis.advance(origins, axis.len - 1);
            (axis.source, axis.target) = (-axis.source, -axis.target);
        }
        let mut place = count;
        while place > 0 && sorted[place - 1].target.unsigned_abs() > axis.target.unsigned_abs() {
            (sorted[place], place) = (sorted[place - 1], place - 1);
        }
        (sorted[place], count) = (axis, count + 1);
    }
    let (mut axes, mut last) = ([Axis::SINGLE; 5], 0);
    axes[0] = sorted[0];
    for &axis in &sorted[1..count.max(1)] {
        let Axis { len, source, target } = axes[last];
        if [source, target].map(|stride| stride.wrapping_mul(len as isize))
            == [axis.source, axis.target]
        {
            axes[last].len *= axis.len;
        } else {
            last += 1;
            axes[last] = axis;
        }
    }
    if let Some(at) = (2..=last).find(|&at| axes[at].source == 1) {
        axes[1..=at].rotate_right(1);
    }
    (axes, origins)
}
