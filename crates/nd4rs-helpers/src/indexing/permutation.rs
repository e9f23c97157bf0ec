use nd4rs_array::{DType, InOut, SpecRef, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill};

use super::numbers::read_indices;
use crate::Result;
use crate::indices::{is_vector, refusal};

const UNSEEN: u64 = u64::MAX;

/// The shape of `x`, which must be a vector, a row or a column.
pub fn permutation_shape(x: SpecRef<'_>) -> Result<&[usize]> {
    require_shape!(is_vector(x), "x must be a vector, but is {x}");
    Ok(x.shape())
}

/// `z[x[i]] = i`, where `x` has each number below its length once.
pub fn invert_permutation(launch: &LaunchContext, x_z: InOut) -> Result {
    let (x, len) = (x_z.input(), x_z.input_spec().len());
    x_z.output_spec().require_shape("z", permutation_shape(x.spec())?)?;
    let mut inverse = launch.scratch(DType::U64, x.shape())?;
    fill(launch, &mut inverse.view_mut(), UNSEEN)?;
    let places = inverse.view_mut().into_slice::<u64>()?;
    read_indices(
        "x",
        &x,
        len,
        format_args!("not an index into {len} values"),
        &mut |first, batch| {
            for (at, &index) in (first..).zip(batch) {
                if std::mem::replace(&mut places[index as usize], at as u64) != UNSEEN {
                    return Err(refusal("x", &x, at, format_args!("a repeat")));
                }
            }
            Ok(())
        },
    )?;
    copy(launch, &inverse.view(), &mut x_z.into_output())
}
