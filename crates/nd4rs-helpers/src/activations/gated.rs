//! Activations that are `x` times a gate, which rises from 0 to 1.
//!
//! The gates of swish and gelu are symmetric. So each is `max(x, 0)` less a dip that depends on
//! `|x|` alone, and its slopes at `x` and `−x` add up to 1.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{self, Decay, Extended, NormalTail, by_type};
use nd4rs_loops::{Formula, Mask, Vector, formula};

use crate::Result;
use crate::elementwise::{backward, forward};

/// `x·Φ(x)`, where `Φ` is the standard normal distribution function.
pub fn gelu(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, gelu_formula())
}

pub(crate) fn gelu_formula() -> impl Formula<1> {
    formula!(|x| {
        let NormalTail { size, bell, divisor } = NormalTail::beyond(x);
        bell.mul_add(-size / divisor, x.max(0.0))
    })
}

/// `g` times the slope of [`gelu`].
pub fn gelu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    const PEAK_DENSITY: f64 = 0.3989422804014327;
    let slope = formula!(|g, x| {
        let NormalTail { size, bell, divisor } = NormalTail::beyond(x);
        g * mirrored(x, bell.times(size.mul_add(-PEAK_DENSITY, V::from(1.0) / divisor)))
    });
    backward(launch, x, g_dx, slope)
}

/// `x/2·(1 + tanh(√(2/π)·(x + 0.044715x³)))`, which is close to [`gelu`].
pub fn tanh_gelu(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, tanh_gelu_formula())
}

pub(crate) fn tanh_gelu_formula() -> impl Formula<1> {
    formula!(|x| math::tanh_gelu(x))
}

/// `g` times the slope of [`tanh_gelu`].
pub fn tanh_gelu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * Logistic::tanh_gelu(x).slope(x)))
}

/// `x·sigmoid(1.702x)`, which is roughly [`gelu`].
pub fn sigmoid_gelu(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, formula!(|x| Logistic::sigmoid_gelu(x).value(x)))
}

/// `g` times the slope of [`sigmoid_gelu`].
pub fn sigmoid_gelu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * Logistic::sigmoid_gelu(x).slope(x)))
}

/// `x·sigmoid(x)`.
#[doc(alias = "silu")]
pub fn swish(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, swish_formula())
}

pub(crate) fn swish_formula() -> impl Formula<1> {
    formula!(|x| Logistic::swish(x).value(x))
}

/// `g` times the slope of [`swish`].
pub fn swish_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * Logistic::swish(x).slope(x)))
}

/// `x·tanh(softplus(x))`.
pub fn mish(launch: &LaunchContext, x_z: InOut) -> Result {
    let value = formula!(|x| {
        let Logistic { size, decay, .. } = Logistic::swish(x);
        let deficit = mish_deficit(x, decay.times(1.0));
        x.lt(0.0).select(decay.times(size.mul_add(deficit, -size)), size.mul_add(-deficit, x))
    });
    forward(launch, x_z, value)
}

/// `g` times the slope of [`mish`].
pub fn mish_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    let slope = formula!(|g, x| {
        let Logistic { size, decay, .. } = Logistic::swish(x);
        let d = decay.times(1.0);
        let deficit = mish_deficit(x, d);
        // It is gate + x·(1 − gate²)·sigmoid(x). Below 0, both terms have the factor d.
        let low_gate = d.mul_add(-deficit, d);
        let low = (size * low_gate).mul_add(low_gate, -size);
        let high = size * deficit * (-deficit + 2.0);
        let slope = x.lt(0.0).select(low, high) / (d + 1.0) + (-deficit + 1.0);
        g * x.lt(0.0).select(decay.times(slope), slope)
    });
    backward(launch, x, g_dx, slope)
}

/// With `d = exp(−|x|)`, the gate of mish is `d·(1 − this)` below 0, and `1 − this` above.
#[inline(always)]
fn mish_deficit<V: Vector>(x: V, d: V) -> V {
    let (is_negative, sum) = (x.lt(0.0), d.mul_add(d, d));
    is_negative.select(sum, d * d) / (sum + is_negative.select(d + 2.0, 0.5))
}

/// The gate `sigmoid(u(x))` of an odd function `u`, at `−|x|`.
struct Logistic<V> {
    /// `|x|`, but no more than where the dip and its slope are below any float.
    size: V,
    /// `exp(u)`.
    decay: Decay<V>,
    /// `x·u′`, in two parts so that the larger is rounded only once.
    rate: Extended<V>,
}

impl<V: Vector> Logistic<V> {
    #[inline(always)]
    fn swish(x: V) -> Self {
        let size = x.abs().min(by_type::<V, _>(120.0, 765.0));
        let u = Extended::exact(-size);
        Logistic { size, decay: Decay::new(u), rate: u }
    }

    #[inline(always)]
    fn sigmoid_gelu(x: V) -> Self {
        let size = x.abs().min(by_type::<V, _>(70.0, 450.0));
        let u = Extended::constant((1.702, 4.263256414560601e-17)) * -size;
        Logistic { size, decay: Decay::new(u), rate: u }
    }

    /// `(1 + tanh t)/2` is `sigmoid(2t)`.
    #[inline(always)]
    fn tanh_gelu(x: V) -> Self {
        const LINEAR: (f64, f64) = (1.5957691216057308, -9.96930880911092e-17);
        const CUBIC: (f64, f64) = (0.07135481627260025, -6.175149918155315e-19);
        let size = x.abs().min(by_type::<V, _>(11.5, 21.7));
        let quadratic = Extended::product(size, size) * Extended::constant(CUBIC);
        let u = (quadratic + Extended::constant(LINEAR)) * -size;
        // x·u′ is 3u less twice the linear term.
        let rest = u.low.mul_add(3.0, size.mul_add(2.0 * LINEAR.0, u.high));
        Logistic { size, decay: Decay::new(u), rate: Extended { high: u.high * 2.0, low: rest } }
    }

    #[inline(always)]
    fn value(self, x: V) -> V {
        self.decay.mul_add(-self.size / self.decay.mul_add(1.0, 1.0), x.max(0.0))
    }

    #[inline(always)]
    fn slope(self, x: V) -> V {
        let d = self.decay.times(1.0);
        let (gate, rate) = (d / (d + 1.0), self.rate.high + self.rate.low);
        let near = rate.mul_add(gate.mul_add(-gate, gate), gate);
        // The same, arranged so that the errors of a small gate do not show.
        let sum = self.rate.high + (self.rate.low + rate.mul_add(-gate, 1.0));
        mirrored(x, d.gt(0.125).select(near, self.decay.times(sum.mul_add(-gate, sum))))
    }
}

/// The slope at `x`, from that at `−|x|`.
#[inline(always)]
fn mirrored<V: Vector>(x: V, slope: V) -> V {
    x.lt(0.0).select(slope, -slope + 1.0)
}
