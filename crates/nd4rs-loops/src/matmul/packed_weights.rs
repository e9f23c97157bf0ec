//! Weights that are packed ahead of the products that use them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use nd4rs_array::{Array, ArrayError, DType, Placeholder, SpecRef, TypeSet, View, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use super::kernels;
use super::packing::PanelFormat;
use crate::strided::{Block, Extent, Span, StridedArray};
use crate::{Result, copy};

/// The weights of a dense layer, packed once into the form that the kernel reads.
///
/// Its [`view`](Self::view) is an ordinary view of the weights, so any op takes it, by name too. The
/// dense layers and `matmul` see that it is packed. A slice of it, a call at another SIMD level, or
/// one that is computed in another type (as `bf16` weights with an `f32` input can be), uses the
/// plain values, which are kept beside the packed ones until
/// [`into_packed_only`](Self::into_packed_only) frees them.
///
/// ```
/// use nd4rs_array::{Array, DType};
/// use nd4rs_execution::{LaunchContext, Scratch};
/// use nd4rs_loops::{Matmul, PackedWeights};
///
/// let launch = LaunchContext::global();
/// let w = PackedWeights::new(launch, &Array::from_vec(vec![2.0_f32, 3.0], [1, 2])?)?;
///
/// let (x, mut z) = (Array::from_vec(vec![10.0_f32], [1, 1])?, Array::zeros(DType::F32, [1, 2])?);
/// Matmul::new(launch, &x.view(), &w.view(), &mut z.view_mut())?.run();
/// assert_eq!(z.as_slice::<f32>()?, [20.0, 30.0]);
/// # Ok::<(), nd4rs_array::ArrayError>(())
/// ```
pub struct PackedWeights {
    plain: Plain,
    is_transposed: bool,
    format: PanelFormat,
    /// It may hold the panels of other weights too.
    buffer: Arc<Array>,
    /// The bytes of the buffer that are these weights' panels, with room to align them.
    bytes: Range<usize>,
}

enum Plain {
    Kept(Array),
    Freed(Placeholder),
}

pub(super) const ALIGNMENT: usize = 64;

