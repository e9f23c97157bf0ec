//! libnd4j's older LSTMs: one with a projection, and one that gives its gates.

use std::iter::repeat_n;

use nd4rs_array::{Shape, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{
    BlockOperands, BlockOutputs, Cell, Format, Layer, Lstm, LstmBlock, Operands, States,
};

use super::args::positive;
use super::{BlockLayout, Result};

custom_op! {
    /// `lstmCell` in each step of `x`, which is `[time, batch, features]`. It gives every output and
    /// every cell state.
    lstm {
        inputs: [x: ANY, h0: ANY, c0: ANY, wx: ANY, wr: ANY, peepholes: ANY, projection: ANY, b: ANY],
        outputs: [h: float_of(x, wx, wr), c: float_of(x, wx, wr)],
        t_args: [cell_clip = 0.0, projection_clip = 0.0, forget_bias = 0.0],
        i_args: [uses_peepholes: bool = false, uses_projection: bool = false],
        shape: Projected { x, h0, c0, wx, wr, peepholes, projection, b }.shapes(Format::TimeMajor, uses_projection)?,
        packed: [wx, wr, projection],
    }
    |launch| Layer::new(cell(cell_clip, projection_clip, forget_bias), Format::TimeMajor).forward(
        launch,
        Projected { x, h0, c0, wx, wr, peepholes, projection, b }.operands(uses_peepholes, uses_projection),
        States { h: Some(h), c: Some(c), ..States::default() },
    )
}

custom_op! {
    /// One step of `lstmLayer`, whose output can be projected: `h = (o·tanh(c))·projection`.
    ///
    /// `x` is `[batch, features]`, `h0` is `[batch, outputs]`, `wr` is `[outputs, 4·units]` and
    /// `projection` is `[units, outputs]`. If that is not used, the outputs are the units. `forget_bias`
    /// is added to the input of the forget gate. A `cell_clip` above 0 bounds `c`, and a
    /// `projection_clip` above 0 a projected `h`.
    lstmCell {
        inputs: [x: ANY, h0: ANY, c0: ANY, wx: ANY, wr: ANY, peepholes: ANY, projection: ANY, b: ANY],
        outputs: [h: float_of(x, wx, wr), c: float_of(x, wx, wr)],
        t_args: [cell_clip = 0.0, projection_clip = 0.0, forget_bias = 0.0],
        i_args: [uses_peepholes: bool = false, uses_projection: bool = false],
        shape: Projected { x, h0, c0, wx, wr, peepholes, projection, b }.shapes(Format::Step, uses_projection)?,
        packed: [wx, wr, projection],
    }
    |launch| Layer::new(cell(cell_clip, projection_clip, forget_bias), Format::Step).forward(
        launch,
        Projected { x, h0, c0, wx, wr, peepholes, projection, b }.operands(uses_peepholes, uses_projection),
        States { h: Some(h), c: Some(c), ..States::default() },
    )
}

custom_op! {
    /// `lstmBlockCell` in each step of `x`, with every step's results. `max_length` is not used.
    lstmBlock {
        inputs: [
            max_length: ANY, x: ANY, c0: ANY, h0: ANY, w: ANY,
            peephole_i: ANY, peephole_f: ANY, peephole_o: ANY, b: ANY,
        ],
        outputs: [
            i: float_of(x, w), c: float_of(x, w), f: float_of(x, w), o: float_of(x, w),
            z: float_of(x, w), tanh_c: float_of(x, w), h: float_of(x, w),
        ],
        t_args: [forget_bias = 0.0, cell_clip = 0.0],
        i_args: [uses_peepholes: bool = false, layout: BlockLayout = BlockLayout::TimeMajor],
        shape: {
            let operands = BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b };
            repeat_n(block(layout.format(), forget_bias, cell_clip, uses_peepholes).result_shape(operands)?, 7)
        },
        skippable: [i, c, f, o, z, tanh_c, h], shape_only: [max_length],
    }
    |launch| block(layout.format(), forget_bias, cell_clip, uses_peepholes).forward(
        launch,
        BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b },
        BlockOutputs { gates: [i, f, z, o], c, tanh_c, h },
    )
}

custom_op! {
    /// One step of an LSTM, with its gates: `c = f·c0 + i·z` and `h = o·tanh(c)`.
    ///
    /// The input gate `i`, the candidate `z`, the forget gate `f` and the output gate `o` are the
    /// activations of the four parts of `[x, h0]·w + b`, in that order. `x` is `[batch, features]`, and the
    /// states are `[batch, units]`. The peepholes weigh `c0` into `i` and `f`, and `c` into `o`.
    /// `forget_bias` is added to the input of `f`, and a `cell_clip` above 0 bounds `c`.
    lstmBlockCell {
        inputs: [x: ANY, c0: ANY, h0: ANY, w: ANY, peephole_i: ANY, peephole_f: ANY, peephole_o: ANY, b: ANY],
        outputs: [
            i: float_of(x, w), c: float_of(x, w), f: float_of(x, w), o: float_of(x, w),
            z: float_of(x, w), tanh_c: float_of(x, w), h: float_of(x, w),
        ],
        t_args: [forget_bias = 0.0, cell_clip = 0.0], i_args: [uses_peepholes: bool = false],
        shape: {
            let operands = BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b };
            repeat_n(block(Format::Step, forget_bias, cell_clip, uses_peepholes).result_shape(operands)?, 7)
        },
        skippable: [i, c, f, o, z, tanh_c, h],
    }
    |launch| block(Format::Step, forget_bias, cell_clip, uses_peepholes).forward(
        launch,
        BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b },
        BlockOutputs { gates: [i, f, z, o], c, tanh_c, h },
    )
}

/// The inputs of `lstm` and `lstmCell`.
#[derive(Clone, Copy)]
struct Projected<T> {
    x: T,
    h0: T,
    c0: T,
    wx: T,
    wr: T,
    peepholes: T,
    projection: T,
    b: T,
}

impl<T> Projected<T> {
    fn operands(self, uses_peepholes: bool, uses_projection: bool) -> Operands<T> {
        Operands {
            b: Some(self.b),
            h0: Some(self.h0),
            c0: Some(self.c0),
            peepholes: uses_peepholes.then_some(self.peepholes),
            projection: uses_projection.then_some(self.projection),
            ..Operands::new(self.x, self.wx, self.wr)
        }
    }
}

impl Projected<SpecRef<'_>> {
    /// Those of `h` and `c`. An input that is not used must have its shape too.
    fn shapes(self, format: Format, uses_projection: bool) -> Result<(Shape, Shape)> {
        let layer = Layer::new(Cell::Lstm(Lstm::USUAL), format);
        let sizes = layer.sizes(&self.operands(true, uses_projection))?;
        if !uses_projection {
            self.projection.require_shape("projection", &[self.wr.shape()[0]; 2])?;
        }
        Ok((sizes.h(), sizes.c()))
    }
}

fn cell(cell_clip: f64, projection_clip: f64, forget_bias: f64) -> Cell {
    let (cell_clip, projection_clip) = (positive(cell_clip), positive(projection_clip));
    Cell::Lstm(Lstm { cell_clip, projection_clip, forget_bias, ..Lstm::USUAL })
}

fn block(format: Format, forget_bias: f64, cell_clip: f64, has_peepholes: bool) -> LstmBlock {
    LstmBlock { format, forget_bias, cell_clip: positive(cell_clip), has_peepholes }
}
