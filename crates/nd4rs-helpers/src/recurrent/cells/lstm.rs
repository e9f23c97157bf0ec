//! The long short-term memory.

use nd4rs_array::View;
use nd4rs_loops::formula;
use nd4rs_loops::math::{sigmoid, tanh};

use super::{sigmoid_slope, tanh_slope};
use crate::Result;
use crate::recurrent::activation::{Activation, Line};
use crate::recurrent::operands::Operands;
use crate::recurrent::record::{C, DC, DH, Field, H, Record};
use crate::recurrent::step::Step;
use crate::recurrent::tape::Tape;

/// `c = f·c + i·g` and `h = o·output(c)`, from the gates `i`, `f` and `o` and the candidate `g`.
#[derive(Clone, Copy, Debug)]
pub struct Lstm {
    /// That of the columns of the weights.
    pub order: GateOrder,
    /// The function of `i`, `f` and `o`.
    pub gate: Activation,
    /// The function of `g`.
    pub candidate: Activation,
    /// The function of `c`.
    pub output: Activation,
    /// Bounds the inputs of `gate` and `candidate`.
    pub gate_clip: Option<f64>,
    /// Bounds `c`.
    pub cell_clip: Option<f64>,
    /// Bounds a projected `h`.
    pub projection_clip: Option<f64>,
    /// Is added to the input of `f`.
    pub forget_bias: f64,
    /// Whether `f` is `1 − i`.
    pub is_coupled: bool,
    /// Whether the sweep back finds upstream gradients for the gates and `output(c)` on the tape.
    pub has_gate_gradients: bool,
}

/// The order of an LSTM's gates.
#[derive(Clone, Copy, Debug)]
pub enum GateOrder {
    /// Input, forget, candidate, output.
    Ifgo,
    /// Input, candidate, forget, output.
    Igfo,
}

impl GateOrder {
    /// The fields of `i`, `f`, `g` and `o`.
    pub(in crate::recurrent) fn fields(self) -> [Field; 4] {
        match self {
            GateOrder::Ifgo => [0, 1, 2, 3],
            GateOrder::Igfo => [0, 2, 1, 3],
        }
        .map(Field::block)
    }
}

const GATES: Field = Field::blocks(0..4);
/// `output(c)`, in the separate passes.
const INNER: Field = Field::block(4);
/// `i`, `f`, `g` and `o`, in the separate passes.
const ACTIVATED: [Field; 4] = [Field::block(5), Field::block(6), Field::block(7), Field::block(8)];
/// The peepholes of `i`, `f` and `o`. The sweep back replaces them by their gradients.
pub(in crate::recurrent) const PEEPHOLES: Field = Field::blocks(9..12);
const PEEPHOLE: [Field; 3] = [Field::block(9), Field::block(10), Field::block(11)];
/// The upstream gradients of `i`, `f`, `g`, `o` and `output(c)`.
pub(in crate::recurrent) const UPSTREAM: [Field; 5] =
    [Field::block(12), Field::block(13), Field::block(14), Field::block(15), Field::block(16)];

/// `h` before its projection, and its gradient. They are the last blocks.
pub(in crate::recurrent) fn unprojected(record: Record) -> [Field; 2] {
    [record.blocks - 2, record.blocks - 1].map(Field::block)
}

impl Lstm {
    /// Sigmoid gates and tanh, with no bounds.
    pub const USUAL: Lstm = Lstm {
        order: GateOrder::Ifgo,
        gate: Activation::Sigmoid,
        candidate: Activation::Tanh,
        output: Activation::Tanh,
        gate_clip: None,
        cell_clip: None,
        projection_clip: None,
        forget_bias: 0.0,
        is_coupled: false,
        has_gate_gradients: false,
    };

    pub(super) fn blocks<T>(&self, operands: &Operands<T>) -> usize {
        let own = match self.is_fused(operands) {
            true => 4,
            false if self.has_gate_gradients => 17,
            false => 9 + 3 * usize::from(operands.peepholes.is_some()),
        };
        own + 2 * usize::from(operands.projection.is_some())
    }