impl PackedWeights {
    /// Packs a float matrix `[inputs, outputs]` for the SIMD level of `launch`.
    pub fn new<'a>(launch: &LaunchContext, w: impl Into<View<'a>>) -> Result<PackedWeights> {
        PackedWeights::pack(launch, &w.into(), false)
    }

    /// Packs a float matrix `[outputs, inputs]`, as PyTorch stores it, for calls with `transposed`.
    pub fn transposed<'a>(launch: &LaunchContext, w: impl Into<View<'a>>) -> Result<PackedWeights> {
        PackedWeights::pack(launch, &w.into(), true)
    }

    /// Frees the plain values, for weights that are only multiplied.
    ///
    /// The [`view`](Self::view) keeps its type and shape, and products give the same results. One
    /// that the packed form does not fit unpacks the weights into scratch memory, on every call. A
    /// product of a slice of them is refused, and so is every other use of their values.
    ///
    /// ```
    /// use nd4rs_array::{Array, DType};
    /// use nd4rs_execution::LaunchContext;
    /// use nd4rs_loops::PackedWeights;
    ///
    /// let w = Array::zeros(DType::F32, [784, 128])?;
    /// let w = PackedWeights::new(LaunchContext::global(), &w)?.into_packed_only();
    /// assert_eq!(w.view().shape(), [784, 128]);
    /// assert!(w.view().to_array().is_err());
    /// # Ok::<(), nd4rs_array::ArrayError>(())
    /// ```
    #[must_use]
    pub fn into_packed_only(self) -> PackedWeights {
        PackedWeights { plain: Plain::freed(self.view().spec()), ..self }
    }

    /// Packed-only weights in one buffer, which can have huge pages where each alone is too small.
    ///
    /// Each has a spec and whether it is transposed. `load` gives them by their indices, one at a time.
    #[doc(hidden)]
    pub fn packed_only_together<E: From<ArrayError>>(
        launch: &LaunchContext,
        all: &[(SpecRef, bool)],
        mut load: impl FnMut(usize) -> Result<Arc<Array>, E>,
    ) -> Result<Vec<PackedWeights>, E> {
        let (mut places, mut end) = (Vec::new(), 0_usize);
        for &(spec, is_transposed) in all {
            let (format, size) = panel_format(launch, spec, is_transposed)?;
            let start = end;
            end = end.saturating_add(size);
            places.push((format, start..end));
        }
        let mut buffer = Array::zeros(DType::U8, [end])?;
        for (index, ((format, bytes), &(spec, is_transposed))) in places.iter().zip(all).enumerate()
        {
            let w = load(index)?;
            w.spec().require_shape("w", spec.shape())?;
            let panels = &mut buffer.as_slice_mut()?[bytes.clone()];
            pack_into(launch, &w.view(), is_transposed, *format, panels);
        }
        let buffer = Arc::new(buffer);
        let weights = |((format, bytes), &(spec, is_transposed))| PackedWeights {
            plain: Plain::freed(spec),
            is_transposed,
            format,
            buffer: Arc::clone(&buffer),
            bytes,
        };
        Ok(places.into_iter().zip(all).map(weights).collect())
    }

    /// The weights, in the shape that they were given in.
    #[inline]
    pub fn view(&self) -> View<'_> {
        let view = match &self.plain {
            Plain::Kept(weights) => weights.view(),
            Plain::Freed(placeholder) => View::of_placeholder(placeholder),
        };
        view.with_hint(self)
    }

    fn pack(launch: &LaunchContext, w: &View, is_transposed: bool) -> Result<PackedWeights> {
        let (format, size) = panel_format(launch, w.spec(), is_transposed)?;
        w.require_plain("w")?;
        let _charge = launch.charge(size.saturating_add(w.spec().byte_size()?))?;
        let mut weights = Array::zeros(w.dtype(), w.shape())?;
        copy(launch, w, &mut weights.view_mut())?;
        let mut buffer = Array::zeros(DType::U8, [size])?;
        pack_into(launch, w, is_transposed, format, buffer.as_slice_mut()?);
        let (plain, buffer) = (Plain::Kept(weights), Arc::new(buffer));
        Ok(PackedWeights { plain, is_transposed, format, buffer, bytes: 0..size })
    }

    /// # Safety
    ///
    /// `self` must outlive the result.
    unsafe fn all_panels(&self) -> Block {
        let first = self.buffer.view().raw().first.wrapping_add(self.bytes.start);
        // SAFETY: those bytes are within the buffer, which is never written again.
        unsafe { panels_in(first, self.bytes.len(), self.format, false) }
    }

    /// The first panel, if `b` is the whole of these weights, and they were packed in `format`.
    pub(super) fn panels(&self, b: Block, extent: Extent, format: PanelFormat) -> Option<Block> {
        let weights = self.view();
        let weights = if self.is_transposed { weights.transpose() } else { weights };
        // SAFETY: `b` is a view that borrows these weights, so they outlive a product of it.
        let (own, panels) =
            unsafe { (StridedArray::new(weights.raw(), false).as_matrix(), self.all_panels()) };
        let is_same = weights.shape() == [extent.rows, extent.columns]
            && (own.address(), own.row_stride, own.column_stride)
                == (b.address(), b.row_stride, b.column_stride);
        (is_same && self.format == format).then_some(panels)
    }
}

impl Plain {
    fn freed(spec: SpecRef) -> Plain {
        let placeholder = Placeholder::new(spec.dtype(), [spec.shape()[0], spec.shape()[1]]);
        Plain::Freed(placeholder.expect("the weights are a float matrix"))
    }
}

