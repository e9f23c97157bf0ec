//! Where each value of a plan lies, and for how long.

use std::ops::Range;

use nd4rs_array::memory::{Arena, Base, Lent, Place};
use nd4rs_array::{ArrayError, Spec, SpecRef};

use super::free_list::FreeList;
use super::plan::describe;
use super::require_like;
use crate::Result;
use crate::program::Routine;

/// The last read of what outlives the instructions.
const END: usize = usize::MAX;

pub(super) struct Placement<'r> {
    routine: &'r Routine,
    /// One for each slot so far.
    values: Vec<Placed>,
    /// Those of the states come first.
    blocks: Vec<Block>,
    free: [FreeList; 2],
    /// The caller's outputs, if it has given any.
    destinations: Vec<Place>,
}

struct Placed {
    /// With the values, if planning has worked them out.
    spec: Spec,
    /// It has none if it is only known, or if no step writes it.
    place: Option<Place>,
    /// It has none if it lies in an array that is not to be overwritten.
    block: Option<usize>,
}

/// Memory that a value shares with its views, and hands on to a result that overwrites it.
struct Block {
    /// The bank and the bytes. A state has none, and neither has a block that was freed.
    in_arena: Option<(usize, Range<usize>)>,
    last_read: Option<usize>,
}

impl<'r> Placement<'r> {
    /// `lent` are the routine's leaves, and then any outputs of the caller's.
    pub(super) fn new(routine: &'r Routine, lent: &[Lent]) -> Result<Self> {
        let mut places =
            lent.iter().enumerate().map(|(index, array)| Place::lent(index, describe(array).0));
        let (values, blocks, free, destinations) = Default::default();
        let mut placement = Placement { routine, values, blocks, free, destinations };
        let first_constant = routine.leaves() - routine.constants.len();
        for (slot, place) in places.by_ref().take(routine.leaves()).enumerate() {
            let place = place?;
            let spec = slot
                .checked_sub(first_constant)
                .map_or(place.spec().into(), |index| routine.constants[index].spec.clone());
            let block =
                (routine.inputs..first_constant).contains(&slot).then(|| placement.add_block(None));
            placement.push(spec, Some(place), block);
        }
        placement.destinations = places.collect::<Result<_, _>>()?;
        Ok(placement)
    }

    pub(super) fn sizes(&self) -> [usize; 2] {
        self.free.each_ref().map(FreeList::size)
    }

    pub(super) fn spec(&self, slot: usize) -> &Spec {
        &self.values[slot].spec
    }

    pub(super) fn place(&self, slot: usize) -> Option<&Place> {
        self.values[slot].place.as_ref()
    }

    pub(super) fn destination(&self, result: usize) -> Option<&Place> {
        self.destinations.get(result)
    }

    /// The whole of a state.
    pub(super) fn state(&self, state: usize) -> &Place {
        self.place(self.routine.inputs + state).expect("a state is lent")
    }

    /// Whether `place` is in a state.
    pub(super) fn is_in_state(&self, place: &Place) -> bool {
        let states = self.routine.inputs..self.routine.inputs + self.routine.state_names.len();
        matches!(place.base(), Base::Lent(index) if states.contains(&index))
    }

    /// Adds the next slot, which no step writes.
    pub(super) fn push_unwritten(&mut self, spec: Spec) {
        self.push(spec, None, None);
    }

    /// Adds the next slot, at `place` within the memory of `source`.
    pub(super) fn push_within(&mut self, source: usize, place: Place) {
        self.push(place.spec().into(), Some(place), self.values[source].block);
    }

    /// Adds the next slot, in memory that nothing reads during instruction `now`: the caller's output or the
    /// state that it is bound for, or else the arena.
    pub(super) fn push_fresh(&mut self, spec: Spec, now: usize) -> Result<Place> {
        let slot = self.values.len();
        let is_spent = |&state: &usize| self.blocks[state].last_read.is_none_or(|last| last < now);
        let (place, block) = if let Some(result) = self.direct_result(slot) {
            self.require_fit_for_result(result, spec.spec())?;
            (self.destinations[result].clone(), None)
        } else if let Some(state) = self.routine.slots[slot].next_of.filter(is_spent) {
            self.require_fit_for_state(state, spec.spec())?;
            (self.state(state).clone(), Some(state))
        } else {
            let (place, block) = self.allocate(spec.spec())?;
            (place, Some(block))
        };
        self.push(spec, Some(place.clone()), block);
        Ok(place)
    }

