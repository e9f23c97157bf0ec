//! Runs an op over many inputs at every SIMD level, and keeps its worst error.

use anyhow::Result;
use nd4rs_array::{DType, Element, View, ViewMut};
use nd4rs_declarable::{Args, Op};
use nd4rs_execution::{LaunchContext, SimdLevel};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::reference::Reference;

const CHUNK: u64 = 1 << 12;

#[derive(Clone, Copy, Debug)]
pub(super) struct Worst {
    pub(super) ulps: f64,
    pub(super) x: f64,
    pub(super) level: SimdLevel,
}

impl Worst {
    const NONE: Worst = Worst { ulps: 0.0, x: 0.0, level: SimdLevel::Baseline };

    fn or(self, other: Worst) -> Worst {
        if other.ulps > self.ulps { other } else { self }
    }
}

/// What a result should be.
struct Target {
    value: f64,
    /// How far the exact result lies beyond `value`, in units of `ulp`.
    beyond: f64,
    ulp: f64,
}

impl Target {
    fn error(&self, found: f64) -> f64 {
        if found == self.value || (found.is_nan() && self.value.is_nan()) {
            return self.beyond.abs();
        }
        let ulps = ((found - self.value) / self.ulp - self.beyond).abs();
        if ulps.is_nan() { f64::INFINITY } else { ulps }
    }
}

pub(super) struct Subject {
    pub(super) op: &'static Op,
    pub(super) args: Args,
    pub(super) reference: Reference,
}

impl Subject {
    /// Tries every `stride`th of `patterns` bit patterns, against the `f64` reference.
    pub(super) fn sweep<T: Element>(
        &self,
        patterns: u64,
        stride: u64,
        from_bits: impl Fn(u64) -> T + Sync,
    ) -> Result<Worst> {
        let (format, count) = (Format::of(T::DTYPE), patterns.div_ceil(stride));
        in_chunks(count.div_ceil(CHUNK), |chunk| {
            let inputs: Vec<T> = (chunk * CHUNK..count.min((chunk + 1) * CHUNK))
                .map(|index| from_bits(index * stride))
                .collect();
            let exact = |x: f64| match x {
                _ if x.is_nan() => x,
                _ if x.is_infinite() => (self.reference.limit)(self.reference.in_f64, x),
                _ => (self.reference.in_f64)(x),
            };
            let targets: Vec<_> =
                inputs.iter().map(|x| self.target(format, x.cast(), exact(x.cast()))).collect();
            self.worst(&inputs, &targets, format)
        })
    }

    /// Tries seeded random inputs against the wide reference: of every size, and where ops bend.
    pub(super) fn sample_f64(&self, count: u64) -> Result<Worst> {
        let format = Format::of(DType::F64);
        in_chunks(count / CHUNK, |chunk| {
            let mut random = SmallRng::seed_from_u64(chunk);
            let mut draw = |index| match index % 4 {
                0 => {
                    f64::from_bits(random.random_range(0..f64::INFINITY.to_bits()))
                        * random.random_range(-1.0..1.0)
                }
                1 => random.random_range(-760.0..760.0),
                2 => random.random_range(-20.0..20.0),
                _ => random.random_range(-1.5..1.5),
            };
            let inputs: Vec<f64> = (0..CHUNK).map(&mut draw).collect();
            let target = |&x: &f64| match (self.reference.in_f64)(x) {
                // Wide numbers have no NaN and no infinities.
                rough if !rough.is_finite() => self.target(format, x, rough),
                _ => {
                    let exact = (self.reference.wide)(x);
                    let target = self.target(format, x, exact.to_f64());
                    let beyond = ((exact - target.value.into()) / target.ulp.into()).to_f64();
                    Target { beyond, ..target }
                }
            };
            self.worst(&inputs, &inputs.iter().map(target).collect::<Vec<_>>(), format)
        })
    }

    fn target(&self, format: Format, x: f64, value: f64) -> Target {
        let size = self.reference.scale.map_or(value, |scale| scale(x));
        Target {
            value: format.saturate(value),
            beyond: 0.0,
            ulp: format.ulp(format.saturate(size)),
        }
    }

    /// A gradient gets `g = 1`.
    fn worst<T: Element>(&self, inputs: &[T], targets: &[Target], format: Format) -> Result<Worst> {
        let (shape, ones) = ([inputs.len()], vec![1.cast::<T>(); inputs.len()]);
        let operands = [View::from_slice(inputs, shape)?, View::from_slice(&ones, shape)?];
        let operands = &operands[..self.op.inputs().len()];
        // Only a forward op promises NaN for NaN.
        let ignores_nan = operands.len() > 1;
        let ulps = |((x, found), target): ((&T, &T), &Target)| match x.cast::<f64>().is_nan() {
            true if ignores_nan => 0.0,
            _ => target.error(format.saturate(found.cast())),
        };
        let (mut results, mut earlier, mut worst) = (ones.clone(), Vec::new(), Worst::NONE);
        for level in SimdLevel::available() {
            let launch = LaunchContext::default().with_simd(level);
            self.op.run_into(
                &launch,
                operands,
                &self.args,
                &mut [ViewMut::from_slice(&mut results, shape)?],
            )?;
            // Levels mostly agree, and then have the same error.
            if View::from_slice(&results, shape)?.as_bytes()? == earlier {
                continue;
            }
            earlier = View::from_slice(&results, shape)?.as_bytes()?.to_vec();
            let errors: Vec<f64> = inputs.iter().zip(&results).zip(targets).map(ulps).collect();
            for (&ulps, x) in errors.iter().zip(inputs) {
                if ulps > worst.ulps {
                    worst = Worst { ulps, x: x.cast(), level };
                }
            }
        }
        Ok(worst)
    }
}

fn in_chunks(chunks: u64, measure: impl Fn(u64) -> Result<Worst> + Sync + Send) -> Result<Worst> {
    (0..chunks).into_par_iter().map(measure).try_reduce(|| Worst::NONE, |a, b| Ok(a.or(b)))
}

/// The spacing of a float type.
#[derive(Clone, Copy)]
struct Format {
    epsilon: f64,
    smallest_normal: f64,
    /// The power of two that an infinity counts as.
    overflow: f64,
}

impl Format {
    fn of(dtype: DType) -> Format {
        let (digits, largest_exponent) = match dtype {
            DType::F16 => (11, 15),
            DType::BF16 => (8, 127),
            DType::F32 => (24, 127),
            _ => (53, 1023),
        };
        let [epsilon, smallest_normal, overflow] =
            [1 - digits, 1 - largest_exponent, largest_exponent + 1]
                .map(|exponent| f64::from(exponent).exp2());
        Format { epsilon, smallest_normal, overflow }
    }

    /// The distance between neighbours near `value`. Subnormals all have that of the smallest.
    fn ulp(self, value: f64) -> f64 {
        let power_of_two = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
        power_of_two.max(self.smallest_normal) * self.epsilon
    }

    fn saturate(self, value: f64) -> f64 {
        value.clamp(-self.overflow, self.overflow)
    }
}
