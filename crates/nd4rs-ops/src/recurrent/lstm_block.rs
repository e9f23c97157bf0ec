//! libnd4j's LSTM that gives its gates.

use std::iter::repeat_n;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{BlockOperands, BlockOutputs, Format, LstmBlock};

use super::BlockLayout;
use super::args::positive;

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
        gradient: lstmBlock_bp(
            x, c0, h0, w, peephole_i, peephole_f, peephole_o, b,
            upstream(i), upstream(c), upstream(f), upstream(o), upstream(z), upstream(tanh_c), upstream(h)
        ) -> [x, c0, h0, w, peephole_i, peephole_f, peephole_o, b],
    }
    |launch| block(layout.format(), forget_bias, cell_clip, uses_peepholes).forward(
        launch,
        BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b },
        BlockOutputs { gates: [i, f, z, o], c, tanh_c, h },
    )
}

custom_op! {
    /// The gradients of `lstmBlock`, from the upstream gradients of its seven results.
    lstmBlock_bp {
        inputs: [
            x: ANY, c0: ANY, h0: ANY, w: ANY, peephole_i: ANY, peephole_f: ANY, peephole_o: ANY, b: ANY,
            g_i: FLOATS, g_c: FLOATS, g_f: FLOATS, g_o: FLOATS, g_z: FLOATS, g_tanh_c: FLOATS, g: FLOATS,
        ],
        outputs: [
            dx: same_as(g), dc0: same_as(g), dh0: same_as(g), dw: same_as(g),
            dpeephole_i: same_as(g), dpeephole_f: same_as(g), dpeephole_o: same_as(g), db: same_as(g),
        ],
        t_args: [forget_bias = 0.0, cell_clip = 0.0],
        i_args: [uses_peepholes: bool = false, layout: BlockLayout = BlockLayout::TimeMajor],
        shape: {
            let operands = BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b };
            block(layout.format(), forget_bias, cell_clip, uses_peepholes)
                .check_gradient(operands, [g_i, g_c, g_f, g_o, g_z, g_tanh_c, g])?;
            ((x, c0, h0, w), (peephole_i, peephole_f, peephole_o, b))
        },
    }
    |launch| block(layout.format(), forget_bias, cell_clip, uses_peepholes).backward(
        launch,
        BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b },
        BlockOutputs { gates: [g_i, g_f, g_z, g_o].map(Some), c: Some(g_c), tanh_c: Some(g_tanh_c), h: Some(g) },
        BlockOperands { x: dx, c0: dc0, h0: dh0, w: dw, peepholes: [dpeephole_i, dpeephole_f, dpeephole_o], b: db },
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
        gradient: lstmBlockCell_bp,
    }
    |launch| block(Format::Step, forget_bias, cell_clip, uses_peepholes).forward(
        launch,
        BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b },
        BlockOutputs { gates: [i, f, z, o], c, tanh_c, h },
    )
}

custom_op! {
    /// The gradients of `lstmBlockCell`, from the upstream gradients of its seven results.
    lstmBlockCell_bp {
        inputs: [
            x: ANY, c0: ANY, h0: ANY, w: ANY, peephole_i: ANY, peephole_f: ANY, peephole_o: ANY, b: ANY,
            g_i: FLOATS, g_c: FLOATS, g_f: FLOATS, g_o: FLOATS, g_z: FLOATS, g_tanh_c: FLOATS, g: FLOATS,
        ],
        outputs: [
            dx: same_as(g), dc0: same_as(g), dh0: same_as(g), dw: same_as(g),
            dpeephole_i: same_as(g), dpeephole_f: same_as(g), dpeephole_o: same_as(g), db: same_as(g),
        ],
        t_args: [forget_bias = 0.0, cell_clip = 0.0],
        i_args: [uses_peepholes: bool = false],
        shape: {
            let operands = BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b };
            block(Format::Step, forget_bias, cell_clip, uses_peepholes)
                .check_gradient(operands, [g_i, g_c, g_f, g_o, g_z, g_tanh_c, g])?;
            ((x, c0, h0, w), (peephole_i, peephole_f, peephole_o, b))
        },
    }
    |launch| block(Format::Step, forget_bias, cell_clip, uses_peepholes).backward(
        launch,
        BlockOperands { x, c0, h0, w, peepholes: [peephole_i, peephole_f, peephole_o], b },
        BlockOutputs { gates: [g_i, g_f, g_z, g_o].map(Some), c: Some(g_c), tanh_c: Some(g_tanh_c), h: Some(g) },
        BlockOperands { x: dx, c0: dc0, h0: dh0, w: dw, peepholes: [dpeephole_i, dpeephole_f, dpeephole_o], b: db },
    )
}

fn block(format: Format, forget_bias: f64, cell_clip: f64, has_peepholes: bool) -> LstmBlock {
    LstmBlock { format, forget_bias, cell_clip: positive(cell_clip), has_peepholes }
}
