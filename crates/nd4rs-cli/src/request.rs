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
                 `b_args`, `d_args`, `args` and `without`",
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

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const SAMPLE: &str = r#"{"op":"lrelu","inputs":[{"dtype":"f16","shape":[2,1],"order":"f",
        "data":[-Infinity,1e-3]}],"t_args":[NaN],"d_args":["u8"],"args":{"axes":[0,-1]},"id":"é"}"#;

    fn seeded() -> ProptestConfig {
        let rng_seed = RngSeed::Fixed(7);
        ProptestConfig { cases: 2000, rng_seed, failure_persistence: None, ..Default::default() }
    }

    #[test]
    fn deep_nesting_is_refused_at_once() {
        let line = format!(r#"{{"op":"relu","note":{}"#, "[".repeat(1_000_000));
        let error = Request::parse(line.as_bytes()).unwrap_err();
        assert!(error.to_string().contains("recursion limit"), "{error}");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_value_arrives_exactly(
            op in ".*",
            wide in vec(any::<u64>(), 0..4),
            (t, i, b) in (vec(any::<f64>(), 0..3), vec(any::<i64>(), 0..3), vec(any::<bool>(), 0..3)),
            named: i64,
        ) {
            let x = Array::from_vec(wide.clone(), [wide.len()]).unwrap();
            let line = json!({
                "op": op, "inputs": [x], "t_args": t, "i_args": i, "b_args": b, "args": {"n": named},
            });
            let request = Request::parse(line.to_string().as_bytes()).unwrap();
            prop_assert_eq!((request.op, request.inputs), (op, vec![x]));
            prop_assert_eq!(request.args, Args::new().t(t).i(i).b(b).named("n", named));
        }

        #[test]
        fn a_request_cut_anywhere_is_refused(end in 0..SAMPLE.len()) {
            prop_assert!(Request::parse(SAMPLE.as_bytes()).is_ok());
            let failure = Request::parse(&SAMPLE.as_bytes()[..end]).unwrap_err();
            prop_assert_eq!(failure.kind(), "request");
        }

        #[test]
        fn a_request_altered_anywhere_is_read_or_refused(changes in vec(any::<(Index, u8)>(), 1..4)) {
            let mut line = SAMPLE.as_bytes().to_vec();
            for (at, byte) in changes {
                *at.get_mut(&mut line) = byte;
            }
            match Request::parse(&line) {
                Ok(request) => prop_assert!(request.inputs.iter().all(|x| x.len() <= line.len())),
                Err(failure) => prop_assert_eq!(failure.kind(), "request"),
            }
        }

        #[test]
        fn an_unknown_field_is_named_with_the_op(field in "[A-Z_]{1,8}") {
            let line = json!({&field: [1], "op": "relu", "t_args": [0]}).to_string();
            let message = Request::parse(line.as_bytes()).unwrap_err().to_string();
            let expected = format!("relu: unknown field `{field}`");
            prop_assert!(message.starts_with(&expected), "{}", message);
        }
    }
}
