//! Writes small models, with none of the loader's code. The tags are those of ONNX's specification.

use nd4rs::Array;
use nd4rs::graph::{Graph, inputs};

pub(crate) const FLOAT: i64 = 1;
pub(crate) const OPSET: i64 = 21;

/// A protobuf message.
#[derive(Clone, Default)]
pub(crate) struct Message(pub(crate) Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Message {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    pub(crate) fn int(self, tag: u64, value: i64) -> Message {
        self.varint(tag << 3).varint(value as u64)
    }

    pub(crate) fn bytes(self, tag: u64, bytes: impl AsRef<[u8]>) -> Message {
        let mut message = self.varint(tag << 3 | 2).varint(bytes.as_ref().len() as u64);
        message.0.extend(bytes.as_ref());
        message
    }

    pub(crate) fn each(self, tag: u64, items: impl IntoIterator<Item: AsRef<[u8]>>) -> Message {
        items.into_iter().fold(self, |message, item| message.bytes(tag, item))
    }

    /// For a node.
    pub(crate) fn with_int(self, name: &str, value: i64) -> Message {
        self.bytes(5, Message::default().bytes(1, name).int(3, value).int(20, 2))
    }

    /// For a node.
    pub(crate) fn with_graph(self, name: &str, graph: Message) -> Message {
        self.bytes(5, Message::default().bytes(1, name).bytes(6, graph).int(20, 5))
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// From `domain.Operator input… -> output…`.
pub(crate) fn node(text: &str) -> Message {
    let (call, outputs) = text.split_once(" -> ").unwrap();
    let mut words = call.split(' ');
    let operator = words.next().unwrap();
    let (domain, name) = operator.rsplit_once('.').unwrap_or(("", operator));
    Message::default().each(1, words).each(2, outputs.split(' ')).bytes(4, name).bytes(7, domain)
}

pub(crate) fn raw(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A tensor with no values.
pub(crate) fn header(name: &str, dtype: i64, shape: &[i64]) -> Message {
    let dims = shape.iter().fold(Message::default(), |tensor, &length| tensor.int(1, length));
    dims.int(2, dtype).bytes(8, name)
}

pub(crate) fn tensor(name: &str, shape: &[i64], values: &[f32]) -> Message {
    header(name, FLOAT, shape).bytes(9, raw(values))
}

pub(crate) fn external(name: &str, shape: &[i64], location: &str, offset: u64) -> Message {
    let entry = |key, value| Message::default().bytes(1, key).bytes(2, value);
    let entries = [entry("location", location), entry("offset", &offset.to_string())];
    header(name, FLOAT, shape).each(13, entries).int(14, 1)
}

/// It has no input, and the output `z`.
pub(crate) fn subgraph(nodes: impl IntoIterator<Item = Message>) -> Message {
    Message::default().each(1, nodes).bytes(12, Message::default().bytes(1, "z"))
}

fn with_opsets(message: Message, tag: u64, version: i64) -> Message {
    let opsets = [("", version), ("own", 1), ("ai.onnx.ml", 3)];
    message
        .each(tag, opsets.map(|(name, version)| Message::default().bytes(1, name).int(2, version)))
}

/// A function of the domain `own`, from `x` to `z`.
pub(crate) fn function(name: &str, nodes: impl IntoIterator<Item = Message>) -> Message {
    let function = Message::default().bytes(1, name).bytes(4, "x").bytes(5, "z").each(7, nodes);
    with_opsets(function.bytes(10, "own"), 9, OPSET)
}

/// A model from `x`, a float vector of any length, to `z`.
pub(crate) fn model_in(opset: i64, nodes: &[Message], initializers: &[Message]) -> Message {
    let shape = Message::default().bytes(1, Message::default().bytes(2, "n"));
    let r#type = Message::default().bytes(1, Message::default().int(1, FLOAT).bytes(2, shape));
    let x = Message::default().bytes(1, "x").bytes(2, r#type);
    let graph = subgraph(nodes.iter().cloned()).each(5, initializers).bytes(11, x);
    with_opsets(Message::default().int(1, 10).bytes(7, graph), 8, opset)
}

pub(crate) fn model(nodes: &[Message], initializers: &[Message]) -> Message {
    model_in(OPSET, nodes, initializers)
}

pub(crate) fn load(model: Message) -> Graph {
    nd4rs::onnx::load_bytes(model.0).unwrap()
}

pub(crate) fn refusal(model: Message) -> String {
    nd4rs::onnx::load_bytes(model.0).unwrap_err().to_string()
}

pub(crate) fn run(graph: &Graph, x: &[f32]) -> Vec<f32> {
    let (mut runner, x) =
        (graph.compile().unwrap().runner(), Array::from_vec(x.to_vec(), [x.len()]).unwrap());
    runner
        .run(inputs!["x" => &x])
        .unwrap()
        .get("z")
        .unwrap()
        .to_array()
        .unwrap()
        .into_vec()
        .unwrap()
}

#[track_caller]
pub(crate) fn assert_mentions(error: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| error.contains(part)), "`{error}` lacks one of {parts:?}");
}
