//! The LSTM that has its weights in one matrix, and gives every gate as a result.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{copy, fill, work_type};

use super::call::{Call, Purpose};
use super::cells::lstm::UPSTREAM;
use super::cells::{Cell, GateOrder, Lstm};
use super::layer::{Format, Layer};
use super::operands::{Gradients, Operands, States};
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

/// Those of the results of an [`LstmBlock`] that are wanted, or their upstream gradients.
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
            .layer(false)
            .sizes(&Operands { b: Some(b), h0: Some(h0), c0: Some(c0), ..required })?
            .h())
    }

    /// Writes the results that are wanted. The operands have passed [`result_shape`](Self::result_shape).
    pub fn forward(
        &self,
        launch: &LaunchContext,
        inputs: BlockOperands<&View>,
        BlockOutputs { gates, c, tanh_c, h }: BlockOutputs<&mut ViewMut>,
    ) -> Result {
        let (layer, joined) = (self.layer(false), self.joined_peepholes(launch, inputs)?);
        let (joined, [wx, wr]) = (joined.view(), inputs.weights()?);
        let operands = inputs.of_layer(&wx, &wr, self.has_peepholes.then_some(&joined));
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

    /// Checks the operands, and the upstream gradients of the results in the order of the op's.
    pub fn check_gradient(
        &self,
        operands: BlockOperands<SpecRef>,
        upstream: [SpecRef; 7],
    ) -> Result {
        let (shape, names) =
            (self.result_shape(operands)?, ["g_i", "g_c", "g_f", "g_o", "g_z", "g_tanh_c", "g"]);
        names.into_iter().zip(upstream).try_for_each(|(name, g)| g.require_shape(name, &shape))
    }

    /// Writes the gradient for each operand. A result with no `upstream` gradient adds nothing.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        inputs: BlockOperands<&View>,
        BlockOutputs { gates: [i, f, z, o], c, tanh_c, h }: BlockOutputs<&View>,
        BlockOperands { x: dx, c0: dc0, h0: dh0, w: dw, peepholes: dpeepholes, b: db }: BlockOperands<&mut ViewMut>,
    ) -> Result {
        let (units, joined) = (inputs.b.len() / 4, self.joined_peepholes(launch, inputs)?);
        let (joined, [wx, wr]) = (joined.view(), inputs.weights()?);
        let operands = inputs.of_layer(&wx, &wr, self.has_peepholes.then_some(&joined));
        let mut djoined = launch.scratch(work_type([dw.dtype()]), [3 * units])?;
        fill(launch, &mut djoined.view_mut(), 0)?;

        let (mut dwx, mut dwr) = dw.view_mut().split_at(0, wx.shape()[0])?;
        let ([mut dx, mut dc0, mut dh0, mut db], mut sums) =
            ([dx, dc0, dh0, db].map(ViewMut::view_mut), djoined.view_mut());
        let gradients = Gradients {
            x: Some(&mut dx),
            wx: Some(&mut dwx),
            wr: Some(&mut dwr),
            b: Some(&mut db),
            h0: Some(&mut dh0),
            c0: Some(&mut dc0),
            peepholes: self.has_peepholes.then_some(&mut sums),
            ..Gradients::default()
        };
        let zero = View::from_slice(&[0_f32], [1])?;
        let of_gates: [_; 5] =
            std::array::from_fn(|at| (UPSTREAM[at], [i, f, z, o, tanh_c][at].unwrap_or(&zero)));
        self.layer(true).backward_with_gates(
            launch,
            operands,
            States { h, c, ..States::default() },
            &of_gates,
            gradients,
        )?;
        let mut parts = dpeepholes.into_iter().enumerate();
        parts.try_for_each(|(at, part)| {
            copy(launch, &sums.view().slice(0, at * units..(at + 1) * units)?, part)
        })
    }

    /// The peepholes end to end, if they are used.
    fn joined_peepholes(
        &self,
        launch: &LaunchContext,
        BlockOperands { peepholes, b, .. }: BlockOperands<&View>,
    ) -> Result<Scratch> {
        let units = b.len() / 4;
        let mut joined = launch.scratch(work_type(peepholes.map(View::dtype)), [3 * units])?;
        for (at, peephole) in peepholes.into_iter().enumerate().filter(|_| self.has_peepholes) {
            let mut part = joined.view_mut().slice(0, at * units..(at + 1) * units)?;
            copy(launch, &peephole.reshape([units])?, &mut part)?;
        }
        Ok(joined)
    }

    fn layer(&self, has_gate_gradients: bool) -> Layer {
        let (&LstmBlock { format, forget_bias, cell_clip, .. }, order) = (self, GateOrder::Igfo);
        Layer::new(
            Cell::Lstm(Lstm { order, forget_bias, cell_clip, has_gate_gradients, ..Lstm::USUAL }),
            format,
        )
    }
}

impl<'a> BlockOperands<&'a View<'a>> {
    /// The rows for `x`, and those for `h`.
    fn weights(self) -> Result<[View<'a>; 2]> {
        let (rows, units) = (self.w.shape()[0], self.b.len() / 4);
        Ok([self.w.slice(0, 0..rows - units)?, self.w.slice(0, rows - units..rows)?])
    }

    fn of_layer(
        self,
        wx: &'a View,
        wr: &'a View,
        peepholes: Option<&'a View>,
    ) -> Operands<&'a View<'a>> {
        let BlockOperands { x, c0, h0, b, .. } = self;
        Operands { b: Some(b), h0: Some(h0), c0: Some(c0), peepholes, ..Operands::new(x, wx, wr) }
    }
}
