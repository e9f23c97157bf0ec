//! The operands of a layer. Each struct holds their views, their specs or their gradients.

/// A layer's inputs. Those of a bidirectional one, but for `x` and `lengths`, have a first axis of 2.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operands<T, Optional = Option<T>> {
    /// The sequences.
    pub x: T,
    /// `[inputs, gates·units]`.
    pub wx: T,
    /// `[outputs, gates·units]`.
    pub wr: T,
    /// `[gates·units]`.
    pub b: Optional,
    /// The steps that each example has.
    pub lengths: Optional,
    /// The initial output, `[batch, outputs]`.
    pub h0: Optional,
    /// An LSTM's initial cell state, `[batch, units]`.
    pub c0: Optional,
    /// An LSTM's weights from the cell state to its input, forget and output gates, `[3·units]`.
    pub peepholes: Optional,
    /// An LSTM's weights from its units to its outputs, `[units, outputs]`.
    pub projection: Optional,
    /// What a GRU adds to the recurrent product of its candidate, `[units]`.
    pub recurrent_bias: Optional,
}

/// Those of the gradients that are wanted.
pub type Gradients<T> = Operands<Option<T>, Option<T>>;

impl<T> Operands<T> {
    /// With none of the optional ones.
    pub fn new(x: T, wx: T, wr: T) -> Self {
        let (b, lengths, h0, c0) = (None, None, None, None);
        let (peepholes, projection, recurrent_bias) = (None, None, None);
        Operands { x, wx, wr, b, lengths, h0, c0, peepholes, projection, recurrent_bias }
    }

    /// The optional ones, in the order of the fields.
    pub(super) fn optional(self) -> [Option<T>; 7] {
        let Operands { b, lengths, h0, c0, peepholes, projection, recurrent_bias, .. } = self;
        [b, lengths, h0, c0, peepholes, projection, recurrent_bias]
    }

    pub(super) fn map<U>(self, f: impl Fn(T) -> U) -> Operands<U> {
        Operands {
            x: f(self.x),
            wx: f(self.wx),
            wr: f(self.wr),
            b: self.b.map(&f),
            lengths: self.lengths.map(&f),
            h0: self.h0.map(&f),
            c0: self.c0.map(&f),
            peepholes: self.peepholes.map(&f),
            projection: self.projection.map(&f),
            recurrent_bias: self.recurrent_bias.map(&f),
        }
    }
}

/// Those of a layer's results that are wanted, or their upstream gradients.
#[derive(Clone, Copy, Debug)]
pub struct States<T> {
    /// The output of each step.
    pub h: Option<T>,
    /// The cell state of each step.
    pub c: Option<T>,
    /// The output of each example's last step.
    pub h_last: Option<T>,
    /// The cell state of each example's last step.
    pub c_last: Option<T>,
}

impl<T> Default for States<T> {
    fn default() -> Self {
        States { h: None, c: None, h_last: None, c_last: None }
    }
}
