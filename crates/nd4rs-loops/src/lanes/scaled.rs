//! Passes over arrays that are [scaled](Operand::scaled) as they are read.

use std::mem::MaybeUninit;

use nd4rs_array::DType;
use smallvec::SmallVec;

use super::passes::Part;
use super::walk::MOST_TOTALS;
use super::{Group, Operand, Place};
use crate::formula;
use crate::kernel::{Compact, Vectorized};
use crate::strided::{Block, Extent, MAX_OPERANDS, Tile, evaluate};

#[inline]
pub(super) fn any_is_scaled(inputs: &[Operand]) -> bool {
    inputs.iter().any(|input| matches!(input.0, Place::Scaled { .. }))
}

impl Group<'_> {
    /// Visits `whole` a tile at a time, with the products in place of the scaled inputs.
    #[cold]
    #[inline(never)]
    pub(super) fn for_each_scaled_part(
        &self,
        inputs: &[Operand],
        whole: &Part,
        orient: &dyn Fn(Block) -> Block,
        visit: &dyn Fn(&Part),
    ) {
        let product = Compact::of(formula!(|x, factor| x * factor));
        let product = Vectorized::new(&product).kernel(self.work_type);
        let mut tiles = [const { Tile::new() }; MAX_OPERANDS - 1];
        for (row, column, extent) in whole.extent.tiles(false) {
            let mut part = whole.piece(inputs.len(), row, column, extent);
            for ((values, input), tile) in part.blocks[1..].iter_mut().zip(inputs).zip(&mut tiles) {
                let Place::Scaled { slot, .. } = input.0 else { continue };
                let factors =
                    orient(self.block(Operand(Place::Slot(slot)), &self.start)).from(row, column);
                // SAFETY: the tile is filled before it is visited.
                let scaled = unsafe { Block::over(tile, self.work_type, extent.columns) };
                evaluate(self.walk.launch, &product, &[scaled, *values, factors], extent);
                *values = scaled;
            }
            visit(&part);
        }
    }

    /// Tiles change the order of a sum. So that a lane's bits do not depend on its neighbours, this
    /// makes the `pass` again with no scaling, for the lanes whose factors are all 1. It has set a
    /// row of `totals` for each of its `results`.
    #[cold]
    #[inline(never)]
    pub(super) fn restore_unscaled(
        &self,
        inputs: &[Operand],
        totals: Block,
        results: usize,
        pass: &dyn Fn(&[Operand], Block),
    ) {
        let (mut unscaled, mut factors) = (
            SmallVec::<[_; MAX_OPERANDS]>::from_slice(inputs),
            SmallVec::<[_; MAX_OPERANDS]>::new(),
        );
        for input in &mut unscaled {
            if let Place::Scaled { array, slot } = input.0 {
                *input = Operand(Place::Array(array));
                factors.push(self.block(Operand(Place::Slot(slot)), &self.start));
            }
        }
        let is_one = |factor: Block| match factor.dtype() {
            DType::F64 => factor.get::<f64>() == 1.0,
            _ => factor.get::<f32>() == 1.0,
        };
        let mut lanes = (0..self.width)
            .filter(|&lane| factors.iter().all(|all| is_one(all.from(lane, 0))))
            .peekable();
        if lanes.peek().is_none() {
            return;
        }
        let mut room = MaybeUninit::<[u64; MOST_TOTALS]>::uninit();
        // SAFETY: the pass sets them.
        let plain = unsafe { Block::over(&mut room, totals.dtype(), totals.row_stride as usize) };
        pass(&unscaled, plain);
        let column = Extent { rows: results, columns: 1 };
        lanes.for_each(|lane| {
            plain.from(0, lane).copy_to(self.walk.launch, totals.from(0, lane), column)
        });
    }
}
