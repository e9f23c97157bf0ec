//! Ops by name and a model, with arrays as JSON. Each function gives the length of its reply.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;

use nd4rs::graph::Runner;
use nd4rs::{Args, Array, LaunchContext};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::BUFFER;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

thread_local! {
    static RUNNER: RefCell<Option<Runner>> = const { RefCell::new(None) };
}

fn reply(answer: impl FnOnce(Vec<u8>) -> Result<Value>) -> usize {
    let reply = answer(BUFFER.take()).unwrap_or_else(|error| json!({ "error": error.to_string() }));
    BUFFER.set(reply.to_string().into_bytes());
    BUFFER.with_borrow(Vec::len)
}

/// Answers a request of the batch protocol.
#[unsafe(no_mangle)]
pub extern "C" fn call() -> usize {
    #[derive(Deserialize)]
    struct Request {
        #[serde(default)]
        inputs: Vec<Array>,
        #[serde(flatten)]
        args: Args,
    }

    reply(|request| {
        let request: Value = serde_json::from_slice(&request)?;
        let op = nd4rs::op(request["op"].as_str().ok_or("the request has no `op`")?)?;
        let Request { inputs, args } =
            Request::deserialize(&request).map_err(|error| format!("{}: {error}", op.name()))?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        Ok(json!({ "outputs": op.run(LaunchContext::global(), &inputs, &args)? }))
    })
}

/// Loads the contents of an ONNX file.
#[unsafe(no_mangle)]
pub extern "C" fn load() -> usize {
    reply(|model| {
        RUNNER.set(Some(nd4rs::onnx::load_bytes(model)?.compile()?.runner()));
        Ok(json!({}))
    })
}

/// Runs the model on arrays by name. Unless it `gives_outputs`, writing them takes no time.
#[unsafe(no_mangle)]
pub extern "C" fn run(gives_outputs: bool) -> usize {
    reply(|request| {
        let inputs: BTreeMap<String, Array> = serde_json::from_slice(&request)?;
        let inputs: Vec<_> = inputs.iter().map(|(name, array)| (&**name, array.view())).collect();
        RUNNER.with_borrow_mut(|runner| {
            let outputs = runner.as_mut().ok_or("no model is loaded")?.run(&inputs)?.iter();
            let outputs: Vec<_> = outputs.filter(|_| gives_outputs).map(|(_, view)| view).collect();
            Ok(json!({ "outputs": outputs }))
        })
    })
}
