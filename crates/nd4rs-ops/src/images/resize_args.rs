//! The arguments of `resize` and its gradient.

use nd4rs_array::{ArrayError, SpecRef, require_shape, resolve_axis};
use nd4rs_declarable::choice;
use nd4rs_declarable::expansion::List;
use nd4rs_helpers::domain::Domain;
use nd4rs_helpers::images::{AxisResize, Coordinates, Edge, Filter, Kernel, Resize, Rounding};

choice! {
    /// How a value is found between the points of an axis.
    pub enum InterpolationMode {
        /// It is that of one point.
        Nearest = 0,
        /// It lies on the line through two.
        Linear = 1,
        /// By cubic convolution of four.
        Cubic = 2,
    }
}

choice! {
    /// Where output `i` of a resized axis lies among the inputs, for a `scale` of outputs to inputs.
    pub enum CoordinateMode {
        /// At `(i + 0.5) / scale − 0.5`.
        HalfPixel = 0,
        /// As `HalfPixel`, but centred where the scale gives no whole length.
        HalfPixelSymmetric = 1,
        /// As `HalfPixel`, but a single output lies at 0.
        PytorchHalfPixel = 2,
        /// So that the first and the last output lie on the first and the last input.
        AlignCorners = 3,
        /// At `i / scale`.
        Asymmetric = 4,
        /// So that the first and the last output lie on the ends of `roi`.
        TfCropAndResize = 5,
        /// At `(i + 0.5) / scale`. Only ONNX's opset 11 has it.
        TfHalfPixelForNn = 6,
    }
}

choice! {
    /// The input that stands for a position between two.
    pub enum NearestMode {
        /// The nearer one, and the earlier at a tie.
        RoundPreferFloor = 0,
        /// The nearer one, and the later at a tie.
        RoundPreferCeil = 1,
        /// The earlier one.
        Floor = 2,
        /// The later one.
        Ceil = 3,
    }
}

choice! {
    /// What the sizes to resize to mean.
    pub enum AspectRatioPolicy {
        /// They are the new lengths.
        Stretch = 0,
        /// The axes share the largest scale at which none is longer than its size.
        NotLarger = 1,
        /// The axes share the smallest scale at which none is shorter than its size.
        NotSmaller = 2,
    }
}

pub(super) struct ResizeArgs<'a> {
    pub(super) sizes: &'a [usize],
    pub(super) scales: &'a [f64],
    /// It has no say in the shape, so a shape function can do without its values.
    pub(super) roi: Option<&'a [f64]>,
    pub(super) axes: &'a [i64],
    pub(super) mode: InterpolationMode,
    pub(super) coordinate_mode: CoordinateMode,
    pub(super) nearest_mode: NearestMode,
    pub(super) aspect_ratio_policy: AspectRatioPolicy,
    pub(super) cubic_coeff_a: f64,
    pub(super) extrapolation_value: f64,
    pub(super) antialias: bool,
    pub(super) exclude_outside: bool,
}

/// `steps` outputs for `span` inputs. A quotient would not be exact.
#[derive(Clone, Copy)]
struct Scale {
    steps: f64,
    span: f64,
}

