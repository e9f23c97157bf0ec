//! Where a sliding window lies along one axis of an image.

use std::ops::Range;

/// Tap `t` of output `o` lies at `o·stride + t·dilation − before`, in the image or in its padding.
///
/// `stride` and `dilation` are at least 1. No field, and no such position, is further from 0 than
/// [`LIMIT`](Self::LIMIT), so the arithmetic on them needs no checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowAxis {
    /// The length of the image.
    pub input: usize,
    /// The number of places that the window takes.
    pub output: usize,
    /// The number of taps.
    pub kernel: usize,
    /// From one place to the next.
    pub stride: usize,
    /// From one tap to the next.
    pub dilation: usize,
    /// The padding before the image. It is negative where the first window starts within it.
    pub before: isize,
    /// Whether the windows of an [adaptive](Self::adaptive) axis differ in length or in distance.
    /// Only pooling takes those: [`seen_by`](Self::seen_by) places them, and none exceeds `kernel`.
    pub is_uneven: bool,
}

impl WindowAxis {
    /// Bounds every length and position.
    pub const LIMIT: usize = isize::MAX as usize / 4;

    /// An axis that the image does not have.
    pub const SINGLE: WindowAxis = WindowAxis {
        input: 1,
        output: 1,
        kernel: 1,
        stride: 1,
        dilation: 1,
        before: 0,
        is_uneven: false,
    };

    /// A window of one tap that visits each of `len` positions.
    pub(crate) fn identity(len: usize) -> WindowAxis {
        WindowAxis { input: len, output: len, ..WindowAxis::SINGLE }
    }

    /// Window `o` reaches from `floor(o·input / output)` to just before `ceil((o + 1)·input / output)`.
    /// Neither length is 0, and their product is within the limit.
    pub fn adaptive(input: usize, output: usize) -> WindowAxis {
        let (axis, stride) = (WindowAxis { input, output, ..WindowAxis::SINGLE }, input / output);
        match input % output {
            rest @ (0 | 1) if stride > 0 => WindowAxis { kernel: stride + rest, stride, ..axis },
            _ => WindowAxis { kernel: input.min(stride + 2), is_uneven: true, ..axis },
        }
    }

    /// Taps that are this many apart lie a whole number of strides apart.
    pub(crate) fn period(&self) -> usize {
        let (mut divisor, mut rest) = (self.dilation, self.stride);
        while rest > 1 {
            (divisor, rest) = (rest, divisor % rest);
        }
        if rest == 1 { self.stride } else { self.stride / divisor }
    }

    /// The outputs that see no padding. There may be none.
    pub(crate) fn interior(&self) -> Range<usize> {
        let start = self.outputs_of(0).start;
        start..self.outputs_of(self.kernel.saturating_sub(1)).end.max(start)
    }

    pub(crate) fn is_valid(&self) -> bool {
        let WindowAxis { input, output, kernel, stride, dilation, before, is_uneven } = *self;
        let reach = |count: usize, step: usize| count.saturating_sub(1).saturating_mul(step);
        let sizes = [input, before.unsigned_abs(), reach(output, stride), reach(kernel, dilation)];
        [kernel, stride, dilation].iter().all(|size| (1..=Self::LIMIT).contains(size))
            && sizes.iter().all(|&size| size <= Self::LIMIT)
            && (!is_uneven
                || dilation == 1 && (1..=Self::LIMIT).contains(&input.saturating_mul(output)))
    }

    /// Where `tap` of `output` lies. Outside `0..input` it is in the padding.
    #[inline]
    pub fn position(&self, output: usize, tap: usize) -> isize {
        (output * self.stride + tap * self.dilation) as isize - self.before
    }

    /// The taps of `output` that lie in the image. There may be none.
    #[inline]
    pub fn taps_of(&self, output: usize) -> Range<usize> {
        self.within_image(self.position(output, 0), self.dilation, self.kernel)
    }

    /// The first position of the image that `output` sees, or else 0, and how many it sees.
    #[inline]
    pub fn seen_by(&self, output: usize) -> (usize, usize) {
        if self.is_uneven {
            let first = output * self.input / self.output;
            return (first, ((output + 1) * self.input).div_ceil(self.output) - first);
        }
        let taps = self.taps_of(output);
        (if taps.is_empty() { 0 } else { self.position(output, taps.start) as usize }, taps.len())
    }

    /// The outputs whose `tap` lies in the image. There may be none.
    #[inline]
    pub fn outputs_of(&self, tap: usize) -> Range<usize> {
        self.within_image(self.position(0, tap), self.stride, self.output)
    }

    /// Which of `count` positions, from `first` on and `step` apart, lie in the image.
    #[inline]
    fn within_image(&self, first: isize, step: usize, count: usize) -> Range<usize> {
        let count_below = |bound: isize| {
            let distance = (bound - first).max(0) as usize;
            if step == 1 { distance } else { distance.div_ceil(step) }.min(count)
        };
        count_below(0)..count_below(self.input as isize)
    }
}
