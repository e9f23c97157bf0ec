//! The weights that an output gives to the inputs around it.

use std::f64::consts::PI;

use nd4rs_execution::LaunchContext;
use nd4rs_loops::Taps;

use super::Coordinates;
use crate::Result;

/// How an output is made of the inputs around its position.
#[derive(Clone, Copy, Debug)]
pub enum Filter {
    /// It is one of them.
    Nearest(Rounding),
    /// It is their mean, with weights by distance.
    Weighted {
        /// The weight at each distance.
        kernel: Kernel,
        /// How many times wider than its definition the kernel is, against aliasing.
        stretch: f64,
        /// What becomes of taps outside the inputs.
        edge: Edge,
    },
}

/// The input that stands for a position between two.
#[derive(Clone, Copy, Debug)]
pub enum Rounding {
    /// The earlier one.
    Down,
    /// The later one.
    Up,
    /// The nearer one, and the earlier at a tie.
    HalfDown,
    /// The nearer one, and the later at a tie.
    HalfUp,
}

/// A weight as a function of distance.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    /// How much of an input lies under a box of this width.
    Area(f64),
    /// Linear interpolation.
    Triangle,
    /// Keys's cubic convolution, with its coefficient.
    Cubic(f64),
    /// The same at positions that are rounded to 1/1024, as libnd4j's table has them.
    TabledCubic(f64),
    /// The cubic of Mitchell and Netravali, with both parameters at 1/3.
    Mitchell,
    /// A bell with the deviation 1/2, cut off at three deviations.
    Gaussian,
    /// A windowed sinc of this radius.
    Lanczos(f64),
}

/// What becomes of a tap outside the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// It takes the nearest input.
    Clamp,
    /// It is left out, and the others weigh more.
    Exclude,
}

impl Filter {
    /// The table of an axis. An output that has no position has no taps.
    pub(super) fn taps(
        self,
        launch: &LaunchContext,
        inputs: usize,
        outputs: usize,
        coordinates: Coordinates,
    ) -> Result<Taps> {
        let most = match self {
            Filter::Nearest(_) => 1,
            Filter::Weighted { kernel, stretch, .. } => {
                inputs.min((2.0 * kernel.radius() * stretch + 2.0) as usize)
            }
        };
        Taps::new(launch, inputs, outputs, most, &|output, weights| {
            let position = coordinates.position(output);
            position.map_or(0, |position| self.weigh(position, inputs - 1, weights))
        })
    }

    /// Sets the weights of the inputs up to `last`, and returns the input that the first is for.
    fn weigh(self, position: f64, last: usize, weights: &mut [f64]) -> usize {
        let (kernel, stretch, edge) = match self {
            Filter::Weighted { kernel, stretch, edge } => (kernel, stretch, edge),
            Filter::Nearest(rounding) => {
                weights[0] = 1.0;
                return (rounding.apply(position) as usize).min(last);
            }
        };
        let position = match kernel {
            Kernel::TabledCubic(_) => (position * 1024.0).round_ties_even() / 1024.0,
            _ => position,
        };
        let (radius, shrink) = (kernel.radius() * stretch, stretch.recip());
        let taps = (position - radius).ceil() as i64..=(position + radius).floor() as i64;
        let nearest = |tap: i64| tap.clamp(0, last as i64) as usize;
        let (first, mut total) = (nearest(*taps.start()), 0.0);
        for tap in taps.filter(|&tap| edge == Edge::Clamp || nearest(tap) as i64 == tap) {
            let weight = kernel.at((tap as f64 - position).abs() * shrink);
            weights[nearest(tap) - first] += weight;
            total += weight;
        }
        if total != 0.0 {
            weights.iter_mut().for_each(|weight| *weight /= total);
        }
        first
    }
}

impl Rounding {
    fn apply(self, position: f64) -> f64 {
        match self {
            Rounding::Down => position.floor(),
            Rounding::Up => position.ceil(),
            Rounding::HalfDown => (position - 0.5).ceil(),
            Rounding::HalfUp => position.round(),
        }
    }
}

impl Kernel {
    /// The distance from which the weight is 0.
    fn radius(self) -> f64 {
        match self {
            Kernel::Area(width) => (width + 1.0) / 2.0,
            Kernel::Triangle => 1.0,
            Kernel::Gaussian => 1.5,
            Kernel::Cubic(_) | Kernel::TabledCubic(_) | Kernel::Mitchell => 2.0,
            Kernel::Lanczos(radius) => radius,
        }
    }

    /// The weight at the distance `d`, up to a factor.
    fn at(self, d: f64) -> f64 {
        match self {
            _ if d >= self.radius() => 0.0,
            Kernel::Area(width) => (self.radius() - d).min(width).min(1.0),
            Kernel::Triangle => 1.0 - d,
            // In factors, so that the weights at whole distances are exactly 0.
            Kernel::Cubic(a) | Kernel::TabledCubic(a) => match d < 1.0 {
                true => (1.0 - d) * (1.0 + d - (a + 2.0) * d * d),
                false => a * (d - 1.0) * (d - 2.0) * (d - 2.0),
            },
            Kernel::Mitchell if d < 1.0 => (21.0 * d - 36.0) * d * d + 16.0,
            Kernel::Mitchell => (2.0 - d) * (2.0 - d) * (8.0 - 7.0 * d),
            Kernel::Gaussian => (-2.0 * d * d).exp(),
            Kernel::Lanczos(radius) => sinc(d) * sinc(d / radius),
        }
    }
}

fn sinc(x: f64) -> f64 {
    match x {
        0.0 => 1.0,
        _ if x.fract() == 0.0 => 0.0,
        _ => (PI * x).sin() / (PI * x),
    }
}
