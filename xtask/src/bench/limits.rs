//! The CPU, and what one core can do at most: copy, and multiply and add.

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use nd4rs_array::{Array, DType, InOut};
use nd4rs_execution::{LaunchContext, SimdLevel};
use nd4rs_loops::{Formula, Vector, map};

use super::timing::{Contender, race};

struct Repeated<F>(F);

impl<F: FnMut() -> Result<()>> Contender for Repeated<F> {
    fn seconds_for(&mut self, calls: u32) -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| self.0())?;
        Ok(start.elapsed().as_secs_f64())
    }
}

/// A virtual machine's name for its CPU is often vague, so the family and the model follow it.
pub(super) fn cpu_name() -> String {
    let cpu_info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        cpu_info.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(": "))
    };
    let [name, family, model] =
        ["model name", "cpu family", "model"].map(|name| field(name).unwrap_or("unknown"));
    format!("{name} (family {family}, model {model})")
}

/// The seconds that a plain copy of `len` values of f32 takes.
pub(super) fn copy(len: usize) -> Result<f64> {
    let (source, mut target) = (vec![1.0_f32; len], vec![2.0; len]);
    Ok(race(
        &mut [&mut Repeated(|| {
            black_box(&mut target).copy_from_slice(&source);
            Ok(())
        })],
        1,
    )?[0])
}

/// The floating-point operations a second in f32.
pub(super) fn fma_peak() -> Result<f64> {
    const LEN: usize = 1024;
    let (launch, mut x) =
        (LaunchContext::default().with_threads(1), Array::zeros(DType::F32, [LEN])?);
    let seconds = race(
        &mut [&mut Repeated(|| {
            let x = &mut x.view_mut();
            // Enough chains to hide the latency, and few enough for the level's registers. At
            // AVX-512 the driver interleaves four of each.
            Ok(match launch.simd() {
                SimdLevel::Avx512 => map(&launch, InOut::in_place(x), Chains::<3>),
                _ => map(&launch, InOut::in_place(x), Chains::<6>),
            }?)
        })],
        1,
    )?[0];
    Ok((2 * STEPS * LEN) as f64 / seconds)
}

const STEPS: usize = 12_000;

/// [`STEPS`] multiply-adds in `N` independent chains.
#[derive(Clone, Copy)]
struct Chains<const N: usize>;

impl<const N: usize> Formula<1> for Chains<N> {
    #[inline(always)]
    fn apply<V: Vector>(self, [x]: [V; 1]) -> [V; 1] {
        let mut chains = [x; N];
        for (index, chain) in chains.iter_mut().enumerate() {
            *chain = x + index as f64;
        }
        for _ in 0..STEPS / N {
            for chain in &mut chains {
                *chain = chain.mul_add(0.5, 0.5);
            }
        }
        let mut total = x * 0.0;
        for chain in chains {
            total = total + chain;
        }
        [total]
    }
}
