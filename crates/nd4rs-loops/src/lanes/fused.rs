//! Chooses whether a group can run its [`Program`] a [row](super::row) at a time.

use std::ops::Range;

use nd4rs_array::DType;

use super::row::{LENGTHS, WIDE, run_rows};
use super::{Group, Operand, Place, Program, Role};
use crate::simd::{Level, at_level, vectorize};
use crate::strided::{Block, Extent};

impl Group<'_> {
    /// Runs `program` lane by lane if they are in `f32` and their layout allows it, and else pass by pass.
    #[inline]
    pub(super) fn run_fused<P: Program<N>, const N: usize>(
        &mut self,
        arrays: [Operand; N],
        program: P,
    ) {
        let mut constants = [[0_u64; 8 * WIDE]; N];
        let mut blocks = arrays.map(|array| self.block(array, &self.start));
        let roles = arrays.map(|array| match array.0 {
            Place::Array(at) => self.walk.roles[at],
            _ => Role::Input,
        });
        let by_passes: &dyn Fn(&mut Group) = &|group| program.run(group, arrays);
        let launch = self.walk.launch;
        let is_compiled = self.work_type == DType::F32 && at_level!(launch, L => L::FUSES_PASSES);
        let len =
            is_compiled.then(|| self.as_rows(&arrays, &mut blocks, &mut constants, P::STORES));
        let Some(len) = len.flatten() else { return by_passes(self) };
        let by_rows = |lanes: Range<usize>| {
            let blocks = &blocks.map(|block| block.from(lanes.start, 0));
            let extent = Extent { rows: lanes.len(), columns: len };
            vectorize!(launch, L => match const { L::FUSES_PASSES } {
                true => run_rows::<L, f32, N>(program, blocks, extent, roles),
                false => unreachable!("it runs by passes"),
            })
        };
        self.run_in_turn(&by_rows, by_passes);
    }

    /// Runs the lanes by rows, and each that is deferred by passes, as a group of its own.
    fn run_in_turn(
        &mut self,
        by_rows: &dyn Fn(Range<usize>) -> usize,
        by_passes: &dyn Fn(&mut Group),
    ) {
        let (start, width) = (self.start, self.width);
        let mut lane = by_rows(0..width);
        while lane < width {
            (self.start, self.width, self.slots_used) = (self.walk.lane(start, lane), 1, 0);
            by_passes(self);
            lane += 1 + by_rows(lane + 1..width);
        }
    }

    /// The length of the lanes, if every array can be taken a row at a time. One
    /// that is a single value is written out over a vector of `constants`.
    fn as_rows(
        &self,
        arrays: &[Operand],
        blocks: &mut [Block],
        constants: &mut [[u64; 8 * WIDE]],
        stores: bool,
    ) -> Option<usize> {
        let len = self.walk.row_len().filter(|len| LENGTHS.contains(len))?;
        for (index, (block, constant)) in blocks.iter_mut().zip(constants).enumerate() {
            let Place::Array(at) = arrays[index].0 else { return None };
            match (self.walk.roles[at], block.row_stride, block.column_stride) {
                (Role::PerLaneOutput, _, _) if stores && block.dtype() == self.work_type => {}
                (_, _, 1) if block.dtype() == self.work_type => {}
                (Role::Input, 0, 0) => {
                    let extent =
                        Extent { rows: 1, columns: size_of_val(constant) / self.work_type.size() };
                    // SAFETY: the caller keeps the constants, and this one is filled here.
                    let vector = unsafe { Block::over(constant, self.work_type, 0) };
                    block.copy_to(self.walk.launch, vector, extent);
                    *block = Block { column_stride: 0, ..vector };
                }
                _ => return None,
            }
        }
        Some(len)
    }
}
