//! Collects the specs that a shape function reports, or compares them with a caller's outputs.

use nd4rs_array::{Array, ArrayError, DType, Spec, SpecRef, ViewMut};
use smallvec::SmallVec;

use crate::descriptor::Arity;
use crate::expansion::TypeRule;
use crate::{Args, Error, LaunchContext, Op, Result};

/// Bounds the work of a call that asks for any number of empty outputs.
const MAX_OUTPUTS: usize = 1 << 20;

/// What output number `at` costs a call that allocates it, beside its values. The first few are free,
/// so that an ordinary call needs just the bytes of its arrays.
pub(crate) fn listing_bytes(at: usize, spec: SpecRef) -> usize {
    const FREE: usize = 8;
    // A list that grows can have room for twice its specs, and holds them once more while it moves.
    const EACH: usize = 3 * size_of::<Spec>() + size_of::<Array>() + 2 * size_of::<ViewMut>();
    if at < FREE { 0 } else { EACH + 4 * size_of_val(spec.shape()) }
}

/// What becomes of the specs that a shape function reports.
#[derive(Debug)]
pub(crate) enum Target<'a> {
    Collect(&'a mut SmallVec<[Spec; 3]>),
    /// No shape is worked out, and the first outputs' types are written here.
    Types(&'a mut [DType]),
    Compare(&'a [ViewMut<'a>]),
    InPlace(&'a [ViewMut<'a>]),
    /// `Compare` or `InPlace`, for outputs that the host cannot view.
    Remote {
        given: &'a [SpecRef<'a>],
        in_place: bool,
    },
}

/// An output that the call leaves out, but that the body writes all the same.
#[derive(Debug)]
pub(crate) struct Unwanted {
    /// The number of the caller's outputs that come before it.
    pub(crate) after: usize,
    pub(crate) spec: Spec,
}

/// Where the outputs that a body gets differ from the declared ones, and from the caller's.
#[derive(Debug, Default)]
pub(crate) struct Gaps {
    /// A bit for each declared output that the body does not get: the call has none, or skips it.
    pub(crate) absent: u64,
    pub(crate) unwanted: Vec<Unwanted>,
}

/// Takes the specs of a call's outputs, one by one. Comparing them builds none.
#[derive(Debug)]
pub(crate) struct Outputs<'a> {
    op: &'static Op,
    target: Target<'a>,
    launch: &'a LaunchContext,
    args: &'a Args,
    gaps: &'a mut Gaps,
    /// The specs so far, and those of them that the call does not leave out.
    reported: usize,
    count: usize,
    /// The bytes that the listed specs cost.
    listed: usize,
}

impl<'a> Outputs<'a> {
    #[inline]
    pub(crate) fn new(
        op: &'static Op,
        launch: &'a LaunchContext,
        args: &'a Args,
        target: Target<'a>,
        gaps: &'a mut Gaps,
    ) -> Self {
        Outputs { op, target, launch, args, gaps, reported: 0, count: 0, listed: 0 }
    }

    /// The declared output that the next spec is for, and its place in a variadic one.
    #[inline]
    pub(crate) fn position(&self) -> (usize, Option<usize>) {
        position(self.op, self.reported)
    }

    #[inline(always)]
    pub(crate) fn wants_only_types(&self) -> bool {
        matches!(self.target, Target::Types(_))
    }

    /// Whether it took the types.
    #[cold]
    pub(crate) fn take_types(&mut self, rule: TypeRule) -> bool {
        let Target::Types(types) = &mut self.target else { return false };
        for (index, dtype) in types.iter_mut().enumerate() {
            let (declared, place) = position(self.op, index);
            *dtype = rule(declared, place);
        }
        true
    }

