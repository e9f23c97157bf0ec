//! Copies of a group in the form that the passes are quickest on.
//!
//! An array of a half type is widened once and not in every pass, and lanes of less than a vector
//! become columns, so that a vector holds a value of many lanes.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

use super::walk::Walk;
use super::{Group, Role};
use crate::strided::{Block, Extent, MAX_OPERANDS, members};

/// The room for the copies. It holds an input and an output of 16,384 `f32` values.
pub(super) const STAGE_BYTES: usize = 128 << 10;

#[repr(align(64))]
struct Stage(#[allow(dead_code, reason = "blocks reach it")] MaybeUninit<[u8; STAGE_BYTES]>);

/// Runs `program` on a copy of each group. A frame this large is probed page by page, so it is
/// entered only where it is needed.
#[inline(never)]
pub(super) fn run_each(walk: &Walk, indices: Range<usize>, program: &dyn Fn(&mut Group)) {
    let mut stage = Stage(MaybeUninit::uninit());
    // SAFETY: the stage outlives the groups, and each array is copied to it before they run.
    let mut room = unsafe { Block::over(&mut stage, walk.work_type, 0) };
    let mut arrays = SmallVec::<[_; MAX_OPERANDS]>::from_slice(walk.arrays);
    for array in members(walk.staged) {
        arrays[array] = arrays[array].moved_to(room.split_off(walk.staged_len(), 0).span);
    }
    let staged = walk.over_stage(&arrays);
    let groups = indices.map(|index| walk.group(index));
    Group::for_each(&staged, 1, groups, &|group| {
        let (start, width) = (group.start, group.width);
        members(walk.staged).for_each(|array| group.start[array] = 0);
        let places = |array: usize| {
            let (own, copy) =
                (walk.rows_of(array, &start), staged.rows_of(array, &[0; MAX_OPERANDS]));
            let rows = if copy.row_stride == 0 { 1 } else { width };
            (own, copy, Extent { rows, columns: walk.lane_len() })
        };
        // A program may read an output, or leave it as it is.
        for (own, copy, extent) in members(walk.staged).map(places) {
            match walk.is_column_major {
                true => {
                    own.transposed().copy_to(walk.launch, copy.transposed(), extent.transposed())
                }
                false => own.copy_to(walk.launch, copy, extent),
            }
        }
        program(group);
        for array in members(walk.staged).filter(|&array| walk.roles[array] != Role::Input) {
            let (own, copy, extent) = places(array);
            copy.copy_to(walk.launch, own, extent);
        }
    });
}
