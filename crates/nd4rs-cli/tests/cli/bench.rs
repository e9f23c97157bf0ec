use crate::support::Shell;

#[test]
fn specs_of_any_type_mix_with_literals() {
    let report = Shell::new().json("bench identity_n bf16[4] u8[2] bool[3] [1] --threads 3");
    let [min, median] = ["min_ns", "median_ns"].map(|key| report[key].as_f64().unwrap());
    assert!(0.0 < min && min <= median, "{report}");
    assert_eq!(report["threads"], 3);
}

#[test]
fn the_memory_limit_covers_inputs_and_outputs_together() {
    let shell = Shell::new();
    shell.assert_fails("bench relu f32[1000] --memory-limit 7999", 1, "needs 8000 bytes");
    shell.assert_fails("bench relu f64[100000,100000]", 1, "limit is 8589934592");
    assert!(shell.text("bench relu f32[1000] --memory-limit 8KB").starts_with("relu: median"));
}
