//! The same array on the host and on the device.

use std::sync::LazyLock;

use nd4rs::cuda::{DeviceArray, DeviceContext, DeviceView, DeviceViewMut};
use nd4rs::ndarray::ArrayD;
use nd4rs::{Args, Array, DType, Element, LaunchContext, View, ViewMut, match_dtype, ops};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::reference::assert_near_at_scale;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

pub(crate) static DEVICE: LazyLock<DeviceContext> =
    LazyLock::new(|| DeviceContext::new(0).unwrap());

pub(crate) const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// How an array lies within a larger one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lie {
    ByRows,
    ByColumns,
    /// Each row starts on a multiple of 16 elements.
    Padded,
    /// It starts at the second element.
    Shifted,
    /// Each row runs backwards, over every other element.
    Stepped,
}

pub(crate) const LIES: [Lie; 5] =
    [Lie::ByRows, Lie::ByColumns, Lie::Padded, Lie::Shifted, Lie::Stepped];

/// The part of a view of any kind that a [`Twin`] stands for.
macro_rules! part {
    ($twin:ident, $whole:expr) => {{
        let (last, length) = ($twin.shape.len().saturating_sub(1), $twin.shape.last().copied());
        match ($twin.lie, length) {
            (Lie::ByRows, _) | (_, None) => $whole,
            (Lie::ByColumns, _) => $whole.transpose(),
            (Lie::Padded, Some(length)) => $whole.slice(last, 0..length).unwrap(),
            (Lie::Shifted, Some(length)) => $whole.slice(last, 1..length + 1).unwrap(),
            (Lie::Stepped, _) => $whole.step_by(last, -2).unwrap(),
        }
    }};
}

pub(crate) struct Twin {
    host: Array,
    device: DeviceArray,
    shape: Vec<usize>,
    lie: Lie,
}

impl Twin {
    pub(crate) fn new(values: &Array, lie: Lie) -> Twin {
        let mut outer = values.shape().to_vec();
        match (lie, outer.last_mut()) {
            (Lie::ByRows, _) | (_, None) => {}
            (Lie::ByColumns, _) => outer.reverse(),
            (Lie::Padded, Some(length)) => *length = (*length + 1).next_multiple_of(16),
            (Lie::Shifted, Some(length)) => *length += 1,
            (Lie::Stepped, Some(length)) => *length *= 2,
        }
        let host = filled(values.dtype(), &outer, || 77.0);
        let device = DEVICE.zeros(DType::U8, []).unwrap();
        let mut twin = Twin { host, device, shape: values.shape().to_vec(), lie };
        ops::identity(values).run_into(twin.host_mut()).unwrap();
        twin.device = DEVICE.upload(&twin.host).unwrap();
        twin
    }

    /// An array for a call to write.
    pub(crate) fn blank(dtype: DType, shape: &[usize], lie: Lie) -> Twin {
        Twin::new(&filled(dtype, shape, || 55.0), lie)
    }

    pub(crate) fn host(&self) -> View<'_> {
        part!(self, self.host.view())
    }

    pub(crate) fn host_mut(&mut self) -> ViewMut<'_> {
        part!(self, self.host.view_mut())
    }

    pub(crate) fn device(&self) -> DeviceView<'_> {
        part!(self, self.device.view())
    }

    pub(crate) fn device_mut(&mut self) -> DeviceViewMut<'_> {
        part!(self, self.device.view_mut())
    }

    /// Both sides hold the same values, and so do the gaps between them.
    #[track_caller]
    pub(crate) fn assert_equal(&self) {
        let [found, expected] = [&DEVICE.download(&self.device).unwrap(), &self.host]
            .map(|whole| whole.view().scalars().collect::<Vec<_>>());
        for (index, (&found, &expected)) in found.iter().zip(&expected).enumerate() {
            let are_nan =
                [found, expected].map(f64::from_scalar).iter().all(|value| value.is_nan());
            assert!(found == expected || are_nan, "value {index} is {found:?}, not {expected:?}");
        }
    }

    /// The device's values are the host's but for rounding, relative to `scale` of the host's.
    #[track_caller]
    pub(crate) fn assert_near(&self, scale: impl Fn(ArrayD<f64>) -> ArrayD<f64>) {
        let (found, expected) = (DEVICE.download(self.device()).unwrap(), to_f64(&self.host()));
        assert_near_at_scale(&found.view(), &expected, &scale(expected.abs()));
    }
}

