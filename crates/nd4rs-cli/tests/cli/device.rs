//! `--device`. The ignored tests need a GPU, or the simulator.

use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{GRADIENTS, Shell, stdout};

/// The exit status and the kind of error, where the driver, if there is one, shows no device.
fn failure_without_a_gpu(line: &str, variable: &str) -> (Option<i32>, Value) {
    let shell = Shell::new();
    let mut command = shell.command(&format!("{line} --json"));
    command.env("CUDA_VISIBLE_DEVICES", "").env("ND4RS_DEVICE", variable);
    let output = command.output().unwrap();
    (output.status.code(), serde_json::from_slice::<Value>(&output.stdout).unwrap()["kind"].take())
}

#[test]
fn a_missing_gpu_is_an_error_and_never_the_cpu() {
    for command in ["run", "bench"] {
        let by_flag = failure_without_a_gpu(&format!("{command} relu [1] --device cuda"), "");
        let by_variable = failure_without_a_gpu(&format!("{command} relu [1]"), "cuda");
        assert_eq!([by_flag, by_variable], [(); 2].map(|()| (Some(1), "device".into())));
    }
}

#[test]
fn the_flag_overrides_the_variable() {
    assert_eq!(failure_without_a_gpu("run relu [1] --device cpu", "cuda"), (Some(0), Value::Null));
}

#[test]
fn an_unknown_device_is_refused() {
    assert_eq!(failure_without_a_gpu("run relu [1]", "tpu"), (Some(1), "environment".into()));
    Shell::new().assert_fails("run relu [1] --device tpu", 2, "cpu, cuda");
}

#[test]
#[ignore = "it needs a device"]
fn a_device_gives_what_the_cpu_does() {
    let shell = Shell::new();
    let on = |device| shell.json(&format!("run {GRADIENTS} --device {device}"));
    assert_eq!(on("cuda"), on("cpu"));
    shell.assert_fails("run relu6 [1] --device cuda", 2, "relu6: missing argument `cutoff`");
    shell.assert_fails(
        "run relu [1,2] --device cuda --memory-limit 4",
        1,
        "relu: the call needs 8",
    );
}

#[test]
#[ignore = "it needs a device"]
fn bench_names_the_card() {
    let report = Shell::new().json("bench relu f32[1024] --device cuda");
    assert!(report["device"] != "cpu" && report["min_ns"].as_f64().unwrap() > 0.0, "{report}");
}

#[test]
#[ignore = "it needs a device"]
fn a_batch_goes_on_after_an_op_with_no_kernel() {
    let shell = Shell::new();
    let mut batch = shell.command("batch --device cuda").stdin(Stdio::piped()).spawn().unwrap();
    for op in ["sqrt", "relu"] {
        let request =
            format!(r#"{{"op":"{op}","inputs":[{{"dtype":"f32","shape":[],"data":[4]}}]}}"#);
        writeln!(batch.stdin.as_mut().unwrap(), "{request}").unwrap();
    }
    let replies = stdout(batch.wait_with_output().unwrap());
    let replies: Vec<Value> = replies.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(replies[0]["kind"], "no_kernel");
    assert_eq!(replies[1]["outputs"][0]["data"][0], 4.0);
}
