//! The gradients of the changes to and from hue, saturation and value, a pixel at a time.

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, copy};

use super::color::{Adjustment, channel_axis};
use crate::Result;
use crate::reshaped::Reshaped;
use crate::views::with_last;

type Pixel = [f64; 3];

/// That of [`rgb_to_hsv`](super::color::rgb_to_hsv).
pub fn rgb_to_hsv(launch: &LaunchContext, x: &View, g_dx: InOut, axis: i64) -> Result {
    for_each_pixel(launch, x, g_dx, axis, &|rgb, g| Hexcone::of(rgb).gradient(g))
}

/// That of [`hsv_to_rgb`](super::color::hsv_to_rgb).
pub fn hsv_to_rgb(launch: &LaunchContext, x: &View, g_dx: InOut, axis: i64) -> Result {
    for_each_pixel(launch, x, g_dx, axis, &to_rgb_gradient)
}

impl Adjustment {
    /// The gradient of [`apply`](Self::apply).
    pub fn gradient(self, launch: &LaunchContext, x: &View, g_dx: InOut, axis: i64) -> Result {
        let Adjustment { turn, factor, saturations: [least, most] } = self;
        for_each_pixel(launch, x, g_dx, axis, &|rgb, g| {
            let hexcone = Hexcone::of(rgb);
            let [hue, saturation, value] = hexcone.hsv();
            let (scaled, clamped) = (saturation * factor, (saturation * factor).clamp(least, most));
            let [dhue, dsaturation, dvalue] = to_rgb_gradient([hue + turn, clamped, value], g);
            hexcone.gradient([
                dhue,
                if scaled == clamped { dsaturation * factor } else { 0.0 },
                dvalue,
            ])
        })
    }
}

/// An RGB pixel, by its extreme channels.
#[derive(Clone, Copy)]
struct Hexcone {
    largest: usize,
    smallest: usize,
    value: f64,
    chroma: f64,
    /// The sixths of a turn from the hue of the largest channel.
    way: f64,
}

impl Hexcone {
    fn of(rgb: Pixel) -> Hexcone {
        let first = |beats: fn(&f64, &f64) -> bool| {
            (1..3).fold(
                0,
                |best, channel| if beats(&rgb[channel], &rgb[best]) { channel } else { best },
            )
        };
        let (largest, smallest) = (first(f64::gt), first(f64::lt));
        let (value, chroma) = (rgb[largest], rgb[largest] - rgb[smallest]);
        let way = over(rgb[(largest + 1) % 3] - rgb[(largest + 2) % 3], chroma);
        Hexcone { largest, smallest, value, chroma, way }
    }

    /// The hue may lie a whole turn off.
    fn hsv(self) -> Pixel {
        [(2.0 * self.largest as f64 + self.way) / 6.0, over(self.chroma, self.value), self.value]
    }

    /// A grey's hue and black's saturation are fixed at 0, and pass nothing on.
    fn gradient(self, [g_hue, g_saturation, g_value]: Pixel) -> Pixel {
        let Hexcone { largest, smallest, value, chroma, way } = self;
        let (of_way, of_ratio) = (over(g_hue / 6.0, chroma), over(g_saturation, value));
        let (dchroma, mut dx) = (of_ratio - of_way * way, [0.0; 3]);
        dx[largest] = g_value - of_ratio * over(chroma, value) + dchroma;
        dx[(largest + 1) % 3] = of_way;
        dx[(largest + 2) % 3] = -of_way;
        dx[smallest] -= dchroma;
        dx
    }
}

/// Each channel is `value·(1 − saturation·share)`, where the share is piecewise linear in the hue.
fn to_rgb_gradient([hue, saturation, value]: Pixel, g: Pixel) -> Pixel {
    let (mut dhue, mut dchroma) = (0.0, 0.0);
    for (channel, g) in g.into_iter().enumerate() {
        let turns = hue - channel as f64 / 3.0;
        let sixths = (turns - turns.round()) * 6.0;
        let share = sixths.abs() - 1.0;
        dchroma -= g * share.clamp(0.0, 1.0);
        if share > 0.0 && share < 1.0 {
            dhue -= g * saturation * value * 6_f64.copysign(sixths);
        }
    }
    [dhue, dchroma * value, g.iter().sum::<f64>() + dchroma * saturation]
}

fn over(dividend: f64, divisor: f64) -> f64 {
    if divisor == 0.0 { 0.0 } else { dividend / divisor }
}

/// Sets each pixel of `dx` to `gradient(x, g)`.
fn for_each_pixel(
    launch: &LaunchContext,
    x: &View,
    g_dx: InOut,
    axis: i64,
    gradient: &(dyn Fn(Pixel, Pixel) -> Pixel + Sync),
) -> Result {
    /// The time that a pixel takes, in values of an element-wise op.
    const COST: usize = 64;
    if x.is_empty() {
        return Ok(());
    }
    let order = with_last(channel_axis(x.spec(), axis)?, x.rank());
    let x = Reshaped::contiguous(launch, &x.permute(&order)?, DType::F64)?;
    let (pixels, mut results) =
        (x.view().as_slice()?.as_chunks().0, launch.scratch(DType::F64, x.view().shape())?);
    copy(launch, &g_dx.input().permute(&order)?, &mut results.view_mut())?;
    Tasks::new(launch, pixels.len(), COST).for_each(
        results.view_mut().into_slice()?.as_chunks_mut().0,
        |at, g: &mut [Pixel]| {
            g[0] = gradient(pixels[at], g[0]);
        },
    );
    copy(launch, &results.view(), &mut g_dx.into_output().permute(&order)?)
}
