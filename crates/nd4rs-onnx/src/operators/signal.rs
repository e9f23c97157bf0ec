//! Fourier transforms, and their windows.

use nd4rs_array::DType;
use nd4rs_graph::{Operand, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, invalid, operators};

operators! {
    "";
    "BlackmanWindow" 17 => |n| window(n, [0.42, 0.5, 0.08]),
    "DFT" 17 => dft,
    "HammingWindow" 17 => |n| window(n, [25.0 / 46.0, 21.0 / 46.0, 0.0]),
    "HammingWindow" 29 => |n| window(n, [n.float("alpha", 0.54)?, n.float("beta", 0.46)?, 0.0]),
    "HannWindow" 17 => |n| window(n, [0.5, 0.5, 0.0]),
    "MelWeightMatrix" 17 => mel_weight_matrix,
    "STFT" 17 => stft,
}

fn dft(n: &Node) -> Result {
    let axis = n
        .optional(2)?
        .map_or(n.int("axis", if n.opset() < 20 { 1 } else { -2 })?.into(), Operand::from);
    let dft = n
        .graph()
        .dft(n.input(0)?)
        .axis(axis)
        .inverse(n.flag("inverse", false)?)
        .onesided(n.flag("onesided", false)?);
    n.gives(n.optional(1)?.map_or(dft, |length| dft.length(length)))
}

fn stft(n: &Node) -> Result {
    let (g, signal, step, window) = (n.graph(), n.input(0)?, n.input(1)?, n.optional(2)?);
    // Exporters leave out the last axis of a real signal.
    let signal = g.reshape(signal, g.list([g.lengths(signal, 0, 2).into(), (-1).into()]));
    let length = n
        .optional(3)?
        .or(window.map(|window| g.size(window)))
        .ok_or_else(|| invalid("it has no window and no frame length"))?;
    let [step, length] = [step, length].map(|number| g.reshape(g.cast(number, DType::I64), [0; 0]));
    let starts = g.indices((g.size_at(signal, 1) - length) / step + 1) * step;
    let frames = g.gather(signal, g.expand_dims(starts, 1) + g.indices(length)).axis(1);
    let frames = window.map_or(frames, |window| frames * g.expand_dims(window, 1));
    n.gives(g.dft(frames).onesided(n.flag("onesided", true)?))
}

fn as_output<'g>(n: &Node<'_, 'g>, values: Value<'g>) -> Result {
    n.gives(n.graph().cast(values, n.dtype("output_datatype")?.unwrap_or(DType::F32)))
}

/// A sum of cosines with these weights, whose signs alternate.
fn window(n: &Node, weights: [f64; 3]) -> Result {
    let (g, size) = (n.graph(), n.input(0)?);
    let period = g.cast(size, DType::F64) - if n.flag("periodic", true)? { 0.0 } else { 1.0 };
    let angles = g.cast(g.indices(size), DType::F64) * std::f64::consts::TAU / period;
    as_output(n, weights[0] - g.cos(angles) * weights[1] + g.cos(angles * 2.0) * weights[2])
}

/// Triangles whose corners are whole bins, evenly spaced in mels.
fn mel_weight_matrix(n: &Node) -> Result {
    let (g, number) = (n.graph(), |index| {
        n.input(index).map(|input| n.graph().cast(input.as_setting(), DType::F64))
    });
    let (bands, length, rate) = (n.input(0)?, number(1)?, number(2)?);
    let [lowest, highest] = [number(3)?, number(4)?].map(|hertz| g.log1p(hertz / 700.0));
    let mels = lowest + (highest - lowest) * g.indices(bands + 2) / (bands + 2);
    let corners = g.floor((length + 1.0) * g.expm1(mels) * 700.0 / rate);
    let [left, centre, right] =
        [(0, -2), (1, -1), (2, i64::MAX)].map(|(start, end)| g.slice_axis(corners, 0, start, end));
    let bins = g.expand_dims(g.cast(g.indices(n.input(1)? / 2 + 1), DType::F64), 1);
    let slopes = g.select(
        g.less(bins, centre),
        g.divide_no_nan(bins - left, centre - left),
        g.divide_no_nan(right - bins, right - centre),
    );
    as_output(n, g.select(g.equals(bins, centre), 1.0, g.relu(slopes)).broadcast(true))
}
