use nd4rs_array::{ArrayError, MAX_RANK, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill};

use crate::Result;
use crate::views::AnyView;

/// The entries of a strided slice: `begin[i]:end[i]:strides[i]`.
#[derive(Clone, Copy, Debug)]
pub struct Ranges<'a> {
    /// The first index of each.
    pub begin: &'a [i64],
    /// The index that each stops before.
    pub end: &'a [i64],
    /// The step of each.
    pub strides: &'a [i64],
}

/// Bit `i` of each says how entry `i` of a strided slice is read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Masks {
    /// Its `begin` is open.
    pub begin_mask: i64,
    /// It stands for all the axes that no other entry takes.
    pub ellipsis_mask: i64,
    /// Its `end` is open.
    pub end_mask: i64,
    /// It adds an axis of length 1.
    pub new_axis_mask: i64,
    /// It takes the one index `begin`, and drops the axis.
    pub shrink_axis_mask: i64,
}

/// Every `step`th index from `low` up to `high`, or down from below `high` if it is negative.
#[derive(Clone, Copy, Debug, Default)]
struct StepRange {
    low: usize,
    high: usize,
    step: isize,
}

impl StepRange {
    /// By Python's rules: a negative bound counts from the end, and bounds are clamped.
    fn between(begin: Option<i64>, end: Option<i64>, step: i64, length: usize) -> StepRange {
        // Going down, the bounds of the range lie just above the indices that were given.
        let (low, high, shift) = if step > 0 { (begin, end, 0) } else { (end, begin, 1) };
        let place = |bound| from_end(bound, length).saturating_add(shift).clamp(0, length as i64);
        let low = low.map_or(0, place) as usize;
        let high = high.map_or(length, |bound| place(bound) as usize).max(low);
        StepRange { low, high, step: step.clamp(isize::MIN as i64, isize::MAX as i64) as isize }
    }

    fn len(self) -> usize {
        (self.high - self.low).div_ceil(self.step.unsigned_abs())
    }
}

fn from_end(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}

/// Evenly spaced indices along each axis of an array, and the shape that their values take.
#[derive(Clone, Debug)]
pub struct Selection {
    ranges: [StepRange; MAX_RANK],
    shape: Shape,
}

impl Selection {
    /// Along each axis of `x`, `size` indices from `begin` on. A size of −1 takes all that remain.
    pub fn block(x: SpecRef, begin: &[i64], size: &[i64]) -> Result<Selection> {
        x.byte_size()?;
        require_shape!(
            begin.len() == x.rank() && size.len() == x.rank(),
            "begin and size must have a value for each axis of x, but have {} and {} (x is {x})",
            begin.len(),
            size.len()
        );
        let mut ranges = [StepRange::default(); MAX_RANK];
        for (axis, &length) in x.shape().iter().enumerate() {
            let (low, size) = (begin[axis], size[axis]);
            let high = if size == -1 { length as i64 } else { low.saturating_add(size) };
            if !(0 <= low && low <= high && high <= length as i64) {
                return Err(ArrayError::Value(format!(
                    "begin {low} and size {size} are out of range for axis {axis} of x (x is {x})"
                )));
            }
            ranges[axis] = StepRange { low: low as usize, high: high as usize, step: 1 };
        }
        Ok(Selection {
            shape: ranges[..x.rank()].iter().map(|range| range.len()).collect(),
            ranges,
        })
    }

    /// NumPy's `x[begin[0]:end[0]:strides[0], …]`. With no `strides`, each is 1.
    pub fn strided(
        x: SpecRef,
        Ranges { begin, end, strides }: Ranges,
        masks: Masks,
    ) -> Result<Selection> {
        x.byte_size()?;
        let entries = begin.len();
        require_shape!(
            end.len() == entries && (strides.len() == entries || strides.is_empty()),
            "begin, end and strides must be equally long, but have {entries}, {} and {} values",
            end.len(),
            strides.len()
        );
        let has = |mask: i64, entry: usize| entry < 64 && mask >> entry & 1 == 1;
        let ellipses = (0..entries).filter(|&entry| has(masks.ellipsis_mask, entry)).count();
        require_shape!(
            ellipses <= 1,
            "ellipsis_mask must mark one entry at most, but marks {ellipses}"
        );
        let taken = (0..entries)
            .filter(|&entry| !has(masks.ellipsis_mask | masks.new_axis_mask, entry))
            .count();
        require_shape!(taken <= x.rank(), "begin and end are for {taken} axes, but x is {x}");

        let mut ranges = [StepRange::default(); MAX_RANK];
        // Each entry that takes no axis has a bit in a mask.
        let (mut lengths, mut rank) = ([0; MAX_RANK + 64], 0);
        let mut keep = |length| (lengths[rank], rank) = (length, rank + 1);
        let mut axes = x.shape().iter().copied().enumerate();
        // The axes that are left at the end are taken whole, as by an ellipsis.
        for entry in 0..=entries {
            if entry == entries || has(masks.ellipsis_mask, entry) {
                for (axis, length) in axes.by_ref().take(x.rank() - taken) {
                    ranges[axis] = StepRange { low: 0, high: length, step: 1 };
                    keep(length);
                }
            } else if has(masks.new_axis_mask, entry) {
                keep(1);
            } else if let Some((axis, length)) = axes.next() {
                let (first, step) = (begin[entry], strides.get(entry).copied().unwrap_or(1));
                if step == 0 {
                    return Err(ArrayError::Value(format!("strides[{entry}] cannot be 0")));
                }
                if has(masks.shrink_axis_mask, entry) {
                    let index = usize::try_from(from_end(first, length)).ok();
                    let low = index.filter(|&index| index < length).ok_or_else(|| {
                        let fault = format!("out of range for axis {axis} of x (x is {x})");
                        ArrayError::Value(format!("begin[{entry}] is {first}, which is {fault}"))
                    })?;
                    ranges[axis] = StepRange { low, high: low + 1, step: 1 };
                } else {
                    let bound = |bound, mask| (!has(mask, entry)).then_some(bound);
                    let (begin, end) =
                        (bound(first, masks.begin_mask), bound(end[entry], masks.end_mask));
                    ranges[axis] = StepRange::between(begin, end, step, length);
                    keep(ranges[axis].len());
                }
            }
        }
        Ok(Selection { ranges, shape: lengths[..rank].into() })
    }

    /// The shape of the selected values.
    pub fn shape(&self) -> Shape {
        self.shape.clone()
    }

    /// The selected values of `x`, with no copy.
    #[doc(hidden)]
    pub fn view<'a>(&self, x: &View<'a>) -> Result<View<'a>> {
        self.of(x.clone())
    }

    /// Copies the selected values of `x` to `z`.
    pub fn read(&self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        copy(launch, &self.of(x.view())?, z)
    }

    /// Copies `g` to the selected places of `dx`, and sets the others to 0.
    pub fn spread(&self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        g.spec().require_shape("g", &self.shape)?;
        fill(launch, dx, 0_u8)?;
        copy(launch, g, &mut self.of(dx.view_mut())?)
    }

    fn of<V: AnyView>(&self, mut array: V) -> Result<V> {
        for (axis, range) in self.ranges.iter().enumerate().take(array.lengths().len()) {
            if range.high - range.low != array.lengths()[axis] {
                array = array.sliced(axis, range.low..range.high)?;
            }
            if range.step != 1 {
                array = array.stepped(axis, range.step)?;
            }
        }
        array.reshaped(&self.shape)
    }
}
