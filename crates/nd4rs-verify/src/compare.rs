use nd4rs_array::{Array, DType, Element, View};

use crate::supervisor::{Outcome, require};

/// How alike two results must be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Likeness {
    /// The same bits, except that any NaN is as good as another.
    Identical,
    /// The same up to the order in which sums were taken.
    Close,
}

pub(crate) fn require_alike<'a>(
    likeness: Likeness,
    found: impl IntoIterator<Item: Into<View<'a>>>,
    expected: &[Array],
) -> Outcome {
    let found: Vec<View> = found.into_iter().map(Into::into).collect();
    require!(
        found.len() == expected.len(),
        "it gives {} outputs, not {}",
        found.len(),
        expected.len()
    );
    for (output, (found, expected)) in found.iter().zip(expected).enumerate() {
        let (spec, expected_spec) = (found.spec().to_string(), expected.spec().to_string());
        require!(spec == expected_spec, "output {output} is {spec}, not {expected_spec}");
        if found.to_array()?.view().as_bytes()? == expected.view().as_bytes()? {
            continue;
        }
        let slack = if likeness == Likeness::Close {
            tolerance(found.dtype()) * scale(expected)
        } else {
            0.0
        };
        for (index, (value, right)) in found.scalars().zip(expected.view().scalars()).enumerate() {
            let (a, b) = (f64::from_scalar(value), f64::from_scalar(right));
            let is_same =
                (value == right && a.to_bits() == b.to_bits()) || (a.is_nan() && b.is_nan());
            require!(
                is_same || (slack > 0.0 && (a - b).abs() <= slack),
                "value {index} of output {output} is {value}, not {right}"
            );
        }
    }
    Ok(())
}

/// As a share of the output's scale.
fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-12,
        DType::F32 => 1e-5,
        DType::F16 => 2e-3,
        DType::BF16 => 2e-2,
        _ => 0.0,
    }
}

fn scale(array: &Array) -> f64 {
    let magnitudes = array.view().scalars().map(|value| f64::from_scalar(value).abs());
    magnitudes.filter(|magnitude| magnitude.is_finite()).fold(f64::MIN_POSITIVE, f64::max)
}
