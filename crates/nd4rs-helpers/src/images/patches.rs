//! The pixels under each position of a window, as the channels of one pixel.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::fill;

use crate::Result;
use crate::pooling::Columns;
use crate::views::AnyView;
use crate::window::Window;

const CHANNELS_FIRST: [usize; 4] = [0, 3, 1, 2];

/// The patches of images whose channels come last. They are im2col's columns in another order.
#[derive(Clone, Copy, Debug)]
pub struct Patches {
    columns: Columns,
    channels: usize,
}

impl Patches {
    /// Slides `window` over `x`.
    pub fn of(x: SpecRef, window: Window<2>) -> Result<Patches> {
        let geometry = window.over("x", x)?;
        let [_, down, across] = geometry.axes;
        let columns =
            Columns::of_images(x, window, [down, across].map(|axis| axis.before as usize))?;
        let taps = down.kernel.checked_mul(across.kernel);
        let channels = taps.and_then(|taps| taps.checked_mul(geometry.channels));
        let too_large = || ArrayError::Shape(format!("the patches of {x} are too large"));
        Ok(Patches { columns, channels: channels.ok_or_else(too_large)? })
    }

    /// `[batch, output height, output width, kernel height · kernel width · channels]`.
    pub fn shape(self) -> Shape {
        let columns = self.columns.shape();
        [columns[0], columns[4], columns[5], self.channels].into_iter().collect()
    }

    /// Copies each patch of `x`, with zeros outside it.
    pub fn extract(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        self.columns.unroll(
            launch,
            &x.permute(CHANNELS_FIRST)?,
            0.0,
            &mut self.as_columns(z.view_mut())?,
        )
    }

    /// Sets each pixel of `images` to the sum of its places in the `patches`.
    pub fn sum(self, launch: &LaunchContext, patches: &View, images: &mut ViewMut) -> Result {
        if patches.is_empty() {
            return fill(launch, images, 0);
        }
        self.columns.sum(
            launch,
            &self.as_columns(patches.view())?,
            &mut images.view_mut().permute(CHANNELS_FIRST)?,
        )
    }

    fn as_columns<V: AnyView>(self, patches: V) -> Result<V> {
        const TO_PATCHES: [usize; 6] = [0, 4, 5, 2, 3, 1];
        const TO_COLUMNS: [usize; 6] = [0, 5, 3, 4, 1, 2];
        let shape = self.columns.shape();
        patches.reshaped(&TO_PATCHES.map(|axis| shape[axis]))?.permuted(&TO_COLUMNS)
    }
}
