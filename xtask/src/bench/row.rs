//! One call that is measured.

use nd4rs_array::{ArrayError, DType, View};
use serde_json::{Map, Value, json};

#[derive(Clone)]
pub(super) struct Row {
    /// The network that makes the call. It is empty for a shape of our own.
    pub(super) network: &'static str,
    pub(super) op: &'static str,
    /// What tells it from the op's other rows, apart from the type.
    pub(super) detail: String,
    pub(super) dtype: DType,
    pub(super) inputs: Vec<Input>,
    /// By name, which is how the peers read them.
    pub(super) args: Map<String, Value>,
    /// The outputs that are not wanted.
    pub(super) without: Vec<&'static str>,
    /// Whether the inputs that can be are packed ahead.
    pub(super) is_packed: bool,
}

#[derive(Clone)]
pub(super) struct Input {
    /// As it is stored, row-major.
    pub(super) shape: Vec<usize>,
    pub(super) view: ViewKind,
    pub(super) fill: Fill,
}

/// The values of an input.
#[derive(Clone, Copy)]
pub(super) enum Fill {
    /// Standard normal.
    Normal,
    /// Uniform from 0.1 to 4.
    Positive,
    /// Uniform within one over the root of this, as PyTorch starts a recurrent layer of so many units.
    Weights(usize),
    /// Square matrices that are normal, but for a large value in each row, right of the diagonal. They
    /// are well conditioned, and need an exchange of rows at each pivot.
    Regular,
    /// Symmetric matrices that are normal, but for a large diagonal.
    PositiveDefinite,
    /// Uniform `i64`s below this bound.
    Indices(usize),
    /// Booleans, true with this probability.
    Mask(f64),
    Integers(&'static [i64]),
    /// A function of the shape and the index.
    Function(fn(&[usize], &[usize]) -> f64),
    /// Of the first input, along these axes.
    Mean(&'static [i64]),
    Variance(&'static [i64]),
}

/// How an op sees an input that is stored row-major.
#[derive(Clone, Copy, Debug)]
pub(super) enum ViewKind {
    Plain,
    Transposed,
    /// Without its first 8 and last 16 columns.
    Sliced,
    /// Every other column.
    Stepped,
}

impl Row {
    /// A call on contiguous, standard normal `f32` inputs, which is known by the shape of the first.
    pub(super) fn new(network: &'static str, op: &'static str, shapes: &[&[usize]]) -> Row {
        let input = |shape: &&[usize]| Input {
            shape: shape.to_vec(),
            view: ViewKind::Plain,
            fill: Fill::Normal,
        };
        Row {
            network,
            op,
            detail: shapes.first().map(|shape| lengths(shape)).unwrap_or_default(),
            dtype: DType::F32,
            inputs: shapes.iter().map(input).collect(),
            args: Map::new(),
            without: Vec::new(),
            is_packed: false,
        }
    }

    pub(super) fn arg(mut self, name: &str, value: impl Into<Value>) -> Row {
        self.args.insert(name.to_owned(), value.into());
        self
    }

    pub(super) fn fill(mut self, input: usize, fill: Fill) -> Row {
        self.inputs[input].fill = fill;
        self
    }

    pub(super) fn view(mut self, input: usize, view: ViewKind) -> Row {
        self.inputs[input].view = view;
        self
    }

    pub(super) fn without(mut self, output: &'static str) -> Row {
        self.without.push(output);
        self
    }

    pub(super) fn of(self, dtype: DType) -> Row {
        Row { dtype, ..self }
    }

    pub(super) fn detail(self, detail: impl Into<String>) -> Row {
        Row { detail: detail.into(), ..self }
    }

    /// Adds to the detail.
    pub(super) fn note(self, note: impl AsRef<str>) -> Row {
        let detail = format!("{} {}", self.detail, note.as_ref());
        self.detail(detail.trim())
    }

    /// The call of `op`, which takes this one's inputs and then a gradient of shape `g`.
    pub(super) fn gradient(mut self, op: &'static str, g: &[usize]) -> Row {
        self.inputs.push(Input { shape: g.to_vec(), view: ViewKind::Plain, fill: Fill::Normal });
        Row { op, ..self }
    }

    /// The same gradient in a network's first layer, where nothing needs `dx`.
    pub(super) fn without_dx(self) -> Row {
        self.without("dx").note("no-dx")
    }

    pub(super) fn label(&self) -> String {
        format!("{} {}", self.op, self.detail)
    }

    /// The serde form of its `Args`.
    pub(super) fn args_form(&self) -> Value {
        json!({"args": self.args, "without": self.without})
    }

    /// Whether it is an optimiser's step, which works in place.
    pub(super) fn is_update(&self) -> bool {
        self.op.ends_with("_updater")
    }

    /// The shape of the result, if it is a whole model's forward pass.
    pub(super) fn model_output(&self) -> Option<&'static [usize]> {
        match self.op {
            "minilm" => Some(&[384]),
            "resnet18" => Some(&[1, 1000]),
            _ => None,
        }
    }
}

impl ViewKind {
    pub(super) fn apply(self, view: View<'_>) -> Result<View<'_>, ArrayError> {
        match self {
            ViewKind::Plain => Ok(view),
            ViewKind::Transposed => Ok(view.transpose()),
            ViewKind::Sliced => view.slice(1, 8..view.shape()[1] - 16),
            ViewKind::Stepped => view.step_by(1, 2),
        }
    }
}

/// Such as `32x784`.
pub(super) fn lengths(shape: &[usize]) -> String {
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}
