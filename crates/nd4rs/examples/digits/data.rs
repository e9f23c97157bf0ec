//! The images. `README.md` credits their makers.

use nd4rs::ndarray::Array2;

use crate::Result;

pub(crate) const PIXELS: usize = 8 * 8;
pub(crate) const CLASSES: usize = 10;
const DARKEST: f32 = 16.0;

pub(crate) struct Digit {
    /// From 0 to 1.
    pixels: Vec<f32>,
    pub(crate) label: usize,
}

pub(crate) fn digits() -> Result<Vec<Digit>> {
    include_str!("digits.csv").lines().map(parse).collect()
}

fn parse(line: &str) -> Result<Digit> {
    let (pixels, label) = line.rsplit_once(',').ok_or("a line has no label")?;
    let pixels = pixels.split(',').map(|pixel| Ok(pixel.parse::<f32>()? / DARKEST));
    Ok(Digit { pixels: pixels.collect::<Result<_>>()?, label: label.parse()? })
}

/// Digits as matrices, with a row for each.
pub(crate) struct Batch {
    pub(crate) images: Array2<f32>,
    /// 1 in the column of the right class, and 0 in the others.
    pub(crate) targets: Array2<f32>,
}

impl Batch {
    pub(crate) fn of(digits: &[Digit]) -> Batch {
        let pixel = |(row, column): (usize, usize)| digits[row].pixels[column];
        let target = |(row, class): (usize, usize)| f32::from(digits[row].label == class);
        Batch {
            images: Array2::from_shape_fn((digits.len(), PIXELS), pixel),
            targets: Array2::from_shape_fn((digits.len(), CLASSES), target),
        }
    }
}