    pub(crate) fn push(&mut self, dtype: DType, shape: &[usize]) -> Result {
        // The usual case comes first, where it needs no stack frame.
        if let Target::Compare(given) | Target::InPlace(given) = self.target
            && let Some(given) = given.get(self.count).map(ViewMut::spec)
            && (given.dtype() == dtype && given.has_shape(shape))
            && (self.args.omitted().is_empty() && self.reported < MAX_OUTPUTS)
        {
            (self.reported, self.count) = (self.reported + 1, self.count + 1);
            return Ok(());
        }
        self.take(SpecRef::new(dtype, shape))
    }

    #[inline(never)]
    fn take(&mut self, spec: SpecRef) -> Result {
        if self.reported == MAX_OUTPUTS {
            let message = format!("a call may have {MAX_OUTPUTS} outputs at most");
            return Err(ArrayError::Value(message).into());
        }
        if !self.args.omitted().is_empty()
            && self.args.omits(self.op.outputs()[self.position().0].name)
        {
            return self.omit(spec);
        }
        let given = match &mut self.target {
            Target::Collect(specs) => {
                list(spec, self.reported, &mut self.listed, self.launch.memory_left())?;
                specs.push(spec.into());
                None
            }
            Target::Compare(given) | Target::InPlace(given) => {
                given.get(self.count).map(ViewMut::spec)
            }
            Target::Remote { given, .. } => given.get(self.count).copied(),
            Target::Types(_) => None,
        };
        if let Some(given) = given
            && !(given.dtype() == spec.dtype() && given.has_shape(spec.shape()))
        {
            return self.refuse(given, spec);
        }
        (self.reported, self.count) = (self.reported + 1, self.count + 1);
        Ok(())
    }

    /// Passes over the next declared output, if it is optional.
    pub(crate) fn pass(&mut self) {
        if self.op.outputs().get(self.reported).is_some_and(|next| next.arity == Arity::Optional) {
            self.gaps.absent |= 1 << self.reported;
            self.reported += 1;
        }
    }

    #[cold]
    fn omit(&mut self, spec: SpecRef) -> Result {
        let (declared, _) = self.position();
        if self.op.skippable_outputs().contains(&declared) {
            self.gaps.absent |= 1 << declared;
        } else {
            list(spec, self.reported, &mut self.listed, self.launch.memory_left())?;
            self.gaps.unwanted.push(Unwanted { after: self.count, spec: spec.into() });
        }
        self.reported += 1;
        Ok(())
    }

    #[cold]
    fn refuse(&self, given: SpecRef, needed: SpecRef) -> Result {
        let (declared, _) = self.position();
        let name = self.op.outputs()[declared].name;
        if let Target::InPlace(_) | Target::Remote { in_place: true, .. } = self.target
            && let Some(&(input, _)) = self.op.in_place().iter().find(|pair| pair.1 == declared)
        {
            let reason =
                format!("{} is {given} but {name} is {needed}", self.op.inputs()[input].name);
            return Err(Error::NotInPlace { op: self.op.name(), reason });
        }
        given.require_type(name, needed.dtype())?;
        Ok(given.require_shape(name, needed.shape())?)
    }

    #[inline]
    pub(crate) fn finish(&self) -> Result {
        let found = match self.target {
            Target::Collect(_) | Target::Types(_) => self.count,
            Target::Compare(given) | Target::InPlace(given) => given.len(),
            Target::Remote { given, .. } => given.len(),
        };
        if found == self.count {
            return Ok(());
        }
        Err(Error::OutputCount { op: self.op.name(), expected: self.count, found })
    }
}

#[inline]
fn position(op: &Op, index: usize) -> (usize, Option<usize>) {
    let declared = index.min(op.outputs().len() - 1);
    let is_variadic = op.outputs()[declared].arity == Arity::Variadic;
    (declared, is_variadic.then_some(index - declared))
}

/// Adds what output number `at` costs to `listed`, which may reach `allowed`.
fn list(spec: SpecRef, at: usize, listed: &mut usize, allowed: usize) -> Result {
    spec.byte_size()?;
    *listed += listing_bytes(at, spec);
    if *listed > allowed { Err(ArrayError::memory_limit(*listed, allowed).into()) } else { Ok(()) }
}
