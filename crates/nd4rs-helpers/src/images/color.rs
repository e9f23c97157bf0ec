//! Colour spaces, as formulas of a pixel's three channels.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, Mask, Vector, formula, formula_type, zip_many};

use crate::domain::Domain;
use crate::reshaped::ReshapedMut;
use crate::views::with_length;
use crate::{Result, bilinear};

/// A linear change of colour space. Each row gives one channel.
pub type Matrix = [[f64; 3]; 3];

const GRAY: [f64; 3] = [0.2989, 0.587, 0.114];
const LUMA: [f64; 3] = [0.299, 0.587, 0.114];

/// To the YIQ of NTSC.
pub const RGB_TO_YIQ: Matrix =
    [LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]];
/// From the YIQ of NTSC.
pub const YIQ_TO_RGB: Matrix =
    [[1.0, 0.95598634, 0.6208248], [1.0, -0.27201283, -0.64720424], [1.0, -1.10674021, 1.70423049]];
/// To the YUV of PAL.
pub const RGB_TO_YUV: Matrix =
    [LUMA, [-0.14714119, -0.2888691, 0.43601035], [0.61497538, -0.51496512, -0.10001026]];
/// From the YUV of PAL.
pub const YUV_TO_RGB: Matrix =
    [[1.0, 0.0, 1.13988303], [1.0, -0.394642334, -0.58062185], [1.0, 2.03206185, 0.0]];

/// The number of the axis that `x` has its three channels along.
pub fn channel_axis(x: SpecRef, axis: i64) -> Result<usize> {
    let index = resolve_axis(axis, x.rank())?;
    require_shape!(x.shape()[index] == 3, "x must have 3 channels along axis {axis}, but is {x}");
    Ok(index)
}

/// The shape of `x`, if that has three channels along `axis`.
pub fn shape(x: SpecRef, axis: i64) -> Result<Shape> {
    channel_axis(x, axis).map(|_| x.shape().into())
}

/// The [`shape`] of `x`, which `g` must have too.
pub fn gradient_shape(x: SpecRef, g: SpecRef, axis: i64) -> Result<Shape> {
    g.require_shape("g", x.shape()).and(shape(x, axis))
}

/// The shape of `x` with one channel for its three.
pub fn gray_shape(x: SpecRef, axis: i64) -> Result<Shape> {
    Ok(with_length(x.shape(), channel_axis(x, axis)?, 1))
}

/// Multiplies each pixel by `matrix`.
pub fn transform(launch: &LaunchContext, x_z: InOut, axis: i64, matrix: &Matrix) -> Result {
    map_pixels(launch, x_z, axis, Product(matrix))
}

/// The gradient of [`transform`], which multiplies by the transpose.
pub fn transform_gradient(
    launch: &LaunchContext,
    g_dx: InOut,
    axis: i64,
    matrix: &Matrix,
) -> Result {
    transform(launch, g_dx, axis, &[0, 1, 2].map(|column| matrix.map(|row| row[column])))
}

/// The brightness of each pixel. An integer is truncated.
pub fn rgb_to_gray(launch: &LaunchContext, x: &View, axis: i64, z: &mut ViewMut) -> Result {
    let [red, green, blue] = channels(x, channel_axis(x.spec(), axis)?)?;
    let dtype = if z.dtype().is_float() { z.dtype() } else { formula_type([z.dtype()]) };
    let mut z = ReshapedMut::contiguous(launch, z, dtype)?;
    let gray = formula!(|r, g, b| r * GRAY[0] + g * GRAY[1] + b * GRAY[2]);
    zip_many(launch, [InOut::new(&red, &mut z.view_mut())], [&green, &blue], gray)?;
    z.finish(launch)
}

/// The gradient of [`rgb_to_gray`].
pub fn rgb_to_gray_gradient(
    launch: &LaunchContext,
    g: &View,
    axis: i64,
    dx: &mut ViewMut,
) -> Result {
    let axis = channel_axis(dx.spec(), axis)?;
    GRAY.into_iter().enumerate().try_for_each(|(channel, weight)| {
        bilinear::scale(
            launch,
            weight,
            InOut::new(g, &mut dx.view_mut().slice(axis, channel..channel + 1)?),
        )
    })
}

/// To hue, saturation and value.
pub fn rgb_to_hsv(launch: &LaunchContext, x_z: InOut, axis: i64) -> Result {
    map_pixels(launch, x_z, axis, formula!(|r, g, b| -> [V; 3] { to_hsv(r, g, b) }))
}

/// From hue, saturation and value.
pub fn hsv_to_rgb(launch: &LaunchContext, x_z: InOut, axis: i64) -> Result {
    map_pixels(launch, x_z, axis, formula!(|h, s, v| -> [V; 3] { to_rgb(h, s, v) }))
}

