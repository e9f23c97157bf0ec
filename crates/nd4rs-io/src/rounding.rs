//! Whole numbers in text that a float type does not hold.

use nd4rs_array::{Array, DType, Scalar, bf16, f16};

/// Describes the first whole number that changed on its way into `array`. `written` gives the
/// values of the text, and is called only if one is large enough to have changed.
pub(crate) fn first_changed(
    array: &Array,
    written: impl FnOnce() -> Option<Vec<Scalar>>,
) -> Option<String> {
    let dtype = array.dtype();
    let digits = match dtype {
        DType::F16 => f16::MANTISSA_DIGITS,
        DType::BF16 => bf16::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F64 => f64::MANTISSA_DIGITS,
        _ => return None,
    };
    let view = array.view();
    let stored = || view.scalars().filter_map(Scalar::fit::<f64>);
    stored().find(|value| value.abs() >= (1_u64 << digits) as f64)?;
    let (index, (written, stored)) = (written()?.into_iter().zip(stored()).enumerate())
        .find(|&(_, (written, stored))| is_changed(written, stored, dtype))?;
    Some(format!("{written} (value {index}) becomes {stored:.0} in {dtype}"))
}

fn is_changed(written: Scalar, stored: f64, dtype: DType) -> bool {
    match written {
        Scalar::Int(value) => i128::from(value) != stored as i128,
        Scalar::UInt(value) => i128::from(value) != stored as i128,
        Scalar::Float(value) if value.fract() == 0.0 && value != stored => {
            // Such as 1e30, and all that `save` writes: the shortest digits of an f32 mean that f32.
            dtype != DType::F32 || (stored as f32).to_string().parse() != Ok(value)
        }
        _ => false,
    }
}
