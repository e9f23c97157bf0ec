//! The intersection over union of one box with many.

use std::ops::{Add, Div, Mul, Sub};

use nd4rs_array::Element;
use nd4rs_execution::{LaunchContext, Scratch};

use crate::Result;

const LANES: usize = 16;
/// Two low edges, two high edges and the area.
const FIELDS: usize = 5;

pub(super) trait Coordinate:
    Element + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
}

impl Coordinate for f32 {}
impl Coordinate for f64 {}

/// The boxes taken so far, in groups that are laid out by field, so that the test vectorises.
pub(super) struct Kept<'a, T> {
    groups: &'a mut [[[T; LANES]; FIELDS]],
    count: usize,
}

pub(super) fn reserve<T: Coordinate>(launch: &LaunchContext, boxes: usize) -> Result<Scratch> {
    launch.scratch(T::DTYPE, [boxes.div_ceil(LANES), FIELDS, LANES])
}

impl<'a, T: Coordinate> Kept<'a, T> {
    /// `buffer` is from [`reserve`]. Its unused lanes are boxes of no area.
    pub(super) fn new(buffer: &'a mut [T]) -> Self {
        buffer.fill(T::default());
        Kept { groups: buffer.as_chunks_mut().0.as_chunks_mut().0, count: 0 }
    }

    /// Adds the box with these opposite corners, unless its overlap with a kept one `suppresses` it.
    pub(super) fn add_unless(
        &mut self,
        [y0, x0, y1, x1]: [T; 4],
        suppresses: impl Fn(T) -> bool,
    ) -> bool {
        let zero = T::default();
        let (top, left, bottom, right) = (min(y0, y1), min(x0, x1), max(y1, y0), max(x1, x0));
        let area = (y1 - y0) * (x1 - x0);
        let area = max(area, zero - area);
        for [tops, lefts, bottoms, rights, areas] in &self.groups[..self.count.div_ceil(LANES)] {
            let mut is_suppressed = false;
            for lane in 0..LANES {
                let height = max(min(bottom, bottoms[lane]) - max(top, tops[lane]), zero);
                let width = max(min(right, rights[lane]) - max(left, lefts[lane]), zero);
                let shared = height * width;
                // NaN, as from two boxes of no area, counts as no overlap.
                is_suppressed |= suppresses(max(shared / (area + areas[lane] - shared), zero));
            }
            if is_suppressed {
                return false;
            }
        }
        for (field, value) in
            self.groups[self.count / LANES].iter_mut().zip([top, left, bottom, right, area])
        {
            field[self.count % LANES] = value;
        }
        self.count += 1;
        true
    }
}

/// `b` if either is NaN.
#[inline(always)]
fn min<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// `b` if either is NaN.
#[inline(always)]
fn max<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}
