use std::fmt;
use std::sync::Arc;

use nd4rs_array::{Array, Spec, SpecRef};

use crate::Result;

/// Arrays of up to this many values may be shapes or axes, so their values are carried with their specs.
pub(super) const SMALL: usize = 2 * nd4rs_array::MAX_RANK;

/// The elements of a constant, a weight or a state. Clones share them.
#[derive(Clone)]
pub(crate) enum Data {
    /// Row-major.
    Held(Arc<Array>),
    /// Still in a file, so that it can go straight to where it stays.
    Deferred {
        spec: Spec,
        read: Arc<dyn Fn() -> Result<Array> + Send + Sync>,
        /// How many changes follow the reading.
        changes: usize,
    },
}

impl Data {
    /// A small array is read at once.
    pub(crate) fn deferred(
        spec: Spec,
        read: impl Fn() -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Data> {
        Ok(if spec.spec().len() <= SMALL {
            read()?.into()
        } else {
            Data::Deferred { spec, read: Arc::new(read), changes: 0 }
        })
    }

    /// What `change` will make of an array that is still in a file. The changes nest, so they stay few.
    pub(crate) fn then(
        &self,
        spec: Spec,
        change: impl Fn(Arc<Array>) -> Result<Array> + Send + Sync + 'static,
    ) -> Option<Data> {
        let Data::Deferred { changes: changes @ ..8, .. } = self else { return None };
        let earlier = self.clone();
        Some(Data::Deferred {
            spec,
            read: Arc::new(move || change(earlier.load()?)),
            changes: changes + 1,
        })
    }

    /// A column-major array is copied.
    pub(crate) fn row_major(array: Array) -> Result<Data> {
        Ok(if array.layout().is_contiguous() { array } else { array.view().to_array()? }.into())
    }

    pub(crate) fn spec(&self) -> SpecRef<'_> {
        match self {
            Data::Held(array) => array.spec(),
            Data::Deferred { spec, .. } => spec.spec(),
        }
    }

    pub(crate) fn byte_size(&self) -> usize {
        self.spec().byte_size().unwrap_or(usize::MAX)
    }

    pub(crate) fn if_small(&self) -> Option<&Arc<Array>> {
        match self {
            Data::Held(array) if array.len() <= SMALL => Some(array),
            _ => None,
        }
    }

    /// The spec, with the values if they are few.
    pub(crate) fn known_spec(&self) -> Spec {
        self.if_small().map_or_else(|| self.spec().into(), |array| Spec::with_values(array.clone()))
    }

    /// # Panics
    ///
    /// If it is still in a file.
    pub(crate) fn held_mut(&mut self) -> &mut Arc<Array> {
        let Data::Held(array) = self else { panic!("the array has been read") };
        array
    }

    pub(crate) fn load(&self) -> Result<Arc<Array>> {
        match self {
            Data::Held(array) => Ok(Arc::clone(array)),
            Data::Deferred { read, .. } => read().map(Arc::new),
        }
    }
}

/// Copies `array` if it is shared, so that `Arc::get_mut` succeeds. Unlike `make_mut`, it can fail.
pub(crate) fn make_unique(array: &mut Arc<Array>) -> Result {
    if Arc::get_mut(array).is_none() {
        *array = Arc::new(array.view().to_array()?);
    }
    Ok(())
}

impl From<Array> for Data {
    fn from(array: Array) -> Data {
        Data::Held(Arc::new(array))
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec().fmt(f)
    }
}
