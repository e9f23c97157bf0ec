//! Scales the distance of each value from its channel's mean.

use nd4rs_array::{InOut, Shape, SpecRef, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Passes, formula};
use smallvec::SmallVec;

use crate::moments::mean;
use crate::{Reduction, Result};

/// The values of a channel that share a mean. The channels come last.
#[derive(Clone, Copy, Debug)]
pub enum Contrast {
    /// Those of all images.
    OfBatch,
    /// Those of one image.
    OfImage,
}

impl Contrast {
    /// Checks `x`.
    pub fn output_shape(x: SpecRef) -> Result<Shape> {
        require_shape!(x.rank() >= 3, "x must be […, height, width, channels], but is {x}");
        Ok(x.shape().into())
    }

    /// `(x − mean)·factor + mean`.
    pub fn adjust(self, launch: &LaunchContext, x_z: InOut, factor: f64) -> Result {
        let last = Contrast::output_shape(x_z.input_spec())?.len() as i64 - 1;
        let first = match self {
            Contrast::OfBatch => 0,
            Contrast::OfImage => last - 2,
        };
        let reduction =
            Reduction::new(x_z.input_spec(), &SmallVec::<[_; 4]>::from_iter(first..last))?;
        let (mut lanes, count) = (reduction.lanes(launch)?, reduction.count() as f64);
        let (x, z) = lanes.in_out(x_z)?;
        lanes.run(|group| {
            let mean = mean(group, x, count);
            group.map(z, [x, mean], formula!([factor], |x, mean| (x - mean).mul_add(factor, mean)));
        });
        Ok(())
    }
}
