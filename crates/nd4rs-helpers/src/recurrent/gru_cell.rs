//! The step of a GRU that has a matrix for its gates and one for its candidate, and gives both as results.

use nd4rs_array::{DType, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, work_type};

use super::cells::gru::{CANDIDATE, GATES, Gru, RESET, UPDATE, UPSTREAM, Weights};
use super::gradients::staged;
use super::record::{DH, H, Record};
use super::schedule::Schedule;
use super::tape::Tape;
use crate::Result;
use crate::activations::{sigmoid, tanh};

/// The inputs of the step. Each matrix has the weights of `x` above those of `h0`.
#[derive(Clone, Copy, Debug)]
pub struct GruCellOperands<T> {
    /// `[batch, inputs]`.
    pub x: T,
    /// `[batch, units]`.
    pub h0: T,
    /// `[inputs + units, 2·units]`, for the reset gate and then the update gate.
    pub w_gates: T,
    /// `[inputs + units, units]`.
    pub w_candidate: T,
    /// `[2·units]`.
    pub b_gates: T,
    /// `[units]`.
    pub b_candidate: T,
}

/// The results of the step, each `[batch, units]`.
#[derive(Clone, Copy, Debug)]
pub struct GruCellOutputs<T> {
    /// The reset gate.
    pub r: T,
    /// The update gate.
    pub u: T,
    /// The candidate.
    pub n: T,
    /// The output.
    pub h: T,
}

impl GruCellOperands<SpecRef<'_>> {
    /// Checks the operands, and gives the shape of each result.
    pub fn result_shape(self) -> Result<[usize; 2]> {
        let GruCellOperands { x, h0, .. } = self;
        require_shape!(x.rank() == 2, "x must be [batch, features], but is {x}");
        require_shape!(h0.rank() == 2, "h0 must be [batch, units], but is {h0}");
        let (batch, units) = (x.shape()[0], h0.shape()[1]);
        let rows = x.shape()[1].saturating_add(units);
        h0.require_shape("h0", &[batch, units])?;
        self.w_candidate.require_shape("w_candidate", &[rows, units])?;
        self.w_gates.require_shape("w_gates", &[rows, 2 * units])?;
        self.b_gates.require_shape("b_gates", &[2 * units])?;
        self.b_candidate.require_shape("b_candidate", &[units])?;
        Ok([batch, units])
    }
}

const CELL: Gru = Gru { resets_product: false, ..Gru::USUAL };

/// The operands of each method have passed [`result_shape`](Self::result_shape).
impl<'a> GruCellOperands<&'a View<'a>> {
    /// Writes the results.
    pub fn forward(self, launch: &LaunchContext, outputs: GruCellOutputs<&mut ViewMut>) -> Result {
        let tape = self.tape(launch, self.dtype(), CELL)?;
        sigmoid(launch, InOut::new(&tape.rows(RESET)?, outputs.r))?;
        sigmoid(launch, InOut::new(&tape.rows(UPDATE)?, outputs.u))?;
        tanh(launch, InOut::new(&tape.rows(CANDIDATE)?, outputs.n))?;
        copy(launch, &tape.rows(H)?, outputs.h)
    }

    /// Writes the gradients, from those of all four results.
    pub fn backward(
        self,
        launch: &LaunchContext,
        GruCellOutputs { r, u, n, h }: GruCellOutputs<&View>,
        gradients: GruCellOperands<&mut ViewMut>,
    ) -> Result {
        let dtype = work_type([self.dtype(), r.dtype(), u.dtype(), n.dtype(), h.dtype()]);
        let cell = Gru { has_gate_gradients: true, ..CELL };
        let mut tape = self.tape(launch, dtype, cell)?;
        for (field, upstream) in UPSTREAM.into_iter().chain([DH]).zip([r, u, n, h]) {
            tape.set(field, Some(upstream))?;
        }
        tape.set_initial(DH, None)?;
        let [(wx_gates, wr_gates), (wx_candidate, wr_candidate)] = self.weights()?;
        cell.backward(&mut tape, whole(&wr_gates, &wr_candidate))?;

        let GruCellOperands { x, h0, w_gates, w_candidate, b_gates, b_candidate } = gradients;
        let outputs =
            [x, w_gates, w_candidate, b_gates, b_candidate].map(|output| Some(output.view_mut()));
        staged(launch, dtype, outputs, &mut |stages| {
            let [mut dx, dw_gates, dw_candidate, mut db_gates, mut db_candidate] =
                stages.map(|stage| stage.expect("each is wanted"));
            let (mut dwx_gates, mut dwr_gates) = dw_gates.split_at(0, self.x.shape()[1])?;
            let (mut dwx_candidate, mut dwr_candidate) =
                dw_candidate.split_at(0, self.x.shape()[1])?;
            fill(launch, &mut dx, 0.0_f32)?;
            for (field, wx, dwx, db) in [
                (GATES, &wx_gates, &mut dwx_gates, &mut db_gates),
                (CANDIDATE, &wx_candidate, &mut dwx_candidate, &mut db_candidate),
            ] {
                tape.add_input_gradient(field, wx, &mut dx)?;
                tape.weight_gradient(self.x, field, dwx)?;
                tape.bias_gradient(field, db)?;
            }
            cell.weight_gradients(&tape, &mut dwr_gates, &mut dwr_candidate)
        })?;
        copy(launch, &tape.initial_mut(DH)?.view(), h0)
    }

    fn dtype(self) -> DType {
        let GruCellOperands { x, h0, w_gates, w_candidate, b_gates, b_candidate } = self;
        work_type([x, h0, w_gates, w_candidate, b_gates, b_candidate].map(View::dtype))
    }

    /// The rows for `x` and those for `h0`, of the gates' weights and of the candidate's.
    fn weights(self) -> Result<[(View<'a>, View<'a>); 2]> {
        let (inputs, rows) = (self.x.shape()[1], self.w_gates.shape()[0]);
        let split =
            |w: &View<'a>| -> Result<_> { Ok((w.slice(0, 0..inputs)?, w.slice(0, inputs..rows)?)) };
        Ok([split(self.w_gates)?, split(self.w_candidate)?])
    }

    fn tape<'t>(self, launch: &'t LaunchContext, dtype: DType, cell: Gru) -> Result<Tape<'t>> {
        let (batch, units) = (self.h0.shape()[0], self.h0.shape()[1]);
        let (blocks, has_gradients) = (cell.blocks(), cell.has_gate_gradients);
        let record = Record { units, blocks, outputs: units, has_cell_state: false, has_gradients };
        let mut tape = Tape::new(launch, dtype, Schedule::full(1, batch), record)?;
        let [(wx_gates, wr_gates), (wx_candidate, wr_candidate)] = self.weights()?;
        tape.set_initial(H, Some(self.h0))?;
        tape.project(self.x, &wx_gates, Some(self.b_gates), GATES)?;
        tape.project(self.x, &wx_candidate, Some(self.b_candidate), CANDIDATE)?;
        cell.forward(&mut tape, whole(&wr_gates, &wr_candidate), None)?;
        Ok(tape)
    }
}

fn whole<'a>(gates: &'a View, candidate: &'a View) -> Weights<'a> {
    Weights { gates: (gates, 0..gates.shape()[1]), candidate: (candidate, 0..candidate.shape()[1]) }
}
