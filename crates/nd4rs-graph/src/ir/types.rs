//! What is known of a value before any run.
//!
//! Shape functions take numbers, not names. So a shape that depends on named lengths is worked out for
//! four *probes*, which give those lengths numbers. What the probes agree on is likely to be fixed. That
//! is no proof, so a rewrite may rely on it only where being wrong costs time or gives an error.

use std::fmt;
use std::sync::Arc;

use nd4rs_array::{DType, Spec, resolve_axis};

use super::inference::has_values;
use crate::Dim;

pub(super) const PROBES: usize = 4;
/// The probe that gives each name another number.
pub(super) const DISTINCT: usize = 2;

/// What `probe` takes named length number `index` to be.
fn probed_length(probe: usize, index: usize) -> usize {
    // Networks halve an image up to five times.
    const UNIT: usize = 32;
    // An axis of 1 broadcasts and is squeezed, two names can mean one length or two, and sound is long.
    [1, 2 * UNIT, (3 + 2 * index) * UNIT, 1440 * UNIT][probe]
}

#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub(crate) dtype: DType,
    specs: Specs,
}

/// A spec carries its values if they are few, and follow from constants and shapes.
#[derive(Clone, Debug)]
enum Specs {
    /// No named length has a part in it.
    Exact(Spec),
    /// A probe has none if an op refused its lengths, or if the shape depends on the data.
    Probed(Arc<[Option<Spec>; PROBES]>),
}

impl Type {
    pub(crate) fn exact(spec: Spec) -> Type {
        Type { dtype: spec.dtype(), specs: Specs::Exact(spec) }
    }

    pub(crate) fn scalar(dtype: DType) -> Type {
        Type::exact(Spec::new(dtype, []))
    }

    pub(crate) fn unknown(dtype: DType) -> Type {
        Type::probed(dtype, |_| None)
    }

    pub(super) fn probed(dtype: DType, spec: impl FnMut(usize) -> Option<Spec>) -> Type {
        Type { dtype, specs: Specs::Probed(Arc::new(std::array::from_fn(spec))) }
    }

    pub(super) fn of_input(
        dtype: DType,
        dims: &[Dim],
        mut index_of: impl FnMut(&str) -> usize,
    ) -> Type {
        let mut spec = |probe| {
            let length = |dim: &Dim| match dim {
                Dim::Fixed(length) => *length,
                Dim::Named(name) => probed_length(probe, index_of(name)),
            };
            Spec::new(dtype, dims.iter().map(length).collect::<Vec<_>>())
        };
        match dims.iter().all(|dim| matches!(dim, Dim::Fixed(_))) {
            true => Type::exact(spec(0)),
            false => Type::probed(dtype, |probe| Some(spec(probe))),
        }
    }

    /// The type of another value, whose shape follows from this one's, and whose values do not.
    pub(super) fn reshaped(&self, shape: impl Fn(&[usize]) -> Option<Vec<usize>>) -> Type {
        let spec = |probe| Some(Spec::new(self.dtype, shape(self.probe(probe)?.shape())?));
        match spec(0).filter(|_| self.if_exact().is_some()) {
            Some(spec) => Type::exact(spec),
            None => Type::probed(self.dtype, spec),
        }
    }

    pub(crate) fn if_exact(&self) -> Option<&Spec> {
        match &self.specs {
            Specs::Exact(spec) => Some(spec),
            Specs::Probed(_) => None,
        }
    }

    pub(super) fn probe(&self, probe: usize) -> Option<&Spec> {
        match &self.specs {
            Specs::Exact(spec) => Some(spec),
            Specs::Probed(specs) => specs[probe].as_ref(),
        }
    }

    fn shape(&self, probe: usize) -> Option<&[usize]> {
        self.probe(probe).map(Spec::shape)
    }

    fn shapes(&self) -> impl Iterator<Item = &[usize]> {
        (0..PROBES).filter_map(|probe| self.shape(probe))
    }

