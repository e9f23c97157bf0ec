//! A formula is written once for each back end. None lacks its twin, and the twins agree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use nd4rs::{Args, DType, Op, bf16, cuda, f16};
use nd4rs_tests::random::to_f64;

use crate::twin::{Lie, Twin, awkward, companions, filled, run};

#[test]
fn every_activation_and_dense_op_has_a_kernel() {
    let ours = nd4rs::all_ops().filter(|op| ["activations", "dense"].contains(&op.family()));
    assert!(ours.map(|op| op.name()).eq(cuda::ops().map(|op| op.name())));
}

/// Helpers have no registry, but each legacy one has its name in libnd4j as a search alias.
#[test]
fn every_legacy_helper_has_a_twin() {
    let legacy_names = |files: Vec<PathBuf>| -> BTreeSet<String> {
        let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        let lines = text.lines().filter(|line| line.contains("alias") || line.ends_with("\";"));
        let quoted = lines.flat_map(|line| line.split('"').skip(1).step_by(2));
        quoted.filter(|name| name.contains(char::is_uppercase)).map(str::to_owned).collect()
    };
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    let activations = crates.join("nd4rs-helpers/src/activations").read_dir().unwrap();
    let files = activations.map(|entry| entry.unwrap().path());
    let on_host = legacy_names(files.chain([crates.join("nd4rs-helpers/src/legacy.rs")]).collect());
    assert!(on_host.contains("reluDerivative") && on_host.contains("logSumExp"));
    assert_eq!(legacy_names(vec![crates.join("nd4rs-cuda/src/helpers.rs")]), on_host);
}

#[test]
#[ignore = "it needs a device"]
fn every_formula_agrees_on_every_f16() {
    let values = (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f64());
    every_formula_agrees(&twin_of(DType::F16, values.collect()));
}

#[test]
#[ignore = "it needs a device"]
fn every_formula_agrees_on_every_bf16() {
    let values = (0..=u16::MAX).map(|bits| bf16::from_bits(bits).to_f64());
    every_formula_agrees(&twin_of(DType::BF16, values.collect()));
}

#[test]
#[ignore = "it needs a device"]
fn every_formula_agrees_in_f32() {
    every_formula_agrees(&sweep(DType::F32));
}

#[test]
#[ignore = "it needs a device"]
fn every_formula_agrees_in_f64() {
    every_formula_agrees(&sweep(DType::F64));
}

/// The awkward values, each power of 2 times an odd factor, and steps to where every tail ends.
fn sweep(dtype: DType) -> Twin {
    let binades = (-1074..1024).map(|power| 1.37 * f64::from(power).exp2());
    let steps = (1..20_002).map(|step| (f64::from(step) / 700.0).powi(2));
    let sizes = binades.chain(steps).chain([f64::MAX]).flat_map(|size| [size, -size]);
    twin_of(dtype, to_f64(&awkward(dtype).host()).into_iter().chain(sizes).collect())
}

fn twin_of(dtype: DType, values: Vec<f64>) -> Twin {
    let (shape, mut values) = ([values.len()], values.into_iter());
    Twin::new(&filled(dtype, &shape, || values.next().unwrap()), Lie::ByRows)
}

fn every_formula_agrees(x: &Twin) {
    let g = companions(x, -2.0..2.0);
    let [xs, gs] = [x, &g].map(|twin| to_f64(&twin.host()));
    let is_f64 = x.host().dtype() == DType::F64;
    let least_normal = if is_f64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    let is_shaped = |name: &str| name.starts_with("crelu") || name.starts_with("prelu");
    for op in cuda::ops().filter(|op| op.family() == "activations" && !is_shaped(op.name())) {
        let name = op.name();
        let is_gated = ["gelu", "swish", "mish"].contains(&name.trim_end_matches("_bp"));
        for args in settings(op) {
            run(name, &[x, &g][..op.inputs().len()], &args, Lie::ByRows)[0].assert_near(|size| {
                if !is_gated {
                    return size;
                }
                // A gate's exponent is rounded, and its slope crosses 0 near −1.
                let crossing = xs.mapv(|x| f64::from(name.ends_with("_bp") && x.abs() < 2.0));
                // A subnormal gate has lost digits before `x` and the exponent's slope multiply it.
                let lost = xs.mapv(|x| least_normal * -x.clamp(-750.0, 0.0));
                (size + lost) * xs.mapv(|x| 1.0 + x.clamp(-40.0, 0.0).powi(2)) + crossing * gs.abs()
            });
        }
    }
}

/// Each option that the op declares, or two values of its parameter.
fn settings(op: &Op) -> Vec<Args> {
    if op.arguments().is_empty() {
        return vec![Args::new()];
    }
    match serde_json::to_value(op).unwrap()["arguments"][0]["options"].as_array() {
        Some(options) => options.iter().map(|option| Args::new().i(option[0].as_i64())).collect(),
        None => vec![Args::new().t([0.0]), Args::new().t([0.5])],
    }
}
