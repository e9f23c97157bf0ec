use nd4rs_array::{ArrayError, DType, InOut, Shape, SpecRef, TypeSet, View, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, Tasks, formula, mutable_copy, zip_many};

use super::Stream;
use crate::Result;
use crate::elementwise::require_same_shape;

/// The draws that are made at once, one in each bit of a word.
const WORD: usize = u64::BITS as usize;

/// Keeps each value with some probability and divides it by that, and sets the others to 0.
///
/// ```
/// use nd4rs_helpers::random::Dropout;
/// use nd4rs_helpers::{Array, InOut, LaunchContext};
///
/// let mut x = Array::from_vec(vec![1.0_f32; 8], [8])?;
/// Dropout::new(0.5, 7).forward(LaunchContext::global(), InOut::in_place(&mut x.view_mut()))?;
/// assert!(x.as_slice::<f32>()?.iter().all(|&value| value == 0.0 || value == 2.0));
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dropout<'a> {
    keep_probability: f64,
    seed: u64,
    noise_shape: &'a [usize],
}

impl<'a> Dropout<'a> {
    /// A draw for each value. The probability must be above 0, and at most 1.
    pub const fn new(keep_probability: f64, seed: u64) -> Self {
        Dropout { keep_probability, seed, noise_shape: &[] }
    }

    /// The shape of the draws, which broadcasts to that of the values. `[]` stands for theirs.
    #[must_use]
    pub const fn noise_shape(self, noise_shape: &'a [usize]) -> Self {
        Dropout { noise_shape, ..self }
    }

    /// Checks the arguments against `x`.
    pub fn check(self, x: SpecRef) -> Result {
        let Dropout { keep_probability, noise_shape, .. } = self;
        if !(keep_probability > 0.0 && keep_probability <= 1.0) {
            return Err(ArrayError::Value(format!(
                "keep_probability must be above 0 and at most 1, but is {keep_probability}"
            )));
        }
        require_shape!(
            Shape::broadcast(noise_shape, x.shape()).is_ok_and(|common| x.has_shape(&common)),
            "noise_shape must broadcast to the shape of x, but is {} where x is {x}",
            Shape::from(noise_shape)
        );
        Ok(())
    }

    /// Drops values of `x`. NaN stays NaN, even where it is dropped.
    pub fn forward(self, launch: &LaunchContext, x_z: InOut) -> Result {
        let share = self.keep_probability;
        let drop = formula!([share], |x, kept| (kept.eq(0.0) & !x.is_nan()).select(0.0, x / share));
        self.apply(launch, x_z, drop)
    }

    /// Drops the same places of the gradient `g`.
    pub fn backward(self, launch: &LaunchContext, g_dx: InOut) -> Result {
        let share = self.keep_probability;
        self.apply(launch, g_dx, formula!([share], |g, kept| kept.eq(0.0).select(0.0, g / share)))
    }

    fn apply(self, launch: &LaunchContext, x_z: InOut, formula: impl Formula<2>) -> Result {
        let x = x_z.input_spec();
        self.check(x)?;
        require_same_shape(&x_z)?;
        x_z.output_spec().require_type("the output", TypeSet::FLOATS)?;
        if self.keep_probability == 1.0 || x.is_empty() {
            return mutable_copy(launch, x_z).map(drop);
        }
        let shape =
            Shape::from(if self.noise_shape.is_empty() { x.shape() } else { self.noise_shape });
        let len: usize = shape.iter().product();
        let mut kept = launch.scratch(DType::U8, [len.div_ceil(WORD), WORD])?;
        let kept = kept.view_mut().into_slice()?;
        self.draw(launch, kept);
        zip_many(launch, [x_z], [&View::from_slice(&kept[..len], shape)?], formula)
    }

    /// Sets the bytes of the dropped values to 0, and the others to anything else.
    fn draw(self, launch: &LaunchContext, kept: &mut [u8]) {
        let stream = Stream::new(self.seed);
        let bound = (self.keep_probability * (1_u128 << WORD) as f64) as u64;
        Tasks::new(launch, kept.len() / WORD, WORD).for_each(kept, |word, kept| {
            let bits = draws_below(stream, word as u64, bound).to_le_bytes();
            for (eight, bits) in kept.as_chunks_mut().0.iter_mut().zip(bits) {
                let in_each_byte = u64::from(bits) * 0x0101_0101_0101_0101;
                *eight = (in_each_byte & 0x8040_2010_0804_0201).to_le_bytes();
            }
        });
    }
}

/// Whether each of 64 random numbers is below `bound`. They are drawn side by side, a binary digit
/// at a time from the highest, and some seven digits settle them all.
#[inline]
fn draws_below(stream: Stream, word: u64, bound: u64) -> u64 {
    let (mut below, mut tied) = (0, u64::MAX);
    for place in 0..WORD as u64 {
        let digits = stream.bits(word * WORD as u64 + place);
        let of_bound = ((bound << place) as i64 >> (WORD - 1)) as u64;
        below |= tied & of_bound & !digits;
        tied &= !(digits ^ of_bound);
        if tied == 0 {
            break;
        }
    }
    below
}