    pub(crate) fn rank(&self) -> Option<usize> {
        let rank = self.shapes().next()?.len();
        self.shapes().all(|shape| shape.len() == rank).then_some(rank)
    }

    /// Each length, where it is fixed.
    pub(crate) fn dims(&self) -> Option<Vec<Option<usize>>> {
        self.rank().map(|_| self.lengths().collect())
    }

    /// [`dims`](Self::dims), with none for a rank that is not known.
    pub(crate) fn lengths(&self) -> impl Iterator<Item = Option<usize>> {
        (0..self.rank().unwrap_or(0)).map(|axis| {
            let length = self.shapes().next()?[axis];
            let all_agree = self.shapes().all(|shape| shape[axis] == length);
            (all_agree && self.shapes().count() > 1).then_some(length)
        })
    }

    /// The length of `axis`, unless the probes show that it varies.
    pub(crate) fn likely_length(&self, axis: i64) -> Option<usize> {
        let axis = resolve_axis(axis, self.rank()?).ok()?;
        let length = self.shapes().next()?[axis];
        self.shapes().all(|shape| shape[axis] == length).then_some(length)
    }

    /// The number of the named length that `axis` is, if it is one.
    pub(crate) fn named_length(&self, axis: usize) -> Option<usize> {
        let step = probed_length(DISTINCT, 1) - probed_length(DISTINCT, 0);
        let index = self.shape(DISTINCT)?[axis].checked_sub(probed_length(DISTINCT, 0))? / step;
        (0..PROBES)
            .all(|probe| {
                self.shape(probe).is_none_or(|shape| shape[axis] == probed_length(probe, index))
            })
            .then_some(index)
    }

    /// Its size, at the smallest named lengths that are known to be valid.
    pub(crate) fn least_bytes(&self) -> Option<usize> {
        (0..PROBES).find_map(|probe| self.probe(probe))?.byte_size().ok()
    }

    /// Whether the two are likely to have one shape, whatever the named lengths are.
    pub(crate) fn has_shape_of(&self, other: &Type) -> bool {
        self.shape(DISTINCT).is_some()
            && (0..PROBES).all(|probe| self.shape(probe) == other.shape(probe))
    }

    /// For two types of one value, whether they tell as much of it.
    pub(crate) fn tells_as_much_as(&self, other: &Type) -> bool {
        let is_exact = self.if_exact().is_some();
        let agree = |probe| match (self.probe(probe), other.probe(probe)) {
            (Some(a), Some(b)) => {
                a.shape() == b.shape() && has_values(a.spec()) == has_values(b.spec())
            }
            (a, b) => a.is_none() && b.is_none(),
        };
        (self.dtype, is_exact) == (other.dtype, other.if_exact().is_some())
            && (0..if is_exact { 1 } else { PROBES }).all(agree)
    }

    /// Whether nothing is known against their having one shape.
    pub(crate) fn may_have_shape_of(&self, other: &Type) -> bool {
        let (Some(own), Some(others)) = (self.dims(), other.dims()) else { return true };
        let may_agree =
            |(a, b): (&Option<usize>, Option<usize>)| a.zip(b).is_none_or(|(a, b)| a == b);
        own.len() == others.len() && own.iter().zip(others).all(may_agree)
    }

    /// Whether a value of this type can stand in for one of `other`'s, as far as that is known.
    pub(crate) fn can_replace(&self, other: &Type) -> bool {
        let agrees =
            |probe| other.shape(probe).is_none_or(|shape| self.shape(probe) == Some(shape));
        self.dtype == other.dtype && (0..PROBES).all(agrees)
    }
}

/// Writes `f32[?,64]`, or `f32[…]` if even the rank is not known.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(dims) = self.dims() else { return write!(f, "{}[…]", self.dtype) };
        let word =
            |length: Option<usize>| length.map_or("?".to_owned(), |length| length.to_string());
        write!(f, "{}[{}]", self.dtype, dims.into_iter().map(word).collect::<Vec<_>>().join(","))
    }
}
