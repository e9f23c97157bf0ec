//! The transform along one axis.

use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use rustfft::FftDirection::{Forward, Inverse};

use super::transform::{Frame, Framing, Spectrum, Transform, require_len};
use crate::Result;
use crate::views::with_length;

/// The arguments of the op `dft`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the op explains them")]
pub struct Dft {
    pub axis: i64,
    pub length: Option<usize>,
    pub inverse: bool,
    pub onesided: bool,
}

impl Dft {
    /// Checks `x`, and gives the shape of the result.
    pub fn output_shape(self, x: SpecRef) -> Result<Shape> {
        let Frame { len, parts } = self.transform(x)?.output;
        Ok(with_length(&with_length(x.shape(), self.axis(x)?, len), x.rank() - 1, parts))
    }

    /// Writes the transform of `x` to `z`.
    pub fn forward(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        z.spec().require_shape("z", &self.output_shape(x.spec())?)?;
        self.apply(launch, self.transform(x.spec())?, x, z)
    }

    /// Writes the gradient for `x` to `dx`.
    pub fn backward(self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        g.spec().require_shape("g", &self.output_shape(dx.spec())?)?;
        self.apply(launch, self.transform(dx.spec())?.adjoint(), g, dx)
    }

    fn apply(
        self,
        launch: &LaunchContext,
        transform: Transform,
        x: &View,
        z: &mut ViewMut,
    ) -> Result {
        let (axis, last) = (self.axis(x.spec())?, x.rank() - 1);
        let order: Shape = (0..last).filter(|&other| other != axis).chain([axis, last]).collect();
        transform.apply(
            launch,
            &x.permute(&order)?,
            Framing::WHOLE,
            &mut z.view_mut().permute(&order)?,
        )
    }

    fn axis(self, x: SpecRef) -> Result<usize> {
        let axis = resolve_axis(self.axis, x.rank())?;
        require_shape!(
            axis + 1 < x.rank(),
            "axis must not be the last, which has the parts of a number, but is {} (x is {x})",
            self.axis
        );
        Ok(axis)
    }

    fn transform(self, x: SpecRef) -> Result<Transform> {
        let input = Frame::of("x", x, || self.axis(x))?;
        let spectrum = match (self.onesided, self.inverse) {
            (false, _) => Spectrum::Whole,
            (true, false) => Spectrum::Cut,
            (true, true) => Spectrum::Mirrored,
        };
        let is_to_real = spectrum == Spectrum::Mirrored;
        let natural =
            if is_to_real { input.len.saturating_sub(1).saturating_mul(2) } else { input.len };
        let len = require_len("the length", self.length.unwrap_or(natural))?;
        let output = match is_to_real {
            true => Frame { len, parts: 1 },
            false => Frame { len: spectrum.bins(len), parts: 2 },
        };
        let (direction, scale) =
            if self.inverse { (Inverse, 1.0 / len as f64) } else { (Forward, 1.0) };
        Ok(Transform { len, direction, spectrum, scale, input, output })
    }
}