    /// Gives a slot that was only known a place in the arena.
    pub(super) fn materialize(&mut self, slot: usize) -> Result<Place> {
        let (place, block) = self.allocate(self.spec(slot).clone().spec())?;
        self.blocks[block].last_read = self.last_read(slot);
        (self.values[slot].place, self.values[slot].block) = (Some(place.clone()), Some(block));
        Ok(place)
    }

    /// Memory that is no slot's, with its block.
    pub(super) fn allocate(&mut self, spec: SpecRef) -> Result<(Place, usize)> {
        let (bank, bytes) = (Arena::bank_of(spec.dtype()), spec.byte_size()?);
        let bytes = self.free[bank]
            .take(bytes)
            .ok_or(ArrayError::memory_limit(usize::MAX, isize::MAX as usize))?;
        Ok((Place::in_arena(bytes.start, spec)?, self.add_block(Some((bank, bytes)))))
    }

    /// The result that `slot` can be written straight to, in the caller's memory.
    pub(super) fn direct_result(&self, slot: usize) -> Option<usize> {
        let uses = self.routine.slots[slot];
        // The caller's array can have any strides, so no view could be planned of it.
        uses.result.filter(|_| {
            !self.destinations.is_empty() && uses.last_read.is_none() && uses.next_of.is_none()
        })
    }

    /// Whether instruction `now` may overwrite its input at `position` with the value of slot `output`.
    pub(super) fn may_overwrite(&self, now: usize, position: usize, output: usize) -> bool {
        let instruction = &self.routine.instructions[now];
        let Placed { place: Some(place), block: Some(block), .. } =
            &self.values[instruction.inputs[position]]
        else {
            return false;
        };
        let shares_block = |other: usize| {
            instruction.reads_values[other]
                && self.values[instruction.inputs[other]].block == Some(*block)
        };
        let is_only_reader =
            (0..instruction.inputs.len()).all(|other| shares_block(other) == (other == position));
        let is_bound_there = place.is_whole() && self.routine.slots[output].next_of == Some(*block);
        self.blocks[*block].last_read == Some(now)
            && (place.is_contiguous() && is_only_reader && self.direct_result(output).is_none())
            && (self.blocks[*block].in_arena.is_some() || is_bound_there)
    }

    /// Frees what nothing reads after instruction `now`, of its operands that have been added.
    pub(super) fn release_operands(&mut self, now: usize) {
        let instruction = &self.routine.instructions[now];
        for slot in instruction.inputs.iter().copied().chain(instruction.outputs.clone()) {
            let block = self.values.get(slot).and_then(|value| value.block);
            if let Some(block) =
                block.filter(|&block| self.blocks[block].last_read.is_none_or(|last| last <= now))
            {
                self.release(block);
            }
        }
    }

    pub(super) fn release(&mut self, block: usize) {
        if let Some((bank, bytes)) = self.blocks[block].in_arena.take() {
            self.free[bank].give_back(bytes);
        }
    }

    pub(super) fn require_fit_for_result(&self, result: usize, spec: SpecRef) -> Result {
        require_like(&self.routine.result_names[result], self.destinations[result].spec(), spec)
    }

    pub(super) fn require_fit_for_state(&self, state: usize, spec: SpecRef) -> Result {
        require_like(&self.routine.state_names[state], spec, self.state(state).spec())
    }

    fn push(&mut self, spec: Spec, place: Option<Place>, block: Option<usize>) {
        if let Some(block) = block {
            self.blocks[block].last_read =
                self.blocks[block].last_read.max(self.last_read(self.values.len()));
        }
        self.values.push(Placed { spec, place, block });
    }

    fn add_block(&mut self, in_arena: Option<(usize, Range<usize>)>) -> usize {
        self.blocks.push(Block { in_arena, last_read: None });
        self.blocks.len() - 1
    }

    fn last_read(&self, slot: usize) -> Option<usize> {
        let uses = self.routine.slots[slot];
        if uses.result.is_some() || uses.next_of.is_some() { Some(END) } else { uses.last_read }
    }
}
