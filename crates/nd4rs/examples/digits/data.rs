//! The images. `README.md` credits their makers.

use nd4rs::Array;

use crate::Result;

pub(crate) const PIXELS: usize = 8 * 8;
pub(crate) const CLASSES: usize = 10;
const DARKEST: f32 = 16.0;

pub(crate) struct Digit {
    /// From 0 to 1.
    pixels: Vec<f32>,
    label: u8,
}

pub(crate) fn digits() -> Result<Vec<Digit>> {
    include_str!("digits.csv").lines().map(parse).collect()
}

fn parse(line: &str) -> Result<Digit> {
    let (pixels, label) = line.rsplit_once(',').ok_or("a line has no label")?;
    let pixels = pixels.split(',').map(|pixel| Ok(pixel.parse::<f32>()? / DARKEST));
    Ok(Digit { pixels: pixels.collect::<Result<_>>()?, label: label.parse()? })
}

/// Digits as arrays, with a row and a label for each.
pub(crate) struct Batch {
    pub(crate) images: Array,
    pub(crate) labels: Array,
}

impl Batch {
    pub(crate) fn of(digits: &[Digit]) -> Result<Batch> {
        let pixels = digits.iter().flat_map(|digit| &digit.pixels).copied().collect();
        let labels = digits.iter().map(|digit| digit.label).collect();
        Ok(Batch {
            images: Array::from_vec(pixels, [digits.len(), PIXELS])?,
            labels: Array::from_vec(labels, [digits.len()])?,
        })
    }
}
