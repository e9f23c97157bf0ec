use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Shell, stdout};

const GOOD: &str = r#"{"op":"relu","inputs":[{"dtype":"i32","shape":[2],"data":[-3,2]}]}"#;

fn replies(options: &str, requests: impl AsRef<[u8]>) -> Vec<Value> {
    let shell = Shell::new();
    fs::write(shell.path("requests"), requests).unwrap();
    let requests = File::open(shell.path("requests")).unwrap();
    let output = shell.command(&format!("batch {options}")).stdin(requests).output().unwrap();
    stdout(output).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_reply_comes_before_the_next_request() {
    let shell = Shell::new();
    let mut child = shell.command("batch").stdin(Stdio::piped()).spawn().unwrap();
    let mut replies = BufReader::new(child.stdout.take().unwrap()).lines();
    for _ in 0..2 {
        writeln!(child.stdin.as_ref().unwrap(), "{GOOD}").unwrap();
        let reply = replies.next().unwrap().unwrap();
        assert_eq!(reply, r#"{"outputs":[{"dtype":"i32","shape":[2],"data":[0,2]}]}"#);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn text_from_windows_and_python_is_understood() {
    let request =
        r#"{"op":"identity","inputs":[{"dtype":"f64","shape":[2],"data":[NaN,-Infinity]}]}"#;
    let replies = replies("", format!("\u{feff}{request}\r\n\r\n  \n\u{feff}\n{request}"));
    let data: Vec<_> = replies.iter().map(|reply| &reply["outputs"][0]["data"]).collect();
    assert_eq!(data, [&json!(["NaN", "-Infinity"]); 2]);
}

#[test]
fn a_recorded_case_gives_its_outputs_exactly() {
    let arrays = json!([
        {"dtype": "i64", "shape": [2], "data": [i64::MIN, i64::MAX]},
        {"dtype": "u64", "shape": [], "data": [u64::MAX]},
    ]);
    let case = json!({
        "id": "a", "note": "", "rtol": 0, "error": false,
        "op": "identity_n", "inputs": arrays, "outputs": arrays,
    });
    assert_eq!(replies("", case.to_string()), [json!({"outputs": arrays})]);
}

#[test]
fn a_bad_request_gets_its_error_and_the_next_is_served() {
    let too_low =
        br#"{"inputs":[{"dtype":"i64","shape":[],"data":[-9223372036854775809]}],"op":"relu"}"#;
    for (request, kind, cause) in [
        (&b"\xff\xfe"[..], "request", "not UTF-8"),
        (br#"{"op":"relu""#, "request", "not valid JSON"),
        (b"{}", "request", "missing field `op`"),
        (br#"{"op":"relu","targs":[1]}"#, "request", "relu: unknown field `targs`"),
        (br#"{"i_args":[0.5],"op":"relu"}"#, "request", "relu: invalid type"),
        (too_low, "request", "relu: -9.223372036854776e18 (value 0) does not fit i64"),
        (br#"{"op":"relu7"}"#, "unknown_op", "relu7"),
        (br#"{"op":"relu"}"#, "count", "relu: takes 1 input"),
    ] {
        let replies = replies("", [request, GOOD.as_bytes()].join(&b'\n'));
        assert_eq!((replies.len(), &replies[0]["kind"]), (2, &json!(kind)));
        assert!(replies[0]["error"].as_str().unwrap().contains(cause), "{}", replies[0]);
        assert_eq!(replies[1]["outputs"][0]["data"], json!([0, 2]));
    }
}

#[test]
fn the_memory_limit_is_for_each_request() {
    let requests = [GOOD; 3].join("\n");
    assert!(replies("--memory-limit 8", &requests)[2]["outputs"].is_array());
    assert_eq!(replies("--memory-limit 7", &requests)[2]["kind"], "memory");
}

#[test]
fn a_request_can_leave_operands_out() {
    let x = json!({"dtype": "f32", "shape": [3], "data": [4, 9, 7]});
    let request = |without: Value| json!({"op": "top_k", "inputs": [x], "without": without});
    let requests = [json!(["values", "k"]), json!(["x"]), json!("values")].map(request);
    let replies = replies("", requests.map(|request| request.to_string()).join("\n"));
    assert_eq!(replies[0], json!({"outputs": [{"dtype": "i64", "shape": [1], "data": [1]}]}));
    let error = "top_k: cannot do without `x`, only without k, values, indices";
    assert_eq!(replies[1], json!({"error": error, "kind": "argument"}));
    assert_eq!(replies[2]["kind"], "request");
}
