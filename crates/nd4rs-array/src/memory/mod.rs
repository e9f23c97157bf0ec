//! Many arrays in few buffers, for nd4rs-graph, which plans where each lies and has no unsafe code.
//!
//! A [`Place`] says where an array lies. An [`Access`] is the places that one call reads and writes,
//! checked once to be apart. [`Memory`] holds the buffers, and lends an access its views.

mod arena;
mod place;

pub use arena::Arena;
pub use place::{Access, Base, Place};

use crate::raw::Strided;
use crate::{RawView, View, ViewMut};

/// An array that is lent to a [`Memory`].
#[derive(Debug)]
pub enum Lent<'a> {
    /// To be read.
    Shared(View<'a>),
    /// To be read and written.
    Exclusive(ViewMut<'a>),
}

/// An arena, and the arrays that [`Base::Lent`] counts.
///
/// Its methods panic on a place that does not lie within its base.
#[derive(Debug)]
pub struct Memory<'a> {
    /// The arena.
    pub arena: &'a mut Arena,
    /// The other arrays.
    pub lent: Vec<Lent<'a>>,
}

impl Memory<'_> {
    /// The array at `place`.
    #[inline(always)]
    pub fn view<'m>(&'m self, place: &'m Place) -> View<'m> {
        match (place.base, place.start) {
            (Base::Lent(index), None) => match &self.lent[index] {
                Lent::Shared(view) => view.view(),
                Lent::Exclusive(view) => view.view(),
            },
            // SAFETY: nothing is written while `self` is borrowed.
            _ => unsafe { View::new(self.locate(place)) },
        }
    }

    /// Appends a view of each place that `access` reads to `inputs`, and of the others to `outputs`.
    #[inline]
    pub fn lend<'m>(
        &'m mut self,
        access: &'m Access,
        inputs: &mut Vec<View<'m>>,
        outputs: &mut Vec<ViewMut<'m>>,
    ) {
        let this = &*self;
        inputs.extend(access.reads().iter().map(|place| this.view(place)));
        // SAFETY: the memory is borrowed exclusively, and each of these places is lent once.
        outputs.extend(access.writes().iter().map(|place| unsafe { this.view_mut(place) }));
    }

    /// [`lend`](Self::lend) on the stack, for an access that reads `N` places and writes one.
    #[inline(always)]
    pub fn lend_few<'m, const N: usize>(
        &'m mut self,
        access: &'m Access,
    ) -> ([View<'m>; N], [ViewMut<'m>; 1]) {
        let this = &*self;
        // SAFETY: as for `lend`.
        let output = unsafe { this.view_mut(&access.writes()[0]) };
        (std::array::from_fn(|index| this.view(&access.reads()[index])), [output])
    }

    /// # Safety
    ///
    /// `place` must be one that an [`Access`] writes, and so reach each element once. Nothing but views
    /// of that access's other places may be used beside the result.
    #[inline(always)]
    unsafe fn view_mut<'m>(&'m self, place: &'m Place) -> ViewMut<'m> {
        if let Base::Lent(index) = place.base {
            assert!(matches!(self.lent[index], Lent::Exclusive(_)), "it is lent to be written");
        }
        // SAFETY: the caller's promise.
        unsafe { ViewMut::new(self.locate(place)) }
    }

    /// The place of `part`, if it was made by rearranging the view of `whole`.
    pub fn place_of(&self, part: &View, whole: &Place) -> Option<Place> {
        let base = self.base(whole);
        let start = part.raw().first.addr().checked_sub(base.first.addr())?;
        let place = Place::strided(whole.base, part.dtype(), start, part.layout().clone())?;
        let holds_it = part.dtype() == whole.dtype
            && base.layout.is_contiguous()
            && place.span.end <= base.layout.len() * base.dtype.size()
            && (whole.start.is_none() || whole.contains(&place));
        holds_it.then_some(place)
    }

    #[inline]
    fn base(&self, place: &Place) -> RawView<'_> {
        match place.base {
            Base::Arena => self.arena.bank(place.dtype),
            Base::Lent(index) => match &self.lent[index] {
                Lent::Shared(view) => view.raw(),
                Lent::Exclusive(view) => view.raw(),
            },
        }
    }

    #[inline(always)]
    fn locate<'m>(&'m self, place: &'m Place) -> Strided<'m> {
        place.within(self.base(place))
    }
}
