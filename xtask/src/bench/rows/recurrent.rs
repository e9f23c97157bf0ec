//! LSTM and GRU layers, and their gradients.

use crate::bench::row::{Fill, Row};

/// The numbers are the steps, the batch, the features and the units. Then come whether the weights are
/// packed ahead, and whether the gradient has a row too.
type Entry = (&'static str, [usize; 4], bool, bool);

const LSTM: &[Entry] = &[
    ("Silero VAD", [1, 1, 128, 128], true, false),
    ("", [100, 1, 40, 64], false, true),
    ("", [50, 1, 128, 128], true, false),
    ("CRNN", [26, 1, 512, 256], false, true),
    ("", [32, 1, 512, 512], true, false),
    ("", [50, 32, 40, 64], false, true),
    ("PTB", [20, 32, 200, 200], false, true),
    ("CRNN", [26, 32, 512, 256], true, false),
    ("", [8, 32, 512, 512], false, true),
];

const GRU: &[Entry] = &[
    ("RNNoise", [100, 1, 114, 96], false, true),
    ("Tacotron", [50, 1, 128, 128], true, false),
    ("Tacotron", [50, 1, 256, 256], false, false),
    ("WaveRNN", [32, 1, 512, 512], true, false),
    ("", [50, 32, 40, 64], false, false),
    ("Tacotron", [32, 32, 128, 128], false, true),
    ("WaveRNN", [8, 32, 512, 512], false, true),
];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, sizes @ [steps, batch, _, units], is_packed, has_gradient) in LSTM {
        let row = layer(network, "lstmLayer", 4, sizes).arg("has_bias", true);
        rows.push(packed_if(is_packed, row.clone()));
        rows.extend(has_gradient.then(|| row.gradient("lstmLayer_bp", &[steps, batch, units])));
    }
    for &(network, sizes @ [steps, batch, _, units], is_packed, has_gradient) in GRU {
        let row = layer(network, "gru_layer", 3, sizes);
        rows.push(packed_if(is_packed, row.clone().without("h_last")));
        if has_gradient {
            const OP: &str = "gru_layer_bp";
            let mut row = row.gradient(OP, &[steps, batch, units]).gradient(OP, &[batch, units]);
            // The bias follows the upstream gradients.
            row.inputs[3..].rotate_left(1);
            rows.push(row);
        }
    }
    rows
}

fn layer(network: &'static str, op: &'static str, gates: usize, sizes: [usize; 4]) -> Row {
    let [steps, batch, features, units] = sizes;
    let columns = gates * units;
    let row = Row::new(
        network,
        op,
        &[&[steps, batch, features], &[features, columns], &[units, columns], &[columns]],
    );
    (1..4)
        .fold(row, |row, input| row.fill(input, Fill::Weights(units)))
        .detail(format!("{steps} steps {features}-{units} b{batch}"))
}

fn packed_if(is_packed: bool, row: Row) -> Row {
    Row { is_packed, ..row.note(if is_packed { "packed" } else { "" }) }
}
