//! Optional inputs whose presence a flag announces.

use nd4rs_array::ArrayError;

use super::Result;

/// The framework fills optional inputs from the first on. This deals them out again, to the places
/// that are `flagged`.
pub(super) fn deal<T: Copy, const N: usize>(
    given: [Option<T>; N],
    flagged: [bool; N],
) -> Result<[Option<T>; N]> {
    let mut arrays = given.iter().flatten().copied();
    let dealt = flagged.map(|is_flagged| if is_flagged { arrays.next() } else { None });
    require_count(given.iter().flatten().count(), &flagged).map(|()| dealt)
}

fn require_count(given: usize, flagged: &[bool]) -> Result<()> {
    match flagged.iter().filter(|&&is_flagged| is_flagged).count() {
        announced if announced == given => Ok(()),
        announced => Err(ArrayError::Shape(format!(
            "the number of inputs after wr must be {announced} with these flags, but is {given}"
        ))),
    }
}
