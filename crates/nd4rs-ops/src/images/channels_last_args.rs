//! What libnd4j's resize ops share.

use nd4rs_array::{ArrayError, DType, SpecRef, require_shape};
use nd4rs_declarable::choice;
use nd4rs_helpers::images::{AxisResize, Coordinates, Edge, Filter, Kernel, Resize, Rounding};

choice! {
    /// How libnd4j's ops make a resized pixel of those around it.
    pub enum ResizeMethod {
        /// By linear interpolation along each axis.
        Bilinear = 0,
        /// It is one of them.
        Nearest = 1,
        /// By cubic convolution.
        Bicubic = 2,
        /// It is the mean of the area that it covers.
        Area = 3,
        /// By a Gaussian kernel with the deviation 0.5, which blurs.
        Gaussian = 4,
        /// By a Lanczos kernel of radius 3.
        Lanczos3 = 5,
        /// By a Lanczos kernel of radius 5.
        Lanczos5 = 6,
        /// By the cubic kernel of Mitchell and Netravali, which rings less.
        MitchellCubic = 7,
    }
}

/// The arguments that any of the ops has.
#[derive(Clone, Copy)]
pub(super) struct ImageArgs {
    pub(super) method: ResizeMethod,
    pub(super) size: [usize; 2],
    pub(super) align_corners: bool,
    pub(super) half_pixel_centers: bool,
    pub(super) preserve_aspect_ratio: bool,
    pub(super) antialias: bool,
}

impl ResizeMethod {
    pub(super) fn to(self, size: [usize; 2]) -> ImageArgs {
        ImageArgs {
            method: self,
            size,
            align_corners: false,
            half_pixel_centers: false,
            preserve_aspect_ratio: false,
            antialias: false,
        }
    }

    /// The type that `image_resize` gives.
    pub(super) fn output_type(self, x: SpecRef) -> DType {
        if self == ResizeMethod::Nearest { x.dtype() } else { DType::F32 }
    }
}

impl ImageArgs {
    pub(super) fn aligned(self, align_corners: bool, half_pixel_centers: bool) -> ImageArgs {
        ImageArgs { align_corners, half_pixel_centers, ..self }
    }

    /// Those of `image_resize`.
    pub(super) fn filtered(self, preserve_aspect_ratio: bool, antialias: bool) -> ImageArgs {
        ImageArgs { half_pixel_centers: true, preserve_aspect_ratio, antialias, ..self }
    }

    /// Checks the arguments against `x`.
    pub(super) fn over(self, x: SpecRef) -> Result<Resize, ArrayError> {
        require_shape!(
            matches!(x.rank(), 3 | 4),
            "x must be [batch, height, width, channels] or one such image, but is {x}"
        );
        if self.align_corners && self.half_pixel_centers {
            let reason = "align_corners and half_pixel_centers cannot both be set";
            return Err(ArrayError::Value(reason.into()));
        }
        let (first, [height, mut width]) = (x.rank() - 3, self.size);
        let [rows, columns] = [first, first + 1].map(|axis| x.shape()[axis]);
        if self.preserve_aspect_ratio {
            let exact = (height as u128 * columns.max(1) as u128).div_ceil(rows.max(1) as u128);
            width = exact.try_into().unwrap_or(usize::MAX);
        }
        let axes = [self.along(first, rows, height), self.along(first + 1, columns, width)]
            .into_iter()
            .collect();
        Ok(Resize { axes, outside: 0.0 })
    }

    fn along(self, axis: usize, inputs: usize, len: usize) -> AxisResize {
        let shared = f64::from(self.align_corners && len > 1);
        let (span, steps) = (inputs as f64 - shared, len as f64 - shared);
        let centred = Coordinates::half_pixel(span, steps);
        let (coordinates, edge) = match self.half_pixel_centers {
            true => (centred, Edge::Exclude),
            false => (Coordinates::asymmetric(span, steps), Edge::Clamp),
        };
        let stretch = if self.antialias { (span / steps).max(1.0) } else { 1.0 };
        let weighted = |kernel| Filter::Weighted { kernel, stretch, edge };
        let (coordinates, filter) = match self.method {
            ResizeMethod::Nearest => {
                let rounding = if self.align_corners { Rounding::HalfUp } else { Rounding::Down };
                let distance = if self.half_pixel_centers { 0.5 } else { 0.0 };
                (coordinates.moved(distance).in_single_precision(), Filter::Nearest(rounding))
            }
            ResizeMethod::Area => {
                // A single input with its corners aligned has no width, but must have a weight.
                let kernel = Kernel::Area((span / steps).max(1e-9));
                (centred, Filter::Weighted { kernel, stretch: 1.0, edge: Edge::Clamp })
            }
            ResizeMethod::Bicubic if !self.antialias => {
                let coefficient = if self.half_pixel_centers { -0.5 } else { -0.75 };
                (coordinates.in_single_precision(), weighted(Kernel::TabledCubic(coefficient)))
            }
            ResizeMethod::Bicubic => (coordinates, weighted(Kernel::Cubic(-0.5))),
            ResizeMethod::Bilinear => (coordinates, weighted(Kernel::Triangle)),
            ResizeMethod::Gaussian => (coordinates, weighted(Kernel::Gaussian)),
            ResizeMethod::Lanczos3 => (coordinates, weighted(Kernel::Lanczos(3.0))),
            ResizeMethod::Lanczos5 => (coordinates, weighted(Kernel::Lanczos(5.0))),
            ResizeMethod::MitchellCubic => (coordinates, weighted(Kernel::Mitchell)),
        };
        AxisResize { axis, len, coordinates, filter }
    }
}

/// The height and the width in the list `size`, or else in `size_input`, and the one number that
/// libnd4j allows after them in the list.
pub(super) fn size_and_rest(
    size: &[usize],
    size_input: Option<SpecRef>,
) -> Result<([usize; 2], Option<usize>), ArrayError> {
    match (size, size_input) {
        (&[height, width] | &[height, width, _], None) => {
            Ok(([height, width], size.get(2).copied()))
        }
        ([] | [_], Some(input)) => {
            require_shape!(input.len() == 2, "size_input must have 2 values, but is {input}");
            let mut lengths = input.values("size_input")?.scalars().map(|value| {
                let negative = || ArrayError::Value(format!("size_input has the length {value}"));
                value.fit::<u64>().and_then(|len| len.try_into().ok()).ok_or_else(negative)
            });
            let mut next = || lengths.next().unwrap_or(Ok(0));
            Ok(([next()?, next()?], size.first().copied()))
        }
        _ => Err(ArrayError::Value(format!(
            "a height and a width must be given, as size or as size_input, but size is {size:?}"
        ))),
    }
}

/// The arguments of `resize_images`, whose method can also follow the size.
pub(super) fn of_resize_images(
    (size, number): ([usize; 2], Option<usize>),
    method: Option<ResizeMethod>,
) -> Result<ImageArgs, ArrayError> {
    use ResizeMethod::*;
    let invalid = |reason: &str| Err(ArrayError::Value(format!("method must {reason}")));
    let number = match (number, method) {
        (Some(_), Some(_)) => return invalid("be given in only one way"),
        _ => number.or(method.map(|method| method as usize)).unwrap_or(0),
    };
    match [Bilinear, Nearest, Bicubic, Area].get(number) {
        Some(method) => Ok(method.to(size)),
        None => invalid(&format!(
            "be bilinear (0), nearest (1), bicubic (2) or area (3), but is {number}"
        )),
    }
}
