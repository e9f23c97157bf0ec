use std::fmt;
use std::sync::Arc;

use crate::layout::broadcasts_to;
use crate::shape::{checked_len, same_shape};
use crate::{Array, ArrayError, DType, RawView, Result, Shape, TypeSet, View};

/// The type and shape of an array that need not exist. It prints as `f32[32,784]`.
///
/// A spec made from an [`Array`] also carries its values, for ops whose output shapes depend on them.
#[derive(Clone, PartialEq)]
pub struct Spec {
    dtype: DType,
    shape: Shape,
    values: Option<Arc<Array>>,
}

impl Spec {
    /// A spec with no known values.
    #[inline]
    pub fn new(dtype: DType, shape: impl AsRef<[usize]>) -> Spec {
        Spec { dtype, shape: shape.as_ref().into(), values: None }
    }

    /// The spec of `values`, which carries them.
    pub fn with_values(values: impl Into<Arc<Array>>) -> Spec {
        let values = values.into();
        Spec { dtype: values.dtype(), shape: values.shape().into(), values: Some(values) }
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// See [`SpecRef::byte_size`].
    pub fn byte_size(&self) -> Result<usize> {
        self.spec().byte_size()
    }

    /// The borrowed form, as shape functions take it.
    #[inline]
    pub fn spec(&self) -> SpecRef<'_> {
        match &self.values {
            Some(values) => values.spec(),
            None => SpecRef::new(self.dtype, &self.shape),
        }
    }
}

/// Keeps the type and the shape, and not the values.
impl From<SpecRef<'_>> for Spec {
    fn from(spec: SpecRef<'_>) -> Spec {
        Spec::new(spec.dtype, spec.shape)
    }
}

/// A borrowed [`Spec`], which any spec, array or view lends through its `spec` method.
///
/// Checks are written over this, so that asking for shapes finds the errors that running would.
#[derive(Clone, Copy)]
pub struct SpecRef<'a> {
    dtype: DType,
    shape: &'a [usize],
    values: Option<RawView<'a>>,
}

impl<'a> SpecRef<'a> {
    /// A spec with no known values.
    #[inline]
    pub fn new(dtype: DType, shape: &'a [usize]) -> Self {
        SpecRef { dtype, shape, values: None }
    }

    /// The elements of `array` must stay alive and unchanged for `'a`.
    #[inline]
    pub(crate) fn of(array: RawView<'a>) -> Self {
        SpecRef { dtype: array.dtype, shape: array.layout.shape(), values: Some(array) }
    }

    /// The type of the elements.
    #[inline]
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(self) -> &'a [usize] {
        self.shape
    }

    /// The number of axes.
    #[inline]
    pub fn rank(self) -> usize {
        self.shape.len()
    }

    /// The number of elements, or `usize::MAX` for a shape that has more.
    #[inline]
    pub fn len(self) -> usize {
        self.shape.iter().fold(1, |len, &length| len.saturating_mul(length))
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.shape.contains(&0)
    }

    /// The size of the elements in bytes. It fails if no such array can exist.
    #[inline]
    pub fn byte_size(self) -> Result<usize> {
        Ok(checked_len(self.dtype, self.shape)? * self.dtype.size())
    }

    /// The values, or an error that names `operand` if they are not known.
    #[inline]
    pub fn values(self, operand: &'static str) -> Result<View<'a>> {
        let values = self.values.ok_or(ArrayError::UnknownValues { operand })?;
        // SAFETY: the array that lent this spec is borrowed for `'a`.
        Ok(unsafe { View::new(values.into()) })
    }

    /// Whether the shape is `shape`.
    #[inline]
    pub fn has_shape(self, shape: &[usize]) -> bool {
        same_shape(self.shape, shape)
    }

    /// Refuses a type outside `allowed`, naming `operand`.
    #[inline]
    pub fn require_type(self, operand: &'static str, allowed: impl Into<TypeSet>) -> Result<()> {
        ArrayError::check_type(operand, allowed.into(), self.dtype)
    }

    /// Refuses any shape but `shape`, naming `operand`.
    #[inline]
    pub fn require_shape(self, operand: &str, shape: &[usize]) -> Result<()> {
        if self.has_shape(shape) { Ok(()) } else { Err(self.misfit(operand, "have shape", shape)) }
    }

    /// Refuses a shape that does not broadcast to `shape`, naming `operand`.
    #[inline]
    pub fn require_broadcasts_to(self, operand: &str, shape: &[usize]) -> Result<()> {
        if broadcasts_to(self.shape, shape) {
            Ok(())
        } else {
            Err(self.misfit(operand, "broadcast to", shape))
        }
    }

    #[cold]
    fn misfit(self, operand: &str, must: &str, shape: &[usize]) -> ArrayError {
        ArrayError::Shape(format!("{operand} must {must} {}, but is {self}", Shape::from(shape)))
    }
}

impl fmt::Display for SpecRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{}", self.dtype, Shape::from(self.shape)))
    }
}

impl fmt::Debug for SpecRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec().fmt(f)
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
