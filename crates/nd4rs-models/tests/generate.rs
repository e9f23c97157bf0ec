//! `generate`, with the default model and with a tiny one in a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use nd4rs::ops;
use nd4rs_models::Source;
use nd4rs_models::llama::REPOSITORY;
use serde_json::{Value, json};

const QUESTION: &str = "What is the capital of France?";

/// What it prints, or its error.
fn generate(words: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_generate")).args(words).output().unwrap();
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(out) } else { Err(error) }
}

/// Its weights are in two shards.
fn write_tiny_model(folder: &Path, changes: Value) {
    let mut config = json!({
        "model_type": "llama", "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2,
        "num_key_value_heads": 1, "max_position_embeddings": 8,
    });
    config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::copy(
        Source::Hub(REPOSITORY).file("tokenizer.json").unwrap(),
        folder.join("tokenizer.json"),
    )
    .unwrap();
    let layer: [(&str, &[usize]); 9] = [
        ("input_layernorm", &[32]),
        ("post_attention_layernorm", &[32]),
        ("self_attn.q_proj", &[32, 32]),
        ("self_attn.k_proj", &[16, 32]),
        ("self_attn.v_proj", &[16, 32]),
        ("self_attn.o_proj", &[32, 32]),
        ("mlp.gate_proj", &[40, 32]),
        ("mlp.up_proj", &[40, 32]),
        ("mlp.down_proj", &[32, 40]),
    ];
    let ends: [(&str, &[usize]); 3] =
        [("model.embed_tokens", &[49152, 32]), ("model.norm", &[32]), ("lm_head", &[99, 32])];
    let mut index = BTreeMap::new();
    for (file, prefix, weights) in
        [("a.safetensors", "model.layers.0.", &layer[..]), ("b.safetensors", "", &ends)]
    {
        let random = |(name, shape): &(&str, &[usize])| {
            (format!("{prefix}{name}.weight"), ops::random_normal(1, shape).run().unwrap())
        };
        let arrays: Vec<_> = weights.iter().map(random).collect();
        nd4rs::io::save_all(
            folder.join(file),
            arrays.iter().map(|(name, array)| (name.as_str(), array.view())),
        )
        .unwrap();
        index.extend(arrays.into_iter().map(|(name, _)| (name, file)));
    }
    fs::write(
        folder.join("model.safetensors.index.json"),
        json!({ "weight_map": index }).to_string(),
    )
    .unwrap();
}

/// One test, so that the weights are downloaded once.
#[test]
fn greedy_tokens_are_those_of_transformers_and_each_kind_of_weights_answers() {
    let recorded: Value = serde_json::from_str(include_str!("pytorch.json")).unwrap();
    for (prompt, tokens) in recorded["tokens"].as_object().unwrap() {
        let words = ["--raw", "--json", "--tokens=24", prompt];
        let found = generate(&words[usize::from(prompt == QUESTION)..]).unwrap();
        assert_eq!(found.trim(), json!({ "tokens": tokens }).to_string(), "{prompt}");
    }
    for weights in ["bf16", "int8", "int4"] {
        assert!(
            generate(&["--weights", weights, "--tokens=12", QUESTION]).unwrap().contains("Paris"),
            "{weights}"
        );
    }
}

#[test]
fn a_sharded_folder_is_read_and_its_limits_are_told() {
    let folder = tempfile::tempdir().unwrap();
    let run = |changes, words: &[&str]| {
        write_tiny_model(folder.path(), changes);
        generate(
            &[&["--model", folder.path().to_str().unwrap(), "--raw", "--json"], words].concat(),
        )
    };
    let sampled =
        |seed| run(json!({}), &["--temperature=9", "--seed", seed, "one two three"]).unwrap();
    assert_eq!(sampled("1").split(',').count(), 6, "it stops at the end of the context");
    assert!(sampled("1") == sampled("1") && sampled("1") != sampled("2"));

    let faults = [
        (json!({}), "1 2 3 4 5 6", "context holds only 8"),
        (json!({}), "", "empty"),
        (json!({ "model_type": "gpt2" }), "a", "architecture \"gpt2\""),
        (json!({ "rope_scaling": { "rope_type": "yarn" } }), "a", "`yarn`"),
        (json!({ "num_hidden_layers": 2 }), "a", "model.layers.1"),
    ];
    for (changes, prompt, reason) in faults {
        let error = run(changes, &[prompt]).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}
