//! The LSTM that has its weights in one matrix, and gives every gate as a result.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, work_type};

use super::call::{Call, Purpose};
use super::cells::{Cell, GateOrder, Lstm};
use super::layer::{Format, Layer};
use super::operands::{Operands, States};
use super::record::C;
use crate::Result;
use crate::activations::{sigmoid, tanh};

/// Its gates are in the order input, candidate, forget, output.
#[derive(Clone, Copy, Debug)]
pub struct LstmBlock {
    /// The layout of `x`, and of the results.
    pub format: Format,
    /// Is added to the input of the forget gate.
    pub forget_bias: f64,
    /// Bounds the cell state.
    pub cell_clip: Option<f64>,
    /// Whether the peepholes are used.
    pub has_peepholes: bool,
}

/// The inputs of an [`LstmBlock`].
#[derive(Clone, Copy, Debug)]
pub struct BlockOperands<T> {
    /// The sequences.
    pub x: T,
    /// The initial cell state, `[batch, units]`.
    pub c0: T,
    /// The initial output, `[batch, units]`.
    pub h0: T,
    /// The weights of `x` above those of `h`, `[inputs + units, 4·units]`.
    pub w: T,
    /// Those of the input, forget and output gates, each with a value for each unit.
    pub peepholes: [T; 3],
    /// `[4·units]`.
    pub b: T,
}

/// Those of the results of an [`LstmBlock`] that are wanted.
#[derive(Debug)]
pub struct BlockOutputs<T> {
    /// The input gate, the forget gate, the candidate and the output gate.
    pub gates: [Option<T>; 4],
    /// The cell state.
    pub c: Option<T>,
    /// Its tanh.
    pub tanh_c: Option<T>,
    /// The output.
    pub h: Option<T>,
}

impl LstmBlock {
    /// Checks the operands, and gives the shape of each result.
    pub fn result_shape(&self, operands: BlockOperands<SpecRef>) -> Result<Shape> {
        let BlockOperands { x, c0, h0, w, peepholes, b } = operands;
        let [_, _, inputs] = self.format.lengths(x)?;
        require_shape!(c0.rank() > 0, "c0 must be [batch, units], but is {c0}");
        let units = c0.shape()[c0.rank() - 1];
        let columns = units.saturating_mul(4);
        w.require_shape("w", &[inputs.saturating_add(units), columns])?;
        for (name, peephole) in
            ["peephole_i", "peephole_f", "peephole_o"].into_iter().zip(peepholes)
        {
            require_shape!(
                peephole.has_shape(&[units]) || peephole.has_shape(&[1, units]),
                "{name} must have shape [{units}] or [1,{units}], but is {peephole}"
            );
        }
        let [wx, wr] = [[inputs, columns], [units, columns]];
        let required = Operands::new(x, SpecRef::new(w.dtype(), &wx), SpecRef::new(w.dtype(), &wr));
        Ok(self
            .layer()
            .sizes(&Operands { b: Some(b), h0: Some(h0), c0: Some(c0), ..required })?
            .h())
    }

    /// Writes the results that are wanted. The operands have passed [`result_shape`](Self::result_shape).
    pub fn forward(
        &self,
        launch: &LaunchContext,
        BlockOperands { x, c0, h0, w, peepholes, b }: BlockOperands<&View>,
        BlockOutputs { gates, c, tanh_c, h }: BlockOutputs<&mut ViewMut>,
    ) -> Result {
        let (rows, units) = (w.shape()[0], b.len() / 4);
        let (wx, wr) = (w.slice(0, 0..rows - units)?, w.slice(0, rows - units..rows)?);
        let mut joined = launch.scratch(work_type(peepholes.map(View::dtype)), [3 * units])?;
        for (at, peephole) in peepholes.into_iter().enumerate().filter(|_| self.has_peepholes) {
            let mut part = joined.view_mut().slice(0, at * units..(at + 1) * units)?;
            copy(launch, &peephole.reshape([units])?, &mut part)?;
        }
        let (layer, joined) = (self.layer(), joined.view());
        let (peepholes, required) =
            (self.has_peepholes.then_some(&joined), Operands::new(x, &wx, &wr));
        let operands = Operands { b: Some(b), h0: Some(h0), c0: Some(c0), peepholes, ..required };
        let call = Call::new(launch, &layer, operands, Purpose::Results)?;
        let tape = call.tape(0)?;

        let functions: [fn(&LaunchContext, InOut) -> Result; 5] =
            [sigmoid, sigmoid, tanh, sigmoid, tanh];
        let fields = GateOrder::Igfo.fields().into_iter().chain([C]);
        for ((field, function), output) in
            fields.zip(functions).zip(gates.into_iter().chain([tanh_c]))
        {
            let Some(output) = output else { continue };
            let mut steps = self.format.time_major(output.view_mut())?;
            function(launch, InOut::new(&tape.steps(field)?, &mut steps))?;
        }
        call.write_from(&mut [tape], States { h, c, ..States::default() })
    }

    fn layer(&self) -> Layer {
        let &LstmBlock { format, forget_bias, cell_clip, .. } = self;
        Layer::new(
            Cell::Lstm(Lstm { order: GateOrder::Igfo, forget_bias, cell_clip, ..Lstm::USUAL }),
            format,
        )
    }
}
