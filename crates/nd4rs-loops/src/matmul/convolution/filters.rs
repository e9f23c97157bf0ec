//! Constant weights, which a convolution packs once and not on every call.

use std::fmt;
use std::sync::OnceLock;

use nd4rs_array::{Array, DType, View};

use super::algorithm::chunks;
use super::choice;
use super::k_block::KBlock;
use super::problem::Problem;
use crate::matmul::packed_weights::{ALIGNMENT, panels_in};
use crate::strided::Block;

/// With more pixels in the results, packing takes too small a part of a call to be worth the memory.
const MAX_PIXELS: usize = 256;

/// The weights of a convolution, with room for their packed form.
///
/// Its [`view`](Self::view) is an ordinary view of the weights. The first forward convolution that
/// would spend much of its time on packing them keeps its panels here, and later ones that need the
/// same panels read those. The results have the same bits either way.
///
/// The panels take at most 9/8 of the memory of the weights, beside them. They are never made for
/// depthwise layers or half types.
pub struct Filters {
    weights: Array,
    packed: OnceLock<(Form, Array)>,
}

/// All that the panels depend on.
#[derive(Clone, Copy, PartialEq)]
struct Form {
    lengths: [usize; 5],
    strides: [isize; 5],
    groups: usize,
    nr: usize,
    has_taps_last: bool,
}

/// The weights in panels of NR filters, each over the whole of `k`. Each group starts a new one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prepacked {
    first: Block,
    has_taps_last: bool,
}

impl Filters {
    /// Takes weights in any of the layers' layouts. It packs nothing yet.
    pub fn new(weights: Array) -> Filters {
        Filters { weights, packed: OnceLock::new() }
    }

    /// The weights. Any rearrangement of this view is no longer known to be theirs.
    #[inline]
    pub fn view(&self) -> View<'_> {
        self.weights.view().with_hint(self)
    }

    /// The memory that the panels take so far.
    pub fn packed_bytes(&self) -> usize {
        self.packed.get().map_or(0, |(_, buffer)| buffer.len())
    }

    /// The panels for a forward pass, if it can use those that are kept, or is worth making them for.
    ///
    /// # Safety
    ///
    /// `self` must outlive the result.
    pub(super) unsafe fn prepacked(&self, problem: &Problem) -> Option<Prepacked> {
        let &Problem { w, z, groups, acc_type, .. } = problem;
        let is_own = w.origin.address() == self.weights.view().raw().first
            && [w.origin.dtype(), self.weights.dtype()] == [acc_type; 2];
        if !is_own || w.is_empty() || self.packed.get().is_none() && z.pixels() > MAX_PIXELS {
            return None;
        }
        let whole @ KBlock { has_taps_last, .. } = choice::packing_order(problem)?;
        let form = Form {
            lengths: w.lengths,
            strides: w.strides,
            groups,
            nr: problem.nr(),
            has_taps_last,
        };
        if self.packed.get().is_none() {
            // Threads that come at once each pack the weights, so that none waits.
            _ = self.packed.set((form, pack(problem, &whole)?));
        }
        let (_, buffer) = self.packed.get().filter(|(kept, _)| *kept == form)?;
        // SAFETY: the caller's promise, and the buffer is never written again.
        let first = unsafe {
            panels_in(buffer.view().raw().first, buffer.len(), problem.kernel().format(), false)
        };
        Some(Prepacked { first, has_taps_last })
    }
}

/// The panels, unless they would have much padding, or there is no memory for them.
fn pack(problem @ &Problem { launch, w, groups, .. }: &Problem, whole: &KBlock) -> Option<Array> {
    let (filters, nr, k) = (w.lengths[0] / groups, problem.nr(), whole.len());
    let padded =
        Some(filters.next_multiple_of(nr)).filter(|padded| padded - filters <= filters / 8)?;
    let bytes = (groups * padded).checked_mul(k)?.checked_mul(problem.acc_type.size())?;
    let _charge = launch.charge(bytes).ok()?;
    let mut buffer = Array::zeros(DType::U8, [bytes.checked_add(ALIGNMENT)?]).ok()?;
    // SAFETY: the buffer is still this function's alone.
    let panels = unsafe {
        panels_in(buffer.view_mut().raw().first, buffer.len(), problem.kernel().format(), true)
    };
    let of_group = |group| chunks(group * filters..(group + 1) * filters, nr);
    for (index, filters) in (0..groups).flat_map(of_group).enumerate() {
        whole.pack_weights(launch, &w, filters, panels.from(index * k, 0));
    }
    Some(buffer)
}

impl Problem<'_> {
    /// Any prepacked panel that starts at `filter` and has the order of `k_block`, from the first row of
    /// that block on.
    pub(super) fn prepacked_panel(&self, k_block: &KBlock, filter: usize) -> Option<Block> {
        let Prepacked { first, has_taps_last } = self.prepacked?;
        let (whole, nr) = (KBlock { has_taps_last, ..KBlock::of(&self.w) }, self.nr());
        let row = k_block.channels.start * whole.channel_stride()
            + k_block.taps.start * whole.tap_stride();
        (has_taps_last == k_block.has_taps_last && filter.is_multiple_of(nr))
            .then(|| first.from(filter / nr * whole.len() + row, 0))
    }

    /// Any prepacked panels of a later group, where this is the first.
    pub(super) fn prepacked_group(&self, index: usize) -> Option<Prepacked> {
        let (all, w) = (self.prepacked?, &self.w);
        let rows = w.lengths[0].div_ceil(self.nr()) * w.channels() * w.area();
        Some(Prepacked { first: all.first.from(index * rows, 0), ..all })
    }
}

impl fmt::Debug for Filters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Filters").field(&self.weights.spec()).finish()
    }
}
