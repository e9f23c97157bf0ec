//! libnd4j's LSTM with a projection.

use nd4rs_array::{Shape, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Cell, Format, Gradients, Layer, Lstm, Operands, States};
use nd4rs_loops::fill;

use super::Result;
use super::args::positive;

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
        gradient: lstm_bp,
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
        gradient: lstm_bp,
    }
    |launch| Layer::new(cell(cell_clip, projection_clip, forget_bias), Format::Step).forward(
        launch,
        Projected { x, h0, c0, wx, wr, peepholes, projection, b }.operands(uses_peepholes, uses_projection),
        States { h: Some(h), c: Some(c), ..States::default() },
    )
}

custom_op! {
    /// The gradients of `lstm` for its eight inputs, or if `x` is one step those of `lstmCell`. That of
    /// an input which is not used is 0.
    lstm_bp {
        inputs: [
            x: ANY, h0: ANY, c0: ANY, wx: ANY, wr: ANY, peepholes: ANY, projection: ANY, b: ANY,
            g: FLOATS, g_c: FLOATS,
        ],
        outputs: [
            dx: same_as(g), dh0: same_as(g), dc0: same_as(g), dwx: same_as(g), dwr: same_as(g),
            dpeepholes: same_as(g), dprojection: same_as(g), db: same_as(g),
        ],
        t_args: [cell_clip = 0.0, projection_clip = 0.0, forget_bias = 0.0],
        i_args: [uses_peepholes: bool = false, uses_projection: bool = false],
        shape: {
            let (h, c) = Projected { x, h0, c0, wx, wr, peepholes, projection, b }.shapes(format_of(x), uses_projection)?;
            g.require_shape("g", &h).and(g_c.require_shape("g_c", &c))?;
            ((x, h0, c0, wx), (wr, peepholes, projection, b))
        },
        skippable: [dx, dh0, dc0, dwx, dwr, dpeepholes, dprojection, db],
    }
    |launch| {
        let (mut dpeepholes, mut dprojection) = (dpeepholes, dprojection);
        let gradients = Gradients {
            x: dx, h0: dh0, c0: dc0, wx: dwx, wr: dwr, b: db,
            peepholes: dpeepholes.take_if(|_| uses_peepholes), projection: dprojection.take_if(|_| uses_projection),
            ..Gradients::default()
        };
        let operands = Projected { x, h0, c0, wx, wr, peepholes, projection, b }.operands(uses_peepholes, uses_projection);
        Layer::new(cell(cell_clip, projection_clip, forget_bias), format_of(x.spec()))
            .backward(launch, operands, States { h: Some(g), c: Some(g_c), ..States::default() }, gradients)?;
        dpeepholes.into_iter().chain(dprojection).try_for_each(|unused| fill(launch, unused, 0))
    }
}

fn format_of(x: SpecRef) -> Format {
    if x.rank() < 3 { Format::Step } else { Format::TimeMajor }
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
