//! Where the outputs of a resized axis lie among its inputs.

/// The position `(output + shift)·span / steps + offset`, at which input `i` has its centre at `i`.
///
/// The division comes last, so that a position that is whole or a half is so exactly.
#[derive(Clone, Copy, Debug)]
pub struct Coordinates {
    shift: f64,
    span: f64,
    steps: f64,
    offset: f64,
    is_single: bool,
    /// The last input, if there is no value outside the inputs.
    bound: Option<f64>,
}

impl Coordinates {
    /// `steps` outputs cover `span` inputs, and the first of each coincide.
    pub fn asymmetric(span: f64, steps: f64) -> Coordinates {
        Coordinates { shift: 0.0, span, steps, offset: 0.0, is_single: false, bound: None }
    }

    /// `steps` outputs cover `span` inputs, and the outer edges of the first of each coincide.
    pub fn half_pixel(span: f64, steps: f64) -> Coordinates {
        Coordinates { shift: 0.5, offset: -0.5, ..Coordinates::asymmetric(span, steps) }
    }

    /// The first and the last output coincide with those of the inputs.
    pub fn align_corners(inputs: usize, outputs: usize) -> Coordinates {
        Coordinates::asymmetric(inputs as f64 - 1.0, (outputs as f64 - 1.0).max(1.0))
    }

    /// The outputs run from `start` to `end`, where 0 is the first input and 1 the last. A single
    /// one lies halfway. Those outside the inputs have no value.
    pub fn crop(inputs: usize, outputs: usize, [start, end]: [f64; 2]) -> Coordinates {
        let last = inputs as f64 - 1.0;
        let first = if outputs > 1 { start } else { (start + end) / 2.0 };
        let even = Coordinates::align_corners(inputs, outputs);
        Coordinates { span: (end - start) * last, offset: first * last, bound: Some(last), ..even }
    }

    /// With every position further by `distance`.
    #[must_use]
    pub fn moved(self, distance: f64) -> Coordinates {
        Coordinates { offset: self.offset + distance, ..self }
    }

    /// With each step rounded to `f32`, as in libnd4j. That decides its ties.
    #[must_use]
    pub fn in_single_precision(self) -> Coordinates {
        Coordinates { is_single: true, ..self }
    }

    /// Whether some outputs may have no position.
    pub(super) fn is_bounded(self) -> bool {
        self.bound.is_some()
    }

    pub(super) fn position(self, output: usize) -> Option<f64> {
        /// Rounding must not push an output on the last input off it.
        const SLACK: f64 = 1e-9;
        let Coordinates { shift, span, steps, offset, is_single, bound } = self;
        let position = match is_single {
            true => f64::from(
                (output as f32 + shift as f32) * (span as f32 / steps as f32) + offset as f32,
            ),
            false => (output as f64 + shift) * span / steps + offset,
        };
        match bound {
            Some(last) => {
                (-SLACK..=last + SLACK).contains(&position).then(|| position.clamp(0.0, last))
            }
            None => Some(position),
        }
    }
}