/// Runs an op on both sides, into new outputs.
#[track_caller]
pub(crate) fn run(name: &str, inputs: &[&Twin], args: &Args, lie: Lie) -> Vec<Twin> {
    run_on(&DEVICE, name, inputs, args, lie)
}

/// [`run`], on a clone of [`DEVICE`] with other settings.
#[track_caller]
pub(crate) fn run_on(
    device: &DeviceContext,
    name: &str,
    inputs: &[&Twin],
    args: &Args,
    lie: Lie,
) -> Vec<Twin> {
    println!(
        "{name} of {:?}, {args:?}, {lie:?}",
        inputs.iter().map(|x| (x.device(), x.lie)).collect::<Vec<_>>()
    );
    let op = nd4rs::op(name).unwrap();
    let specs: Vec<_> = inputs.iter().map(|input| input.host().spec().into()).collect();
    let specs = op.output_specs(&specs, args).unwrap();
    let mut outputs: Vec<_> =
        specs.iter().map(|z| Twin::blank(z.dtype(), z.shape(), lie)).collect();

    let read: Vec<_> = inputs.iter().map(|input| input.host()).collect();
    let mut written: Vec<_> = outputs.iter_mut().map(Twin::host_mut).collect();
    op.run_into(LaunchContext::global(), &read, args, &mut written).unwrap();
    let read: Vec<_> = inputs.iter().map(|input| input.device()).collect();
    let mut written: Vec<_> = outputs.iter_mut().map(Twin::device_mut).collect();
    device.run_into(op, &read, args, &mut written).unwrap();
    outputs
}

/// Runs an op on both sides, which must agree exactly.
#[track_caller]
pub(crate) fn assert_agrees(name: &str, inputs: &[&Twin], args: &Args, lie: Lie) {
    run(name, inputs, args, lie).iter().for_each(Twin::assert_equal);
}

pub(crate) fn filled(dtype: DType, shape: &[usize], mut next: impl FnMut() -> f64) -> Array {
    let values = (0..shape.iter().product()).map(|_| next());
    match_dtype!(dtype, T => Array::from_vec(values.map(f64::cast::<T>).collect(), shape)).unwrap()
}

/// Random whole numbers from −4 to 4, whose sums and products are exact in any order.
pub(crate) fn whole(dtype: DType, shape: &[usize], lie: Lie, seed: u64) -> Twin {
    let mut random = SmallRng::seed_from_u64(seed);
    Twin::new(&filled(dtype, shape, || random.random_range(-4..=4).into()), lie)
}

/// Kinks, tails and values that are not finite, and then random ones, for several blocks.
pub(crate) fn awkward(dtype: DType) -> Twin {
    const CORNERS: [f64; 13] =
        [0.0, 1e-30, 1e-10, 0.5, 1.0, 2.5, 6.0, 20.0, 40.0, 1e4, 1e35, f64::INFINITY, f64::NAN];
    let mut corners = CORNERS.into_iter().flat_map(|size| [size, -size]);
    let mut random = SmallRng::seed_from_u64(1);
    let next = || corners.next().unwrap_or_else(|| random.random_range(-8.0..8.0));
    Twin::new(&filled(dtype, &[4200], next), Lie::ByRows)
}

/// Gradients or labels to go with `x`.
pub(crate) fn companions(x: &Twin, range: std::ops::Range<f64>) -> Twin {
    let mut random = SmallRng::seed_from_u64(2);
    Twin::new(&filled(x.host.dtype(), &x.shape, || random.random_range(range.clone())), Lie::ByRows)
}
