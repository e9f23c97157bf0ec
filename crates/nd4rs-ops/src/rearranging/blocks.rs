//! Blocks of neighbouring positions, moved between the spatial axes and another one.
//!
//! Each op's inverse is its gradient.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::rearranging::{BatchBlocks, DepthBlocks, block_lengths, square_blocks};

custom_op! {
    /// Pads `x`, which is `[batch, height, width, channels]`, with zeros, and makes a batch of each
    /// position within its square blocks.
    ///
    /// `paddings` is `[[top, bottom], [left, right]]`, and the result's shape depends on its values.
    space_to_batch {
        inputs: [x: ANY, paddings: INTEGERS], outputs: [z: same_as(x)], i_args: [block_size: usize],
        shape: BatchBlocks::to_batch(x, &square_blocks(x, block_size)?, paddings)?.shape(),
        gradient: batch_to_space(upstream(z), paddings) -> [x],
    }
    |launch| BatchBlocks::to_batch(x.spec(), &[block_size; 2], paddings.spec())?.apply(launch, x, z)
}

custom_op! {
    /// The inverse of `space_to_batch`. The result's shape depends on the values of `crops`.
    batch_to_space {
        inputs: [x: ANY, crops: INTEGERS], outputs: [z: same_as(x)], i_args: [block_size: usize],
        shape: BatchBlocks::to_space(x, &square_blocks(x, block_size)?, crops)?.shape(),
        gradient: space_to_batch(upstream(z), crops) -> [x],
    }
    |launch| BatchBlocks::to_space(x.spec(), &[block_size; 2], crops.spec())?.apply(launch, x, z)
}

custom_op! {
    /// `space_to_batch` with blocks of `block_shape`, over as many axes of `x` after its first.
    ///
    /// The result's shape depends on the values of `block_shape` and `paddings`.
    space_to_batch_nd {
        inputs: [x: ANY, block_shape: INTEGERS, paddings: INTEGERS], outputs: [z: same_as(x)],
        shape: BatchBlocks::to_batch(x, &block_lengths(x, block_shape)?, paddings)?.shape(),
        gradient: batch_to_space_nd(upstream(z), block_shape, paddings) -> [x],
    }
    |launch| {
        let blocks = block_lengths(x.spec(), block_shape.spec())?;
        BatchBlocks::to_batch(x.spec(), &blocks, paddings.spec())?.apply(launch, x, z)
    }
}

custom_op! {
    /// The inverse of `space_to_batch_nd`.
    ///
    /// The result's shape depends on the values of `block_shape` and `crops`.
    batch_to_space_nd {
        inputs: [x: ANY, block_shape: INTEGERS, crops: INTEGERS], outputs: [z: same_as(x)],
        shape: BatchBlocks::to_space(x, &block_lengths(x, block_shape)?, crops)?.shape(),
        gradient: space_to_batch_nd(upstream(z), block_shape, crops) -> [x],
    }
    |launch| {
        let blocks = block_lengths(x.spec(), block_shape.spec())?;
        BatchBlocks::to_space(x.spec(), &blocks, crops.spec())?.apply(launch, x, z)
    }
}

custom_op! {
    /// Makes one pixel of each square block of the images `x`.
    ///
    /// Its channels are those of the block's pixels, row by row. `x` is
    /// `[batch, channels, height, width]`, unless `channels_last`.
    space_to_depth {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [block_size: usize, channels_last: bool = false],
        shape: DepthBlocks::to_depth(x, block_size, channels_last)?.shape(),
        gradient: depth_to_space(upstream(z)) -> [x],
    }
    |launch| DepthBlocks::to_depth(x.spec(), block_size, channels_last)?.apply(launch, x, z)
}

custom_op! {
    /// The inverse of `space_to_depth`.
    depth_to_space {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [block_size: usize, channels_last: bool = false],
        shape: DepthBlocks::to_space(x, block_size, channels_last)?.shape(),
        gradient: space_to_depth(upstream(z)) -> [x],
    }
    |launch| DepthBlocks::to_space(x.spec(), block_size, channels_last)?.apply(launch, x, z)
}