impl ResizeArgs<'_> {
    /// Checks the arguments against `x`.
    pub(super) fn over(&self, x: SpecRef) -> Result<Resize, ArrayError> {
        Domain::FINITE.require("cubic_coeff_a", self.cubic_coeff_a)?;
        let listed = self.listed_axes(x)?;
        let shared = self.shared_scale(x, &listed);
        let mut resize = Resize { axes: Default::default(), outside: self.extrapolation_value };
        for axis in 0..x.rank() {
            let Some(place) = listed.iter().position(|&own| own == axis) else { continue };
            let inputs = x.shape()[axis];
            let (len, scale) = self.length(place, inputs, shared)?;
            let ends = match self.roi {
                Some(roi) if self.is_cropped() => [roi[place], roi[listed.len() + place]],
                _ => [0.0, 1.0],
            };
            if len != inputs || (len > 0 && (scale.steps != scale.span || ends != [0.0, 1.0])) {
                let coordinates = self.coordinates(inputs, len, scale, ends);
                resize.axes.push(AxisResize { axis, len, coordinates, filter: self.filter(scale) });
            }
        }
        Ok(resize)
    }

    fn is_cropped(&self) -> bool {
        self.coordinate_mode == CoordinateMode::TfCropAndResize
    }

    /// The axes that the other lists are for, in their order.
    fn listed_axes(&self, x: SpecRef) -> Result<List<usize>, ArrayError> {
        let mut listed = List::from_iter((0..x.rank()).filter(|_| self.axes.is_empty()));
        for &axis in self.axes {
            let index = resolve_axis(axis, x.rank())?;
            if listed.contains(&index) {
                return Err(ArrayError::Value(format!("axes has axis {index} twice")));
            }
            listed.push(index);
        }
        let (name, given) = match (self.sizes.len(), self.scales.len()) {
            (0, 0) if listed.is_empty() => return Ok(listed),
            (given @ 1.., 0) => ("sizes", given),
            (0, given @ 1..) => ("scales", given),
            _ => {
                return Err(ArrayError::Value(
                    "exactly one of sizes and scales must be given".into(),
                ));
            }
        };
        let count = listed.len();
        require_shape!(
            given == count,
            "{name} must have a value for each of {count} axes, but has {given}"
        );
        if let Some(roi) = self.roi.filter(|_| self.is_cropped()) {
            require_shape!(
                roi.len() == 2 * count,
                "roi must have a start and an end for each of {count} axes, but has {} values",
                roi.len()
            );
        }
        Ok(listed)
    }

    /// The one scale of all axes, if they keep their aspect ratio.
    fn shared_scale(&self, x: SpecRef, listed: &[usize]) -> Option<Scale> {
        let scale = |(&size, &axis): (&usize, &usize)| Scale {
            steps: size as f64,
            span: x.shape()[axis] as f64,
        };
        let scales = self.sizes.iter().zip(listed).map(scale).filter(|scale| scale.span > 0.0);
        let order = |a: &Scale, b: &Scale| (a.steps * b.span).total_cmp(&(b.steps * a.span));
        match self.aspect_ratio_policy {
            AspectRatioPolicy::Stretch => None,
            AspectRatioPolicy::NotLarger => scales.min_by(order),
            AspectRatioPolicy::NotSmaller => scales.max_by(order),
        }
    }

    /// The new length and the scale of the axis at a `place` in the lists.
    fn length(
        &self,
        place: usize,
        inputs: usize,
        shared: Option<Scale>,
    ) -> Result<(usize, Scale), ArrayError> {
        let span = inputs as f64;
        Ok(match (self.sizes.get(place), shared) {
            (Some(1..), Some(scale)) => ((span * scale.steps / scale.span).round() as usize, scale),
            (Some(&size), _) => (size, Scale { steps: size as f64, span }),
            (None, _) => {
                let steps = self.scales[place];
                Domain::POSITIVE.require("each of scales", steps)?;
                // Scales are f32 in ONNX, and a little less than 0.7 must still take 10 to 7.
                let (exact, whole) = (span * steps, (span * steps).round());
                let len = if exact as f32 == whole as f32 { whole } else { exact };
                (len as usize, Scale { steps, span: 1.0 })
            }
        })
    }

    fn coordinates(&self, inputs: usize, len: usize, scale: Scale, ends: [f64; 2]) -> Coordinates {
        let Scale { steps, span } = scale;
        let half_pixel = Coordinates::half_pixel(span, steps);
        match self.coordinate_mode {
            CoordinateMode::PytorchHalfPixel if len == 1 => Coordinates::asymmetric(span, steps),
            CoordinateMode::HalfPixel | CoordinateMode::PytorchHalfPixel => half_pixel,
            CoordinateMode::HalfPixelSymmetric => {
                half_pixel.moved((inputs as f64 - len as f64 * span / steps) / 2.0)
            }
            CoordinateMode::AlignCorners => Coordinates::align_corners(inputs, len),
            CoordinateMode::Asymmetric => Coordinates::asymmetric(span, steps),
            CoordinateMode::TfCropAndResize => Coordinates::crop(inputs, len, ends),
            CoordinateMode::TfHalfPixelForNn => half_pixel.moved(0.5),
        }
    }

    fn filter(&self, scale: Scale) -> Filter {
        let stretch = if self.antialias { (scale.span / scale.steps).max(1.0) } else { 1.0 };
        let edge = if self.exclude_outside { Edge::Exclude } else { Edge::Clamp };
        let weighted = |kernel| Filter::Weighted { kernel, stretch, edge };
        match self.mode {
            InterpolationMode::Nearest => Filter::Nearest(match self.nearest_mode {
                NearestMode::RoundPreferFloor => Rounding::HalfDown,
                NearestMode::RoundPreferCeil => Rounding::HalfUp,
                NearestMode::Floor => Rounding::Down,
                NearestMode::Ceil => Rounding::Up,
            }),
            InterpolationMode::Linear => weighted(Kernel::Triangle),
            InterpolationMode::Cubic => weighted(Kernel::Cubic(self.cubic_coeff_a)),
        }
    }
}
