//! A request of the batch protocol.

use std::collections::BTreeMap;

use nd4rs::io::strict_json;
use nd4rs::{Args, Array};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Result;
use crate::failure::Failure;

/// What a recorded case has beside its request, so that one can be sent as it is.
const IGNORED_FIELDS: [&str; 5] = ["id", "note", "outputs", "error", "rtol"];

#[derive(Debug, Deserialize)]
#[serde(expecting = "an object with an `op`")]
pub(crate) struct Request {
    pub(crate) op: String,
    #[serde(default)]
    pub(crate) inputs: Vec<Array>,
    #[serde(flatten)]
    pub(crate) args: Args,
    #[serde(flatten)]
    other_fields: BTreeMap<String, IgnoredAny>,
}

impl Request {
    pub(crate) fn parse(line: &[u8]) -> Result<Request> {
        let text = str::from_utf8(line)
            .map_err(|error| Failure::Request(format!("the request is not UTF-8: {error}")))?;
        let json = strict_json(text);
        let request: Request =
            serde_json::from_str(&json).map_err(|error| explain(&json, &error))?;
        match request.other_fields.keys().find(|field| !IGNORED_FIELDS.contains(&field.as_str())) {
            Some(field) => Err(Failure::Request(format!(
                "{}: unknown field `{field}`; a request has `op`, `inputs`, `t_args`, `i_args`, \
                 `b_args`, `d_args` and `args`",
                request.op
            ))),
            None => Ok(request),
        }
    }
}

/// Reads the request again for its op alone, which may come after the fault.
fn explain(json: &str, error: &serde_json::Error) -> Failure {
    #[derive(Deserialize)]
    struct Named {
        op: String,
    }

    Failure::Request(match serde_json::from_str(json) {
        Ok(Named { op }) => format!("{op}: {error}"),
        Err(_) if error.is_data() => format!("the request is malformed: {error}"),
        Err(_) => format!("the request is not valid JSON: {error}"),
    })
}