/// How weights of this spec are packed, and the bytes that their panels need.
fn panel_format(
    launch: &LaunchContext,
    w: SpecRef,
    is_transposed: bool,
) -> Result<(PanelFormat, usize)> {
    w.require_type("w", TypeSet::FLOATS)?;
    require_shape!(w.rank() == 2, "w must be a matrix, but is {w}");
    let [rows, columns] = [is_transposed, !is_transposed].map(|axis| w.shape()[usize::from(axis)]);
    let acc_type = crate::work_type([w.dtype()]);
    let format = kernels::select(launch, acc_type, [w.dtype(); 2]).format();
    let shape = [format.panel_rows(rows), columns.next_multiple_of(format.nr)];
    Ok((format, SpecRef::new(acc_type, &shape).byte_size()? + ALIGNMENT))
}

fn pack_into(
    launch: &LaunchContext,
    w: &View,
    is_transposed: bool,
    format: PanelFormat,
    bytes: &mut [u8],
) {
    let b = if is_transposed { w.transpose() } else { w.view() };
    if !b.is_empty() {
        // SAFETY: both are borrowed, the bytes exclusively.
        let (block, panels) = unsafe {
            (
                StridedArray::new(b.raw(), false).as_matrix(),
                panels_in(bytes.as_mut_ptr(), bytes.len(), format, true),
            )
        };
        format.pack(launch, block, Extent { rows: b.shape()[0], columns: b.shape()[1] }, panels);
    }
}

/// An operand that was packed-only, with its plain values back in scratch memory.
#[derive(Debug)]
pub(super) struct Unpacked {
    /// In the shape that the weights were given in.
    weights: Scratch,
    /// Whether the operand is their transpose.
    is_transposed: bool,
}

impl Unpacked {
    /// Unpacks `view`, which [`View::is_packed_only`]. Errors name it `operand`.
    pub(super) fn new(launch: &LaunchContext, operand: &str, view: &View) -> Result<Unpacked> {
        let Some(packed) = view.hint::<PackedWeights>() else {
            return Err(ArrayError::Layout(format!(
                "{operand} is a slice or a reshaping of weights that are held only in packed form, \
                 which can only be multiplied whole ({operand} is {})",
                view.spec()
            )));
        };
        let whole = packed.view();
        let mut weights = launch.scratch(whole.dtype(), whole.shape())?;
        let b = weights.view_mut();
        let b = if packed.is_transposed { b.transpose() } else { b };
        let extent = Extent { rows: b.shape()[0], columns: b.shape()[1] };
        // SAFETY: the panels are borrowed, and the scratch is still this function's alone.
        let (panels, target) =
            unsafe { (packed.all_panels(), StridedArray::new(b.raw(), true).as_matrix()) };
        packed.format.unpack(launch, panels, extent, target);
        // A placeholder's transpose has an address of its own.
        Ok(Unpacked { weights, is_transposed: view.raw().first != whole.raw().first })
    }

    /// The values of the operand, which has `shape`.
    pub(super) fn view(&self, shape: &[usize]) -> Result<View<'_>> {
        let weights = self.weights.view();
        if self.is_transposed { weights.transpose() } else { weights }.broadcast(shape)
    }
}

/// The aligned part of so many `bytes` from `first` on.
///
/// # Safety
///
/// As for [`StridedArray::new`].
pub(super) unsafe fn panels_in(
    first: *mut u8,
    bytes: usize,
    format: PanelFormat,
    is_output: bool,
) -> Block {
    let start = first.wrapping_add(first.addr().wrapping_neg() % ALIGNMENT);
    let len = (bytes - ALIGNMENT) / format.acc_type.size();
    // SAFETY: the caller's promise, and the buffer has that many bytes to spare.
    Block::dense(unsafe { Span::new(start, len, format.acc_type, is_output) }, format.nr)
}

impl<'a> From<&'a PackedWeights> for View<'a> {
    #[inline]
    fn from(packed: &'a PackedWeights) -> View<'a> {
        packed.view()
    }
}

impl fmt::Debug for PackedWeights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PackedWeights").field(&self.view().spec()).finish()
    }
}
