//! Saved graphs, whole and damaged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nd4rs::DType::{F32, I64};
use nd4rs::graph::{
    CompileOptions, Error, Graph, METADATA_KEY, Optimizer, Result, Trainer, dims, inputs,
};
use nd4rs::ndarray::array;
use nd4rs::{Array, ErrorKind, LaunchContext, io};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{assert_close, numbers, run, uniform, vector};

/// A checkpoint after one step, with every part that a file can have.
fn checkpoint() -> Trainer {
    let g = Graph::new();
    let (nn, x) = (g.layers(1), g.input("x", F32, dims!["batch", 2]));
    let hidden = nn.dropout(g.lrelu(nn.batch_norm("bn", nn.linear("fc", x, 40))).alpha(0.5), 0.5);
    let [left, right] = g.split(hidden, 2).axis(1).outputs();
    let sums = g.scan(&[g.constant(vector(&[0.0_f32, 1.0]))], &[x], |carried, slices| {
        [carried[0] + slices[0]; 2]
    });
    let count = g.state("count", Array::zeros(I64, []).unwrap());
    g.update(count, g.repeat_while(true, 2, &[count], |_, carried| (true, [carried[0] + 1]))[0]);
    g.output("sums", sums[1]);
    let score = g.output(
        "score",
        g.reduce_sum(left * right * g.weight("constant/0", vector(&[2.0_f32]))).axes([1]),
    );
    let mut trainer =
        Trainer::new(&g, g.reduce_mean(score), Optimizer::adam(0.01).with("beta1", 0.5)).unwrap();
    trainer.step(inputs!["x" => &batch()]).unwrap();
    trainer
}

fn batch() -> nd4rs::ndarray::Array2<f32> {
    array![[1.0, 2.0], [3.0, -4.0]]
}

/// A saved checkpoint, whose JSON can be changed.
struct Saved {
    folder: TempDir,
    json: Value,
}

impl Saved {
    fn new() -> Saved {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("whole.safetensors");
        checkpoint().save(&path).unwrap();
        Saved {
            json: serde_json::from_str(
                &io::ArrayFile::open(&path).unwrap().metadata()[METADATA_KEY],
            )
            .unwrap(),
            folder,
        }
    }

    fn whole(&self) -> PathBuf {
        self.folder.path().join("whole.safetensors")
    }

    fn with_text(&self, json: String) -> PathBuf {
        let (path, arrays) =
            (self.folder.path().join("changed.safetensors"), io::load_all(self.whole()).unwrap());
        io::save_with_metadata(
            &path,
            arrays.iter(),
            &BTreeMap::from([(METADATA_KEY.to_owned(), json)]),
        )
        .unwrap();
        path
    }

    fn with(&self, pointer: &str, value: Value) -> PathBuf {
        let mut json = self.json.clone();
        *json.pointer_mut(pointer).expect(pointer) = value;
        self.with_text(json.to_string())
    }
}

#[test]
fn a_loaded_graph_runs_as_the_saved_one_and_saves_over_its_own_file() {
    let (saved, trainer) = (Saved::new(), checkpoint());
    let expected = run(trainer.graph(), inputs!["x" => &batch()]);
    Graph::load(saved.whole()).unwrap().save(saved.whole()).unwrap();
    let loaded = Graph::load(saved.whole()).unwrap();
    assert_close(&run(&loaded, inputs!["x" => &batch()]), &expected, 0.0, "a loaded graph");
    assert_eq!(
        io::load_named(saved.whole(), "fc.weight").unwrap(),
        *trainer.graph().array("fc.weight").unwrap()
    );
    assert_eq!(numbers(&*loaded.array("count").unwrap()), [2.0]);
    assert!(
        Trainer::load(saved.whole())
            .unwrap_err()
            .to_string()
            .ends_with("it holds a graph, but no trainer")
    );
}

/// What users saved with a release must open in every later one.
#[test]
fn a_checkpoint_of_version_1_opens() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/graphs/version_1.safetensors");
    let mut trainer = Trainer::load(path).unwrap();
    let outputs = run(trainer.graph(), inputs!["x" => &batch()]);
    let loss = trainer.step(inputs!["x" => &batch()]).unwrap();
    let expected = [
        Array::from_vec(vec![1.0_f32, 3.0, 4.0, -1.0], [2, 2]).unwrap(),
        vector(&[-2.0755365_f32, -12.035366]),
    ];
    assert!((loss + 6.290556).abs() < 1e-4 && trainer.steps() == 2, "{loss}");
    assert_close(&outputs, &expected, 1e-5, "version 1");
}

