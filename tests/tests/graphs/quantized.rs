//! `Graph::quantized`.

use std::sync::Arc;

use nd4rs::graph::{Graph, Quantization, dims, inputs};
use nd4rs::io::ArrayFile;
use nd4rs::{DType, ops};

use crate::support::{assert_close, run, uniform, vector};

#[test]
fn quantised_weights_are_near_the_floats_and_can_be_saved() {
    let folder = tempfile::tempdir().unwrap();
    let (weights, saved) =
        (folder.path().join("weights.safetensors"), folder.path().join("graph.safetensors"));
    let table = ops::cast(&uniform(DType::F32, &[50, 40], 1), DType::BF16).run().unwrap();
    nd4rs::io::save(&weights, &table).unwrap();
    let file = Arc::new(ArrayFile::open(weights).unwrap());

    let g = Graph::new();
    let table = g.weight_in(file.only_name().unwrap(), &file);
    let x = g.cast(g.gather(table, g.input("ids", DType::I64, dims!["ids"])), DType::F32);
    let [w, b] = [("w", &[40, 40][..]), ("b", &[40])]
        .map(|(name, shape)| g.weight(name, uniform(DType::F32, shape, 2)));
    g.output("logits", g.matmul(g.relu(g.xw_plus_b(x, w, b) + x), table).transpose_y(true));

    let ids = vector(&[49_i64, 0, 17]);
    let floats = run(&g, inputs!["ids" => &ids]);
    for (quantization, tolerance) in [
        (Quantization::INT8, 0.01),
        (Quantization::INT8.with_activations(), 0.02),
        (Quantization::INT4, 0.15),
    ] {
        g.quantized(quantization).unwrap().save(&saved).unwrap();
        let loaded = Graph::load(&saved).unwrap();
        assert_close(&run(&loaded, inputs!["ids" => &ids]), &floats, tolerance, "quantised");
        // The table is held once.
        let outline = loaded.outline().unwrap();
        assert!(outline.nodes.iter().map(|node| node.op).eq([
            "dequantize_blocks",
            "block_matmul",
            "block_matmul"
        ]));
        assert_eq!(outline.nodes[0].inputs[0], outline.nodes[2].inputs[1]);
    }
}