/// A change of hue or of saturation.
#[derive(Clone, Copy, Debug)]
pub struct Adjustment {
    pub(super) turn: f64,
    pub(super) factor: f64,
    pub(super) saturations: [f64; 2],
}

impl Adjustment {
    /// Adds `delta` to the hue, which goes round from 0 to 1.
    pub fn hue(delta: f64) -> Result<Adjustment> {
        Domain::SIGNED_FRACTION.require("delta", delta)?;
        Ok(Adjustment { turn: delta, factor: 1.0, saturations: [f64::NEG_INFINITY, f64::INFINITY] })
    }

    /// Multiplies the saturation by `factor`, and clamps it to `[0, 1]`.
    pub fn saturation(factor: f64) -> Result<Adjustment> {
        Domain::FINITE.require("factor", factor)?;
        Ok(Adjustment { turn: 0.0, factor, saturations: [0.0, 1.0] })
    }

    /// Changes RGB pixels.
    pub fn apply(self, launch: &LaunchContext, x_z: InOut, axis: i64) -> Result {
        let Adjustment { turn, factor, saturations: [least, most] } = self;
        let adjusted = formula!([turn, factor, least, most], |r, g, b| -> [V; 3] {
            let [hue, saturation, value] = to_hsv(r, g, b);
            to_rgb(hue + turn, (saturation * factor).max(least).min(most), value)
        });
        map_pixels(launch, x_z, axis, adjusted)
    }
}

#[derive(Clone, Copy)]
struct Product<'a>(&'a Matrix);

impl Formula<3, 3> for Product<'_> {
    #[inline(always)]
    fn apply<V: Vector>(self, pixel: [V; 3]) -> [V; 3] {
        [dot(pixel, self.0[0]), dot(pixel, self.0[1]), dot(pixel, self.0[2])]
    }
}

#[inline(always)]
fn dot<V: Vector>([a, b, c]: [V; 3], row: [f64; 3]) -> V {
    c.mul_add(row[2], b.mul_add(row[1], a * row[0]))
}

#[inline(always)]
fn to_hsv<V: Vector>(r: V, g: V, b: V) -> [V; 3] {
    let value = (r.is_nan() | g.is_nan() | b.is_nan()).select(f64::NAN, r.max(g).max(b));
    let chroma = value - r.min(g).min(b);
    let (is_red, is_green) = (value.eq(r), value.eq(g));
    // In sixths of a turn: the hue of the largest channel, and the way from there.
    let primary = is_red.select(g.lt(b).select(6.0, 0.0), is_green.select(2.0, 4.0));
    let way = is_red.select(g - b, is_green.select(b - r, r - g)) / chroma;
    let hue = chroma.eq(0.0).select(0.0, (primary + way) * (1.0 / 6.0));
    [hue, value.eq(0.0).select(0.0, chroma / value), value]
}

#[inline(always)]
fn to_rgb<V: Vector>(hue: V, saturation: V, value: V) -> [V; 3] {
    let (sixths, chroma) = ((hue - hue.floor()) * 6.0, saturation * value);
    // A channel is full within a sixth of its own hue, and at its least from two sixths on.
    let red = V::from(2.0) - (sixths - 3.0).abs();
    let (green, blue) = ((sixths - 2.0).abs() - 1.0, (sixths - 4.0).abs() - 1.0);
    [dimmed(value, chroma, red), dimmed(value, chroma, green), dimmed(value, chroma, blue)]
}

#[inline(always)]
fn dimmed<V: Vector>(value: V, chroma: V, share: V) -> V {
    value - chroma * share.max(0.0).min(1.0)
}

fn map_pixels(
    launch: &LaunchContext,
    x_z: InOut,
    axis: i64,
    formula: impl Formula<3, 3>,
) -> Result {
    with_channels(x_z, axis, &|pairs| zip_many(launch, pairs, [], formula))
}

/// Calls `run` with the input and the output of each channel.
fn with_channels(x_z: InOut, axis: i64, run: &dyn Fn([InOut; 3]) -> Result) -> Result {
    let axis = channel_axis(x_z.input_spec(), axis)?;
    let (x, z) = x_z.into_views();
    let (mut first, rest) = z.split_at(axis, 1)?;
    let (mut second, mut third) = rest.split_at(axis, 1)?;
    match x.map(|x| channels(&x, axis)).transpose()? {
        Some([a, b, c]) => run([
            InOut::new(&a, &mut first),
            InOut::new(&b, &mut second),
            InOut::new(&c, &mut third),
        ]),
        None => run([&mut first, &mut second, &mut third].map(InOut::in_place)),
    }
}

fn channels<'a>(x: &View<'a>, axis: usize) -> Result<[View<'a>; 3]> {
    Ok([x.slice(axis, 0..1)?, x.slice(axis, 1..2)?, x.slice(axis, 2..3)?])
}
