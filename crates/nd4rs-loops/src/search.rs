//! Finds where the extreme of each lane is.

use nd4rs_array::{DType, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

use crate::kernel::{Inputs, Kernel};
use crate::lanes::Terms;
use crate::{Group, Lanes, Operand, Result, fill, reduce};

/// What [`search`] looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extreme {
    /// The largest value.
    Largest,
    /// The smallest value.
    Smallest,
    /// The value farthest from 0.
    LargestMagnitude,
    /// The value nearest to 0.
    SmallestMagnitude,
}

/// Writes to `z` where each extreme of `x` first is, along the axes in which `z` broadcasts to `x`.
///
/// Positions count through those axes, in row-major order. A NaN counts as any extreme.
pub fn search(launch: &LaunchContext, extreme: Extreme, x: &View, z: &mut ViewMut) -> Result {
    let lanes = Lanes::new(launch, x.shape(), z.shape())?.in_order();
    require_shape!(lanes.lane_len() > 0, "an empty axis has no extreme, and x is {}", x.spec());
    reduce::run(lanes, &[x], z, &|group, inputs| extreme.find(group, x.dtype(), inputs[0]))
}

/// Sets `z`, which is shaped like `x`, to 0 but for one of `values` wherever [`search`] would point.
pub fn put_at_extremes(
    launch: &LaunchContext,
    extreme: Extreme,
    x: &View,
    values: &View,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_shape("the output", x.shape())?;
    let (dtype, mut lanes) = (x.dtype(), Lanes::new(launch, x.shape(), values.shape())?.in_order());
    fill(launch, z, 0)?;
    let (x, values, z) = (lanes.input(x)?, lanes.input(values)?, lanes.output(z)?);
    lanes.run(|group| {
        let positions = extreme.find(group, dtype, x);
        group.put(z, positions, values);
    });
    Ok(())
}

impl Extreme {
    fn find(self, group: &mut Group, dtype: DType, x: Operand) -> Operand {
        let largest = matches!(self, Extreme::Largest | Extreme::LargestMagnitude);
        let mut search =
            |kernel: Option<&Kernel>| group.search(largest, Terms { kernel, inputs: &[x] });
        macro_rules! by_magnitude {
            ($function:expr) => {
                search(Some(&Kernel::unary(&Inputs::of($function))))
            };
        }
        match dtype {
            _ if matches!(self, Extreme::Largest | Extreme::Smallest) => search(None),
            DType::I8 => by_magnitude!(i8::unsigned_abs),
            DType::I16 => by_magnitude!(i16::unsigned_abs),
            DType::I32 => by_magnitude!(i32::unsigned_abs),
            DType::I64 => by_magnitude!(i64::unsigned_abs),
            DType::F64 => by_magnitude!(f64::abs),
            dtype if dtype.is_float() => by_magnitude!(f32::abs),
            _ => search(None),
        }
    }
}
