//! Winograd's F(2×2, 3×3): a tile of four results from 16 multiplications for each channel, not 36.
//!
//! Patches of 4×4 values and the kernels are each transformed to 16 points, a block at a time. Each
//! point is a GEMM, and the 16 sums of a tile are transformed back. The gradient for the weights takes
//! the transposes of the same steps.
//!
//! The transforms subtract, and so make NaN of an infinity. Both passes then fail, for another
//! algorithm to take over.

mod forward;
mod transforms;
mod weight_gradient;

pub(super) use forward::Forward;
use nd4rs_array::DType;
pub(super) use weight_gradient::WeightGradient;

use super::problem::{Connections, Problem};
use crate::WindowAxis;
use crate::simd::Float;

const POINTS: usize = 16;
const LANES: usize = <f32 as Float>::LANES;
/// The channels that are transformed at once.
const CHANNELS: usize = 64;
/// With fewer channels or filters, the transforms cost more than they save.
const MIN_SIDE: usize = 16;
/// The same for the two together.
const MIN_SIDES: usize = 56;

/// The tiles of one image, if the problem suits and has at least `min_tiles` in all.
fn tile_grid(problem: &Problem, min_tiles: usize) -> Option<[usize; 3]> {
    let Problem { axes: [deep, down, across], w, z, acc_type, connections, .. } = problem;
    let suits = |axis: &WindowAxis| [axis.kernel, axis.stride, axis.dilation] == [3, 1, 1];
    let grid = [1, down.output.div_ceil(2), across.output.div_ceil(2)];
    ((*acc_type == DType::F32 && *connections == Connections::Full)
        && (*deep == WindowAxis::SINGLE && suits(down) && suits(across))
        && (!z.is_empty() && z.lengths[0] * grid[1] * grid[2] >= min_tiles)
        && (z.channels().min(w.channels()) >= MIN_SIDE && z.channels() + w.channels() >= MIN_SIDES))
        .then_some(grid)
}
