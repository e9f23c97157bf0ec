use std::ops::Range;

use nd4rs_array::{Array, ArrayError, DType, Element, Shape, SpecRef};
use nd4rs_declarable::Args;
use nd4rs_dispatch::match_dtype;
use rand::Rng;
use rand::rngs::SmallRng;

/// A valid call of an op, whose input types are left to the checks.
///
/// ```
/// use nd4rs_declarable::Args;
/// use nd4rs_verify::Sample;
///
/// let sample = Sample::new().input([4, 3]).input_in([3], 0.5..2.0).args(Args::new().t([0.1]));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sample {
    pub(crate) inputs: Vec<Input>,
    pub(crate) args: Args,
    pub(crate) is_largest: bool,
    pub(crate) unprobed: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Random(Shape, Range<f64>),
    Exact(Array),
}

impl Sample {
    /// A call with no inputs and no arguments.
    pub fn new() -> Sample {
        Sample::default()
    }

    /// Adds an input of random values from −8 to 8.
    pub fn input(self, shape: impl AsRef<[usize]>) -> Sample {
        self.input_in(shape, -8.0..8.0)
    }

    /// Adds an input of random values in `range`. As an integer type, they are rounded down.
    pub fn input_in(mut self, shape: impl AsRef<[usize]>, range: Range<f64>) -> Sample {
        self.inputs.push(Input::Random(shape.as_ref().into(), range));
        self
    }

    /// Adds an input with exactly these values, such as axes or indices.
    pub fn values(mut self, values: Array) -> Sample {
        self.inputs.push(Input::Exact(values));
        self
    }

    /// Sets the arguments.
    pub fn args(self, args: Args) -> Sample {
        Sample { args, ..self }
    }

    /// Says that the op has no larger calls, so that none needs to be large enough for threads.
    pub fn largest(self) -> Sample {
        Sample { is_largest: true, ..self }
    }

    /// Keeps [`gradcheck`](crate::gradcheck) off these inputs, whose gradients are by a convention
    /// not the op's own slopes.
    pub fn unprobed(self, inputs: impl IntoIterator<Item = usize>) -> Sample {
        Sample { unprobed: inputs.into_iter().collect(), ..self }
    }
}

impl Input {
    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Input::Random(shape, _) => shape,
            Input::Exact(array) => array.shape(),
        }
    }

    pub(crate) fn generate(
        &self,
        dtype: DType,
        random: &mut SmallRng,
    ) -> Result<Array, ArrayError> {
        match self {
            Input::Random(shape, range) => from_fn(dtype, shape, || {
                let value = range.start + random.random::<f64>() * (range.end - range.start);
                if dtype.is_float() { value } else { value.floor() }
            }),
            Input::Exact(array) => match_dtype!(dtype, T => {
                Array::from_vec(array.view().scalars().map(T::from_scalar).collect(), array.shape())
            }),
        }
    }
}

/// An array of the values that `next` gives, cast to `dtype`.
pub(crate) fn from_fn(
    dtype: DType,
    shape: &[usize],
    mut next: impl FnMut() -> f64,
) -> Result<Array, ArrayError> {
    let len = SpecRef::new(dtype, shape).byte_size()? / dtype.size();
    match_dtype!(dtype, T => Array::from_vec((0..len).map(|_| next().cast::<T>()).collect(), shape))
}
