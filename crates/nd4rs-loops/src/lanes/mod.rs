//! The driver of everything that works along axes: reductions, softmax, normalisation.

mod bundles;
mod cascade;
mod fold;
mod fused;
mod group;
mod number;
mod passes;
mod program;
mod rescue;
mod row;
mod scaled;
mod search;
mod slots;
mod stage;
mod sums;
mod totals;
mod vectors;
mod walk;

use std::marker::PhantomData;

use nd4rs_array::{
    ArrayError, DType, InOut, RawView, Shape, SpecRef, View, ViewMut, require_shape,
};
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

pub use fold::Fold;
pub use group::Group;
pub(crate) use group::Terms;
pub use program::{Passes, Program};

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::strided::{MAX_OPERANDS, StridedArray};
use walk::{Grouping, Walk};

const VALUES_PER_TASK: usize = 1 << 14;
/// A program of several passes is worth a thread at that many times fewer values.
const USUAL_PASSES: usize = 3;

/// Arrays that are cut into lanes along some of their axes, and a program to run on each lane.
///
/// The program is given a [`Group`] of neighbouring lanes at a time, so its passes find their
/// values in the cache. It needs no scratch memory, and works along any axes and for any strides.
///
/// ```
/// use nd4rs_array::{Array, InOut};
/// use nd4rs_execution::LaunchContext;
/// use nd4rs_loops::{Fold, Lanes, Passes, formula};
///
/// let mut array = Array::from_vec(vec![3.0_f32, 4.0, 0.0, 2.0], [2, 2])?;
/// let mut rows = array.view_mut();
/// let mut lanes = Lanes::new(LaunchContext::global(), &[2, 2], &[2, 1])?;
/// let (x, z) = lanes.in_out(InOut::in_place(&mut rows))?;
/// lanes.run(|group| {
///     let squares = group.reduce(Fold::Sum, [x], formula!(|x| x * x));
///     let norm = group.derive([squares], formula!(|squares| squares.sqrt()));
///     group.map(z, [x, norm], formula!(|x, norm| x / norm));
/// });
/// assert_eq!(array.as_slice::<f32>()?, [0.6, 0.8, 0.0, 1.0]);
/// # Ok::<(), nd4rs_array::ArrayError>(())
/// ```
#[derive(Debug)]
pub struct Lanes<'a> {
    launch: &'a LaunchContext,
    shape: Shape,
    /// A bit for each axis that the lanes run along.
    along: u32,
    arrays: SmallVec<[StridedArray<'a>; MAX_OPERANDS]>,
    roles: SmallVec<[Role; MAX_OPERANDS]>,
    keeps_order: bool,
    /// The lanes in each [bundle](Self::in_bundles).
    bundle: usize,
    /// A bit for each array of bundled lanes that has more than one value for each.
    whole: u8,
    grouping: Grouping,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: its arrays stand for the views that it borrows, which can go to another thread.
unsafe impl Send for Lanes<'_> {}

/// An array of [`Lanes`], or one value for each lane that a [`Group`] has worked out.
#[derive(Clone, Copy, Debug)]
pub struct Operand(Place);

#[derive(Clone, Copy, Debug)]
enum Place {
    Array(usize),
    Slot(usize),
    /// An array times the values in a slot.
    Scaled {
        array: usize,
        slot: usize,
    },
}

impl Operand {
    /// This array times a value that was worked out for each lane. Each pass multiplies anew, and is
    /// slower for it, so this is for rare lanes that must be brought into range.
    #[doc(hidden)]
    #[inline(always)]
    pub fn scaled(self, factor: Operand) -> Operand {
        match (self.0, factor.0) {
            (Place::Array(array), Place::Slot(slot)) => Operand(Place::Scaled { array, slot }),
            _ => panic!("only an array can be scaled, and only by a value that was worked out"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Input,
    WholeOutput,
    PerLaneOutput,
}

impl<'a> Lanes<'a> {
    /// Cuts `shape` along the axes in which `per_lane`, the shape of one value for each lane,
    /// broadcasts to it.
    pub fn new(launch: &'a LaunchContext, shape: &[usize], per_lane: &[usize]) -> Result<Self> {
        SpecRef::new(DType::U8, shape).byte_size()?;
        require_shape!(
            Shape::broadcast(per_lane, shape).is_ok_and(|common| *common == *shape),
            "a result of shape {} does not broadcast to {}",
            Shape::from(per_lane),
            Shape::from(shape)
        );
        let along = (0..shape.len())
            .filter(|&axis| length_along(per_lane, axis, shape.len()) != shape[axis]);
        Ok(Lanes {
            launch,
            shape: shape.into(),
            along: along.fold(0, |bits, axis| bits | 1 << axis),
            arrays: SmallVec::new(),
            roles: SmallVec::new(),
            keeps_order: false,
            bundle: 1,
            whole: 0,
            grouping: Grouping::Cached,
            borrow: PhantomData,
        })
    }

    /// The number of values in each lane.
    pub fn lane_len(&self) -> usize {
        let along = (0..self.shape.len()).filter(|&axis| self.runs_along(axis));
        along.map(|axis| self.shape[axis]).product()
    }

    /// Adds an array that broadcasts to the shape. There is room for eight arrays in all.
    pub fn input(&mut self, input: &'a View) -> Result<Operand> {
        input.spec().require_broadcasts_to("an input", &self.shape)?;
        self.add(input.raw(), Role::Input)
    }

    /// Adds an array to write: one with the whole shape, or with one value for each lane.
    pub fn output(&mut self, output: &'a mut ViewMut) -> Result<Operand> {
        Ok(self.in_out(InOut::in_place(output))?.1)
    }

    /// Adds an [`input`](Self::input) and an [`output`](Self::output), which may be one array.
    pub fn in_out(&mut self, x_z: InOut<'a>) -> Result<(Operand, Operand)> {
        let (x, z) = x_z.raw();
        x_z.input_spec().require_broadcasts_to("an input", &self.shape)?;
        x_z.output_spec().require_broadcasts_to("an output", &self.shape)?;
        let (rank, is_per_lane) = (self.shape.len(), self.is_per_lane(z));
        let fits = |axis| {
            length_along(z.layout.shape(), axis, rank) == self.shape[axis]
                || (is_per_lane && self.runs_along(axis))
        };
        require_shape!(
            (0..rank).all(fits),
            "an output must have shape {} or one value for each lane, but is {}",
            self.shape,
            x_z.output_spec()
        );
        let output =
            self.add(z, if is_per_lane { Role::PerLaneOutput } else { Role::WholeOutput })?;
        Ok((if x_z.is_in_place() { output } else { self.add(x, Role::Input)? }, output))
    }

    /// Walks each lane in row-major order, whatever the strides, as a search needs.
    pub(crate) fn in_order(self) -> Self {
        Lanes { keeps_order: true, ..self }
    }

    /// For a program that reads its lanes once, for two totals at most, and takes half the slots at most.
    #[doc(hidden)]
    pub fn in_one_pass(self) -> Self {
        Lanes { grouping: Grouping::OnePass, ..self }
    }

    /// Runs `program` on every group of lanes.
    pub fn run(self, program: impl Fn(&mut Group) + Sync) {
        self.run_dyn(&program);
    }

    /// [`run`](Self::run), with all the passes compiled into one function too, for lanes that
    /// are one row of floats. That is up to twice as fast, and takes as long again to build.
    ///
    /// The first and the last of `arrays` are fetched ahead, so make those the large ones.
    #[inline]
    pub fn run_fused<const N: usize>(self, arrays: [Operand; N], program: impl Program<N>) {
        Lanes { grouping: Grouping::Fused, ..self }.run(|group| group.run_fused(arrays, program));
    }

    fn run_dyn(&self, program: &(dyn Fn(&mut Group) + Sync)) {
        // An empty array can have any number of lanes.
        let is_written = |(array, role): (&StridedArray, &Role)| {
            *role != Role::Input && !array.layout.is_empty()
        };
        if !self.arrays.iter().zip(&self.roles).any(is_written) {
            return;
        }
        let walk = Walk::new(self);
        let (groups, per_group) = (walk.groups(), walk.values_per_group().max(1));
        let passes = if self.grouping == Grouping::OnePass { 1 } else { USUAL_PASSES };
        let workers =
            workers_for(self.launch, groups.saturating_mul(per_group), VALUES_PER_THREAD / passes);
        // The threads share the groups, or each pass where there are too few of those.
        let shares_groups =
            groups >= 4 * workers || groups.is_multiple_of(workers) || walk.segments == 1;
        let (over_groups, within) = if shares_groups { (workers, 1) } else { (1, workers) };
        let per_task = (VALUES_PER_TASK / per_group).max(1);
        for_each_task(self.launch, over_groups, groups.div_ceil(per_task), &|_, task| {
            let indices = task * per_task..groups.min((task + 1) * per_task);
            match walk.staged {
                0 => {
                    Group::for_each(&walk, within, indices.map(|index| walk.group(index)), program)
                }
                _ => stage::run_each(&walk, indices, program),
            }
        });
    }

    fn add(&mut self, array: RawView<'a>, role: Role) -> Result<Operand> {
        if self.arrays.len() == MAX_OPERANDS {
            return Err(ArrayError::Value(format!("lanes take {MAX_OPERANDS} arrays at most")));
        }
        if self.bundle > 1 && !self.is_per_lane(array) {
            self.whole |= 1 << self.arrays.len();
        }
        // SAFETY: the array is borrowed as its role needs, and each group of lanes is one task's.
        self.arrays.push(unsafe { StridedArray::new(array, role != Role::Input) });
        self.roles.push(role);
        Ok(Operand(Place::Array(self.arrays.len() - 1)))
    }

    fn runs_along(&self, axis: usize) -> bool {
        self.along >> axis & 1 == 1
    }

    fn is_per_lane(&self, array: RawView) -> bool {
        let rank = self.shape.len();
        (0..rank).all(|axis| {
            !self.runs_along(axis) || length_along(array.layout.shape(), axis, rank) == 1
        })
    }
}

/// The length of `shape` along an axis of one with `rank` axes that it broadcasts to.
fn length_along(shape: &[usize], axis: usize, rank: usize) -> usize {
    (axis + shape.len()).checked_sub(rank).map_or(1, |own| shape[own])
}
