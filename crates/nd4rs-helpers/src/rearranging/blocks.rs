//! Blocks of neighbouring positions, moved between the spatial axes and another one.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use super::{Border, Padding};
use crate::Result;
use crate::views::length;

/// Splits the axes of `x` into `factors`, and copies those in another `order` to `z`.
fn regroup(
    launch: &LaunchContext,
    x: &View,
    factors: &[usize],
    order: &[usize],
    z: &mut ViewMut,
) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    // With the factors of 1, there could be more than the rank limit.
    let long = |count: usize| factors[..count].iter().copied().filter(|&factor| factor != 1);
    let order: Shape =
        order.iter().filter(|&&at| factors[at] != 1).map(|&at| long(at).count()).collect();
    let x = x.reshape(long(factors.len()).collect::<Shape>())?.permute(order)?;
    copy(launch, &x, &mut z.view_mut().reshape(x.shape())?)
}

/// Undoes [`regroup`] with the same `factors` and `order`.
fn ungroup(
    launch: &LaunchContext,
    x: &View,
    factors: &[usize],
    order: &[usize],
    z: &mut ViewMut,
) -> Result {
    let mut inverse = Shape::from(order);
    order.iter().enumerate().for_each(|(place, &at)| inverse[at] = place);
    regroup(launch, x, &order.iter().map(|&at| factors[at]).collect::<Shape>(), &inverse, z)
}

/// The lengths of a square block, once `x` is seen to be a batch of images.
pub fn square_blocks(x: SpecRef, block_size: usize) -> Result<[usize; 2]> {
    require_shape!(x.rank() == 4, "x must have 4 axes, but is {x}");
    require_shape!(block_size > 0, "block_size cannot be 0");
    Ok([block_size; 2])
}

/// The values of the vector `block_shape`, which are for the axes of `x` after its first.
pub fn block_lengths(x: SpecRef, block_shape: SpecRef) -> Result<Shape> {
    require_shape!(
        block_shape.rank() == 1 && block_shape.len() < x.rank(),
        "block_shape must be a vector shorter than the rank of x, but is {block_shape} (x is {x})"
    );
    let values = block_shape.values("block_shape")?.scalars();
    values.enumerate().map(|(at, value)| length("block_shape", at, value, 1)).collect()
}

/// Square blocks of pixels that become channels, or the reverse.
#[derive(Clone, Debug)]
pub struct DepthBlocks {
    /// Those of the image whose blocks are in space.
    factors: [usize; 6],
    order: [usize; 6],
    to_depth: bool,
    shape: [usize; 4],
}

impl DepthBlocks {
    /// From the height and width of `x` to its channels.
    pub fn to_depth(x: SpecRef, block_size: usize, channels_last: bool) -> Result<Self> {
        Self::new(x, block_size, channels_last, true)
    }

    /// From the channels of `x` to its height and width.
    pub fn to_space(x: SpecRef, block_size: usize, channels_last: bool) -> Result<Self> {
        Self::new(x, block_size, channels_last, false)
    }

    fn new(x: SpecRef, block_size: usize, channels_last: bool, to_depth: bool) -> Result<Self> {
        let [block, _] = square_blocks(x, block_size)?;
        let axes = if channels_last { [0, 3, 1, 2] } else { [0, 1, 2, 3] };
        let [batch, channels, height, width] = axes.map(|axis| x.shape()[axis]);
        let area = block.saturating_mul(block);
        let (channels, rows, columns) = if to_depth {
            require_shape!(
                height.is_multiple_of(block) && width.is_multiple_of(block),
                "the height and width of x must be multiples of {block}, but x is {x}"
            );
            (channels, height / block, width / block)
        } else {
            require_shape!(
                channels.is_multiple_of(area),
                "the channels of x must be a multiple of {block}², but x is {x}"
            );
            (channels / area, height, width)
        };
        let [depth, height, width] = match to_depth {
            true => [channels.saturating_mul(area), rows, columns],
            false => [channels, rows.saturating_mul(block), columns.saturating_mul(block)],
        };
        let (factors, order, shape) = if channels_last {
            let factors = [batch, rows, block, columns, block, channels];
            (factors, [0, 1, 3, 2, 4, 5], [batch, height, width, depth])
        } else {
            let factors = [batch, channels, rows, block, columns, block];
            (factors, [0, 3, 5, 1, 2, 4], [batch, depth, height, width])
        };
        Ok(DepthBlocks { factors, order, to_depth, shape })
    }

    /// The shape of the result.
    pub fn shape(&self) -> [usize; 4] {
        self.shape
    }