    fn is_fused<T>(&self, operands: &Operands<T>) -> bool {
        let Lstm { gate, candidate, output, .. } = Lstm::USUAL;
        [self.gate, self.candidate, self.output] == [gate, candidate, output]
            && self.gate_clip.is_none()
            && !self.is_coupled
            && !self.has_gate_gradients
            && operands.peepholes.is_none()
    }

    pub(super) fn forward(&self, tape: &mut Tape, operands: &Operands<View>) -> Result {
        let (is_fused, has_peepholes) = (self.is_fused(operands), operands.peepholes.is_some());
        if has_peepholes {
            tape.set(PEEPHOLES, operands.peepholes.as_ref())?;
        }
        let wr = tape.weights(&operands.wr, 0..4 * tape.record.units)?;
        let projection = operands.projection.as_ref();
        let projection = projection.map(|w| tape.weights(w, 0..tape.record.outputs)).transpose()?;
        let (gates @ [_, forget, ..], h) = (
            self.order.fields(),
            if projection.is_some() { unprojected(tape.record)[0] } else { H },
        );
        tape.forward(&|step| {
            step.add_matmul(H.previous(), &wr, GATES);
            if self.forget_bias != 0.0 {
                Line::affine(1.0, self.forget_bias).forward(step, forget, forget);
            }
            match is_fused {
                true => self.fused(step, gates, h),
                false => self.in_passes(step, gates, has_peepholes, h)?,
            }
            if let Some(projection) = &projection {
                step.clear(H);
                step.add_matmul(h, projection, H);
                if let Some(clip) = self.projection_clip {
                    Line::clip(clip).forward(step, H, H);
                }
            }
            Ok(())
        })
    }

    pub(super) fn backward(&self, tape: &mut Tape, operands: &Operands<View>) -> Result {
        let (is_fused, has_peepholes) = (self.is_fused(operands), operands.peepholes.is_some());
        let (transposed, gates) = (operands.wr.transpose(), self.order.fields());
        let wr = tape.weights(&transposed, 0..tape.record.outputs)?;
        let projection = operands.projection.as_ref().map(View::transpose);
        let projection =
            projection.as_ref().map(|w| tape.weights(w, 0..tape.record.units)).transpose()?;
        let dh = if projection.is_some() { unprojected(tape.record)[1] } else { DH };
        tape.backward(&|step| {
            if let Some(projection) = &projection {
                if let Some(clip) = self.projection_clip {
                    Line::clip(clip).backward(step, H, DH);
                }
                step.clear(dh);
                step.add_matmul(DH, projection, dh);
            }
            match is_fused {
                true => self.fused_back(step, gates, dh),
                false => self.back_in_passes(step, gates, has_peepholes, dh)?,
            }
            step.add_matmul(GATES, &wr, DH.previous());
            Ok(())
        })
    }

    fn fused(&self, step: &Step, [i, f, g, o]: [Field; 4], h: Field) {
        let clip = self.cell_clip.unwrap_or(f64::INFINITY);
        let cell = formula!([clip], |i, f, g, o, c| -> [V; 2] {
            let c = sigmoid(f).mul_add(c, sigmoid(i) * tanh(g)).max(-clip).min(clip);
            [c, sigmoid(o) * tanh(c)]
        });
        step.zip([i, f, g, o, C.previous()], [C, h], cell);
    }