#[test]
fn a_save_that_fails_leaves_the_earlier_file() {
    let saved = Saved::new();
    let before = std::fs::read(saved.whole()).unwrap();
    let g = Graph::new();
    g.output("z", g.weight("__metadata__", uniform(F32, &[100], 0)));
    assert!(g.save(saved.whole()).is_err());
    assert!(
        std::fs::read(saved.whole()).unwrap() == before
            && saved.folder.path().read_dir().unwrap().count() == 1
    );
}

#[test]
fn each_kind_of_damage_is_named() {
    let saved = Saved::new();
    let branch = |inner: Value| json!([{"parameters": [], "nodes": inner, "results": []}]);
    let deep = (0..200).fold(
        json!([]),
        |inner, _| json!([{"op": "If", "inputs": [0], "bodies": branch(inner), "outputs": []}]),
    );
    let cases = [
        ("/version", json!(2), "it has format version 2"),
        (
            "/nodes/0/op",
            json!("xw_plus_c"),
            "node `fc`: unknown op `xw_plus_c`; did you mean `xw_plus_b`?",
        ),
        ("/nodes/0/inputs/0", json!(30), "the value 30 is read before it is defined"),
        ("/nodes/0/outputs", json!([1]), "it must define the values"),
        ("/nodes/0/args", json!({"args": {"flipped": true}}), "unknown argument `flipped`"),
        ("/nodes", deep, "its graph is damaged: recursion limit exceeded"),
        ("/inputs/0/shape", json!(["batch", 3]), "x has 3 columns but w has 2"),
        ("/inputs/0/shape/0", json!(-1), "a length is a whole number or a name"),
        ("/variables/0/name", json!("missing"), "has no array `missing`"),
        ("/constants/0", json!("fc.weight"), "the array `fc.weight` is used twice"),
        ("/outputs/0/0", json!("score"), "two outputs are named `score`"),
    ];
    for (pointer, value, expected) in cases {
        let message = Graph::load(saved.with(pointer, value)).unwrap_err().to_string();
        assert!(message.starts_with("cannot load ") && message.contains(expected), "{message}");
    }
    let plain = saved.folder.path().join("plain.safetensors");
    io::save(&plain, &vector(&[1])).unwrap();
    assert!(
        Graph::load(&plain).unwrap_err().to_string().ends_with("it holds arrays, but no graph")
    );
    let bytes = std::fs::read(saved.whole()).unwrap();
    for len in [0, 5, 100, bytes.len() - 1] {
        std::fs::write(&plain, &bytes[..len]).unwrap();
        assert!(matches!(Graph::load(&plain), Err(Error::Io(_))));
    }
    let long = saved.with_text(saved.json.to_string() + &" ".repeat(1 << 20));
    assert_eq!(
        Graph::load_on(long, &LaunchContext::default().with_memory_limit(1 << 24))
            .unwrap_err()
            .kind(),
        Some(ErrorKind::Memory)
    );
}

/// The pointer of each part of `value`.
fn pointers(value: &Value, prefix: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{prefix}/{index}"), all)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| pointers(field, format!("{prefix}/{name}"), all))
        }
        _ => {}
    }
    all.push(prefix);
}

#[test]
fn no_mangled_file_makes_anything_panic() {
    let (saved, mut rng, mut all) = (Saved::new(), SmallRng::seed_from_u64(0), Vec::new());
    pointers(&saved.json, String::new(), &mut all);
    let launch = LaunchContext::default().with_memory_limit(1 << 24);
    let use_it = |path: &Path| -> Result {
        let g = Graph::load_on(path, &launch)?;
        g.outline()?;
        let programs = [g.backward("score", &[], false, &launch), Ok(g)]
            .map(|g| g?.compile_with(CompileOptions::new().on(&launch)));
        let ran = programs.map(|program| program?.runner().run(inputs!["x" => &batch()]).map(drop));
        Trainer::load(path)?.on(&launch).step(inputs!["x" => &batch()])?;
        ran.into_iter().collect()
    };
    let names: Vec<_> =
        nd4rs::all_ops().map(|op| op.name()).chain(["If", "Loop", "Scan"]).collect();
    let mut whole = 0;
    for _ in 0..3000 {
        let pointer = all.choose(&mut rng).unwrap();
        let value = match (saved.json.pointer(pointer).unwrap(), rng.random_range(0..4)) {
            (Value::Number(_), 0) => json!([0, 1 << 31, 1 << 62, u64::MAX].choose(&mut rng)),
            (Value::Number(_), _) => json!(rng.random_range(0..40)),
            (Value::String(_), 1..) => json!(names.choose(&mut rng)),
            (Value::Array(items), 1) => json!(items[..items.len() / 2]),
            (Value::Array(items), 2) => json!([&items[..], &items[..]].concat()),
            _ => saved.json.pointer(all.choose(&mut rng).unwrap()).unwrap().clone(),
        };
        whole += usize::from(use_it(&saved.with(pointer, value)).is_ok());
    }
    assert!((50..2000).contains(&whole), "{whole}");
}
