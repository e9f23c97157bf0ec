use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use crate::{ArrayError, DType, Result, require_shape};

/// The most axes that an array may have.
pub const MAX_RANK: usize = 32;

const INLINE_RANK: usize = 6;

/// One number for each axis. `SmallVec` would do, but its copies double the cost of a small call.
#[derive(Clone)]
pub(crate) enum PerAxis<T> {
    Inline(u8, [T; INLINE_RANK]),
    Heap(Box<[T]>),
}

impl<T: Copy + Default> PerAxis<T> {
    #[inline]
    pub(crate) fn from_fn(rank: usize, mut value: impl FnMut(usize) -> T) -> Self {
        if rank > INLINE_RANK {
            return Self::Heap((0..rank).map(value).collect());
        }
        let values =
            std::array::from_fn(|axis| if axis < rank { value(axis) } else { T::default() });
        Self::Inline(rank as u8, values)
    }

    #[inline]
    pub(crate) fn new(values: &[T]) -> Self {
        Self::from_fn(values.len(), |axis| values[axis])
    }
}

impl<T> Deref for PerAxis<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Inline(rank, values) => &values[..usize::from(*rank).min(INLINE_RANK)],
            Self::Heap(values) => values,
        }
    }
}

impl<T> DerefMut for PerAxis<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Inline(rank, values) => &mut values[..usize::from(*rank).min(INLINE_RANK)],
            Self::Heap(values) => values,
        }
    }
}

/// An owned list of axis lengths, which allocates nothing up to rank 6.
///
/// It dereferences to `[usize]`. Limits are checked when an array of the shape is made.
#[derive(Clone)]
pub struct Shape(pub(crate) PerAxis<usize>);

impl Shape {
    /// The shape that both `a` and `b` broadcast to, by NumPy's rule.
    pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Shape> {
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        let mut shape = Shape::from(long);
        for (length, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
            require_shape!(
                *length == other || *length == 1 || other == 1,
                "shapes {} and {} do not broadcast",
                Shape::from(a),
                Shape::from(b)
            );
            if *length == 1 {
                *length = other;
            }
        }
        Ok(shape)
    }
}

impl Deref for Shape {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl DerefMut for Shape {
    #[inline]
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.0
    }
}

impl AsRef<[usize]> for Shape {
    #[inline]
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl From<&[usize]> for Shape {
    #[inline]
    fn from(lengths: &[usize]) -> Self {
        Shape(PerAxis::new(lengths))
    }
}

impl<const RANK: usize> From<[usize; RANK]> for Shape {
    #[inline]
    fn from(lengths: [usize; RANK]) -> Self {
        Shape(PerAxis::new(&lengths))
    }
}

impl FromIterator<usize> for Shape {
    fn from_iter<I: IntoIterator<Item = usize>>(lengths: I) -> Self {
        collect(&mut lengths.into_iter())
    }
}

/// Not generic, because shapes are collected in a hundred places.
fn collect(lengths: &mut dyn Iterator<Item = usize>) -> Shape {
    let mut lengths = lengths.fuse();
    let mut inline = [0; INLINE_RANK];
    let rank = inline.iter_mut().zip(&mut lengths).map(|(slot, length)| *slot = length).count();
    Shape(match lengths.next() {
        None => PerAxis::Inline(rank as u8, inline),
        Some(next) => PerAxis::Heap(inline.into_iter().chain([next]).chain(lengths).collect()),
    })
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Shape {}

impl Hash for Shape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

/// Writes `[32,784]`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<_> = self.iter().map(usize::to_string).collect();
        write!(f, "[{}]", lengths.join(","))
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Turns an axis that may count from the end, as −1 does, into an index below `rank`.
pub fn resolve_axis(axis: i64, rank: usize) -> Result<usize> {
    let index = if axis < 0 { axis.saturating_add_unsigned(rank as u64) } else { axis };
    usize::try_from(index).ok().filter(|&index| index < rank).ok_or(ArrayError::Axis { axis, rank })
}

/// The number of elements, if an array of this type and shape can exist.
///
/// The lengths of an empty array are bounded too, so that no product of them overflows later.
#[inline]
pub(crate) fn checked_len(dtype: DType, shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        return Err(ArrayError::Rank { rank: shape.len() });
    }
    let bytes =
        shape.iter().try_fold(dtype.size(), |bytes, &length| bytes.checked_mul(length.max(1)));
    match bytes {
        Some(bytes) if bytes <= isize::MAX as usize => Ok(shape.iter().product()),
        _ => Err(ArrayError::too_large(dtype, shape)),
    }
}

/// Compares in line: for a few axes, a call to `memcmp` costs more than the comparison.
#[inline]
pub(crate) fn same_shape(a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}