    fn fused_back(&self, step: &Step, [i, f, g, o]: [Field; 4], dh: Field) {
        let clip = self.cell_clip.unwrap_or(f64::INFINITY);
        let slopes = formula!([clip], |i, f, g, o, c, old_c, dh, dc, old_dc| -> [V; 5] {
            let (i, f, g, o, output) = (sigmoid(i), sigmoid(f), tanh(g), sigmoid(o), tanh(c));
            let dc = c.abs().ge(clip).select(0.0, (dh * o).mul_add(tanh_slope(output), dc));
            [
                dc * g * sigmoid_slope(i),
                dc * old_c * sigmoid_slope(f),
                dc * i * tanh_slope(g),
                dh * output * sigmoid_slope(o),
                dc.mul_add(f, old_dc),
            ]
        });
        let inputs = [i, f, g, o, C, C.previous(), dh, DC, DC.previous()];
        step.zip(inputs, [i, f, g, o, DC.previous()], slopes);
    }

    fn in_passes(&self, step: &Step, gates: [Field; 4], has_peepholes: bool, h: Field) -> Result {
        let ([zi, zf, zg, zo], [i, f, g, o], [pi, pf, po]) = (gates, ACTIVATED, PEEPHOLE);
        if has_peepholes {
            step.add_product(C.previous(), pi, zi);
            step.add_product(C.previous(), pf, zf);
        }
        self.gate.forward(step, self.gate_clip, zi, i)?;
        match self.is_coupled {
            true => Line::affine(-1.0, 1.0).forward(step, i, f),
            false => self.gate.forward(step, self.gate_clip, zf, f)?,
        }
        self.candidate.forward(step, self.gate_clip, zg, g)?;
        step.multiply(i, g, C);
        step.add_product(f, C.previous(), C);
        if let Some(clip) = self.cell_clip {
            Line::clip(clip).forward(step, C, C);
        }
        if has_peepholes {
            step.add_product(C, po, zo);
        }
        self.gate.forward(step, self.gate_clip, zo, o)?;
        self.output.forward(step, None, C, INNER)?;
        step.multiply(o, INNER, h);
        Ok(())
    }

    /// Each block that has been read for the last time takes a gradient.
    fn back_in_passes(
        &self,
        step: &Step,
        gates: [Field; 4],
        has_peepholes: bool,
        dh: Field,
    ) -> Result {
        let ([zi, zf, zg, zo], [i, f, g, o], [pi, pf, po]) = (gates, ACTIVATED, PEEPHOLE);
        let through_peephole = |gate: Field, peephole: Field, c: Field, dc: Field| {
            if has_peepholes {
                step.add_product(gate, peephole, dc);
                step.multiply(gate, c, peephole);
            }
        };
        let [g_i, g_f, g_g, g_o, g_output] = UPSTREAM;
        let add_upstream = |upstream: Field, gradient: Field| {
            if self.has_gate_gradients {
                step.add(1.0, upstream, gradient);
            }
        };
        step.multiply(dh, INNER, INNER);
        add_upstream(g_o, INNER);
        self.gate.backward(step, self.gate_clip, zo, INNER)?;
        through_peephole(zo, po, C, DC);
        step.multiply(dh, o, o);
        add_upstream(g_output, o);
        step.copy(C, INNER);
        self.output.backward(step, None, INNER, o)?;
        step.add(1.0, INNER, DC);
        if let Some(clip) = self.cell_clip {
            Line::clip(clip).backward(step, C, DC);
        }

        step.add_product(DC, f, DC.previous());
        let [di, df, dg] = [g, f, i];
        step.multiply(DC, g, di);
        step.multiply(DC, C.previous(), df);
        step.multiply(DC, i, dg);
        for (upstream, gradient) in [(g_i, di), (g_f, df), (g_g, dg)] {
            add_upstream(upstream, gradient);
        }
        if self.is_coupled {
            step.add(-1.0, df, di);
            step.clear(zf);
        } else {
            self.gate.backward(step, self.gate_clip, zf, df)?;
        }
        self.gate.backward(step, self.gate_clip, zi, di)?;
        self.candidate.backward(step, self.gate_clip, zg, dg)?;
        through_peephole(zi, pi, C.previous(), DC.previous());
        through_peephole(zf, pf, C.previous(), DC.previous());
        Ok(())
    }
}
