//! Chooses whether a group can run its [`Program`] a [row](super::row) at a time.

use nd4rs_array::DType;

use super::row::{LENGTHS, WIDE, run_rows};
use super::{Group, Operand, Place, Program, Role};
use crate::simd::vectorize;
use crate::strided::{Block, Extent};

impl Group<'_> {
    /// Runs `program` lane by lane if their layout allows it, and else pass by pass.
    #[inline]
    pub(super) fn run_fused<P: Program<N>, const N: usize>(
        &mut self,
        arrays: [Operand; N],
        program: P,
    ) {
        let mut constants = [[0_u64; 8 * WIDE]; N];
        let mut blocks = arrays.map(|array| self.block(array, &self.start));
        let Some(len) = self.as_rows(&arrays, &mut blocks, &mut constants, P::STORES) else {
            return program.run(self, arrays);
        };
        let extent = Extent { rows: self.width, columns: len };
        let roles = arrays.map(|array| match array.0 {
            Place::Array(at) => self.walk.roles[at],
            _ => Role::Input,
        });
        vectorize!(self.walk.launch, L => match self.work_type {
            DType::F64 => run_rows::<L, f64, N>(program, blocks, extent, roles),
            _ => run_rows::<L, f32, N>(program, blocks, extent, roles),
        });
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
