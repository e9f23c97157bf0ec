//! The plans of rustfft and realfft, of which each thread keeps its latest.
//!
//! All are in `f64`: plans in `f32` too would double the time that they take to build.

use std::cell::RefCell;
use std::sync::Arc;

use nd4rs_execution::LaunchContext;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection, FftPlanner};

use crate::Result;

/// A plan takes its memory from the heap, where a refusal aborts, so its length has a limit.
pub(super) const LONGEST: usize = 1 << 26;
const KEPT_PLANS: usize = 8;
const LONGEST_KEPT: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Complex(FftDirection),
    FromReal,
    ToReal,
}

#[derive(Clone)]
pub(super) enum Plan {
    Complex(Arc<dyn Fft<f64>>),
    FromReal(Arc<dyn RealToComplex<f64>>),
    ToReal(Arc<dyn ComplexToReal<f64>>),
}

thread_local! {
    /// Oldest first.
    static KEPT: RefCell<Vec<((Kind, usize), Plan)>> = const { RefCell::new(Vec::new()) };
}

impl Plan {
    /// Runs `work` with a plan, whose memory counts against the limit meanwhile.
    pub(super) fn with(
        launch: &LaunchContext,
        kind: Kind,
        len: usize,
        work: &mut dyn FnMut(&Plan) -> Result,
    ) -> Result {
        // Bluestein's algorithm, for a length with a large prime factor, takes the most.
        let _charge = launch.charge(256 * len + 4096)?;
        let find = |kept: &Vec<(_, Plan)>| {
            kept.iter().find(|(key, _)| *key == (kind, len)).map(|(_, plan)| plan.clone())
        };
        work(&KEPT.with_borrow(find).unwrap_or_else(|| Plan::new(kind, len)))
    }

    fn new(kind: Kind, len: usize) -> Plan {
        let plan = match kind {
            Kind::Complex(direction) => Plan::Complex(FftPlanner::new().plan_fft(len, direction)),
            Kind::FromReal => Plan::FromReal(RealFftPlanner::new().plan_fft_forward(len)),
            Kind::ToReal => Plan::ToReal(RealFftPlanner::new().plan_fft_inverse(len)),
        };
        if len <= LONGEST_KEPT {
            KEPT.with_borrow_mut(|kept| {
                kept.drain(..(kept.len() + 1).saturating_sub(KEPT_PLANS));
                kept.push(((kind, len), plan.clone()));
            });
        }
        plan
    }

    /// In complex numbers.
    pub(super) fn scratch_len(&self) -> usize {
        match self {
            Plan::Complex(plan) => plan.get_inplace_scratch_len(),
            Plan::FromReal(plan) => plan.get_scratch_len(),
            Plan::ToReal(plan) => plan.get_scratch_len(),
        }
    }
}
