//! How the outputs of a call are shown to programs, and named for people.

use std::io::{self, Write};

use nd4rs::descriptor::Arity;
use nd4rs::{Op, View};
use serde::Serialize;

/// The reply of the batch protocol. Its outputs are arrays, or for `shape` only their specs.
#[derive(Serialize)]
pub(crate) struct Reply<'a, T> {
    pub(crate) outputs: &'a [T],
}

/// Streams `value` as one line of JSON.
pub(crate) fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Writes outputs for a person.
pub(crate) fn print(out: &mut impl Write, names: &[String], outputs: &[View]) -> io::Result<()> {
    match outputs {
        // An empty array needs its heading, because `[]` does not show its shape.
        [only] if !only.is_empty() => writeln!(out, "{only}"),
        _ => (names.iter().zip(outputs))
            .try_for_each(|(name, array)| writeln!(out, "{name}: {}\n{array}", array.spec())),
    }
}

/// The declared name of each of a call's `count` outputs. A variadic `z` gives `z0`, `z1` and so on.
pub(crate) fn output_names(op: &Op, count: usize) -> Vec<String> {
    let declared = |arity| op.outputs().iter().filter(|output| output.arity() == arity).count();
    let mut spare = count.saturating_sub(declared(Arity::One));
    let per_variadic = spare / declared(Arity::Variadic).max(1);
    let mut names = Vec::new();
    for output in op.outputs() {
        let name = output.name();
        match output.arity() {
            Arity::Variadic => names.extend((0..per_variadic).map(|at| format!("{name}{at}"))),
            Arity::Optional if spare == 0 => {}
            Arity::Optional => {
                names.push(name.to_owned());
                spare -= 1;
            }
            _ => names.push(name.to_owned()),
        }
    }
    names
}
