//! Turns an image file into what ResNet-18 was evaluated on.

use std::path::Path;

use anyhow::{Context, Result};
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult};
use nd4rs::{Array, View, ops};

const SIDE: u32 = 224;
/// The share of the shorter side that is kept.
const CROP: f64 = 0.95;
/// Those of red, green and blue over ImageNet, from 0 to 255.
const MEANS: [f32; 3] = [123.675, 116.28, 103.53];
const DEVIATIONS: [f32; 3] = [58.395, 57.12, 57.375];

/// The middle of a JPEG or PNG image, as a normalised batch of one: `[1, 3, 224, 224]`.
pub fn load(path: &Path) -> Result<Array> {
    let image = decode(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (width, height) = (image.width(), image.height());
    let kept = (f64::from(width.min(height)) * CROP).round() as u32;
    let middle = image.crop_imm((width - kept) / 2, (height - kept) / 2, kept, kept);
    let pixels = middle.resize_exact(SIDE, SIDE, FilterType::CatmullRom).into_rgb8();

    let pixels = View::from_slice(pixels.as_raw(), [1, SIDE as usize, SIDE as usize, 3])?
        .permute([0, 3, 1, 2])?;
    let centred = ops::subtract(pixels, View::from_slice(&MEANS, [3, 1, 1])?).run()?;
    Ok(ops::divide(&centred, View::from_slice(&DEVIATIONS, [3, 1, 1])?).run()?)
}

/// A photograph is turned the way that its camera was held.
fn decode(path: &Path) -> ImageResult<DynamicImage> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}