    /// Moves the blocks of `x`.
    pub fn apply(&self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        (if self.to_depth { regroup } else { ungroup })(launch, x, &self.factors, &self.order, z)
    }
}

/// Blocks whose positions each become a batch of their own, or the reverse.
#[derive(Clone, Debug)]
pub struct BatchBlocks {
    blocks: Shape,
    /// The shape in space that is whole blocks.
    whole: Shape,
    /// To that shape, or from it.
    margins: Padding,
    to_batch: bool,
    shape: Shape,
}

impl BatchBlocks {
    /// Pads `x` with zeros, and moves `blocks` from its axes after the first to that.
    pub fn to_batch(x: SpecRef, blocks: &[usize], paddings: SpecRef) -> Result<Self> {
        let mut margins = Padding::none(x.shape(), Border::Constant);
        for margin in widths("paddings", paddings, blocks.len())? {
            let (axis, side, width) = margin?;
            margins.widen(axis, side, width);
        }
        let (whole, mut shape) = (margins.shape(), margins.shape());
        SpecRef::new(x.dtype(), &whole).byte_size()?;
        for (axis, &block) in (1..).zip(blocks) {
            require_shape!(
                whole[axis].is_multiple_of(block),
                "axis {axis} of x must be padded to a multiple of {block}, not to {} (x is {x})",
                whole[axis]
            );
            (shape[0], shape[axis]) = (shape[0].saturating_mul(block), whole[axis] / block);
        }
        Ok(BatchBlocks { blocks: blocks.into(), whole, margins, to_batch: true, shape })
    }

    /// Moves `blocks` from the first axis of `x` to the following ones, and crops those.
    pub fn to_space(x: SpecRef, blocks: &[usize], crops: SpecRef) -> Result<Self> {
        let mut whole = Shape::from(x.shape());
        for (axis, &block) in (1..).zip(blocks) {
            require_shape!(
                whole[0].is_multiple_of(block),
                "the first axis of x must be a multiple of the product of {blocks:?}, but x is {x}"
            );
            (whole[0], whole[axis]) = (whole[0] / block, whole[axis].saturating_mul(block));
        }
        SpecRef::new(x.dtype(), &whole).byte_size()?;
        let mut margins = Padding::none(&whole, Border::Constant);
        for margin in widths("crops", crops, blocks.len())? {
            let (axis, side, width) = margin?;
            if width > margins.shape()[axis] {
                let fault = format!("remove more than the {} of axis {axis}", whole[axis]);
                return Err(ArrayError::Value(format!("crops {fault} (x is {x})")));
            }
            margins.crop(axis, side, width);
        }
        Ok(BatchBlocks {
            blocks: blocks.into(),
            whole,
            shape: margins.shape(),
            margins,
            to_batch: false,
        })
    }

    /// The shape of the result.
    pub fn shape(&self) -> Shape {
        self.shape.clone()
    }

    /// Moves the blocks of `x`.
    pub fn apply(&self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let count = self.blocks.len();
        let spatial =
            (1..).zip(&*self.blocks).flat_map(|(axis, &block)| [self.whole[axis] / block, block]);
        let others = self.whole[count + 1..].iter().copied();
        let factors: Shape = [self.whole[0]].into_iter().chain(spatial).chain(others).collect();
        let (within, across) = ((2..).step_by(2).take(count), (1..).step_by(2).take(count));
        let order: Shape =
            within.chain([0]).chain(across).chain(2 * count + 1..factors.len()).collect();

        let move_blocks = if self.to_batch { regroup } else { ungroup };
        if (if self.to_batch { x.shape() } else { z.shape() }) == &*self.whole {
            return move_blocks(launch, x, &factors, &order, z);
        }
        let mut whole = launch.scratch(x.dtype(), &self.whole)?;
        let zero = View::from_slice(&[0_u8], [])?;
        if self.to_batch {
            self.margins.apply(launch, x, &zero, &mut whole.view_mut())?;
            move_blocks(launch, &whole.view(), &factors, &order, z)
        } else {
            move_blocks(launch, x, &factors, &order, &mut whole.view_mut())?;
            self.margins.apply(launch, &whole.view(), &zero, z)
        }
    }
}

/// The axis, side and width of each margin in a matrix with a row for each spatial axis.
fn widths(
    name: &'static str,
    margins: SpecRef,
    rows: usize,
) -> Result<impl Iterator<Item = Result<(usize, usize, usize)>>> {
    margins.require_shape(name, &[rows, 2])?;
    let values = margins.values(name)?.scalars().enumerate();
    Ok(values.map(move |(at, value)| Ok((1 + at / 2, at % 2, length(name, at, value, 0)?))))
}
