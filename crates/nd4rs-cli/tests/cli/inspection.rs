//! `list`, `describe` and `info`.

use serde_json::Value;

use crate::support::{Shell, stdout};

fn listed(word: &str) -> Vec<String> {
    let name = |line| serde_json::from_str::<Value>(line).unwrap()["name"].as_str().unwrap().into();
    Shell::new().text(&format!("list {word} --json")).lines().map(name).collect()
}

#[test]
fn list_has_a_line_for_each_op() {
    assert_eq!(listed(""), nd4rs::all_ops().map(nd4rs::Op::name).collect::<Vec<_>>());
    assert_eq!(Shell::new().text("list").lines().count(), nd4rs::all_ops().len());
}

#[test]
fn list_filters_on_names_synonyms_and_families() {
    assert_eq!(listed("RELU6"), ["relu6", "relu6_bp"]);
    assert!(listed("dense").contains(&"xw_plus_b".into()));
    let op = nd4rs::all_ops().find(|op| !op.synonyms().is_empty()).unwrap();
    assert!(listed(op.synonyms()[0]).contains(&op.name().into()));
    assert!(listed("nothing_is_called_this").is_empty());
}

#[test]
fn list_finds_and_shows_aliases() {
    assert_eq!(listed("SiLU"), ["swish"]);
    let line = Shell::new().text("list leaky_relu");
    assert!(line.starts_with("lrelu ") && line.ends_with(" Elsewhere: leaky_relu."), "{line}");
    Shell::new().assert_fails("run silu [1]", 2, "unknown op `silu`; did you mean `swish`?");
}

#[test]
fn describe_gives_the_declaration() {
    let shell = Shell::new();
    let text = shell.text("describe lrelu");
    assert!(text.starts_with("lrelu(x, alpha = 0.01) -> z"), "{text}");
    assert!(text.contains("T argument 0"), "{text}");
    assert_eq!(shell.json("describe lrelu")["arguments"][0]["name"], "alpha");
}

#[test]
fn info_follows_the_environment() {
    let settings = [("ND4RS_SIMD", "baseline"), ("ND4RS_THREADS", "3")];
    let text = stdout(Shell::new().command("info").envs(settings).output().unwrap());
    for part in [env!("CARGO_PKG_VERSION"), "simd:      baseline", "threads:   3"] {
        assert!(text.contains(part), "{text}");
    }
}
