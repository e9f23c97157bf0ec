//! The methods of nd4rs-graph that add a node, and those that set its options.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use anyhow::Result;
use nd4rs_declarable::Op;
use nd4rs_declarable::descriptor::Arity;

use super::signature::{ANNOUNCED, HEADER, Signature, function_name, identifier, write_aliases};
use super::{Families, Folder};

/// An option's doc names this many of the ops that have it.
const SHOWN_OPS: usize = 8;

pub(super) fn folder(families: &Families) -> Result<Folder> {
    let mut folder =
        Folder { path: "crates/nd4rs-graph/src/build/generated", files: Default::default() };
    let (mut index, mut options) =
        (format!("{HEADER}\nmod options;\n"), BTreeMap::<_, BTreeSet<_>>::new());
    for (family, ops) in families {
        writeln!(index, "mod {family};")?;
        let mut text = format!(
            "{HEADER}\nuse crate::{{Graph, Operand, Value}};\n\n/// The ops of the family `{family}`.\nimpl Graph {{"
        );
        for &op in ops {
            let signature = Signature::of(op);
            write_method(&mut text, op, &signature)?;
            let inputs = signature.optional_inputs.iter().map(|(_, input)| input.name());
            for name in
                inputs.chain(signature.optional_arguments.iter().map(|argument| argument.name()))
            {
                options.entry(name).or_default().insert(op.name());
            }
        }
        folder.files.insert(format!("{family}.rs"), text + "}\n");
    }
    let mut text = format!(
        "{HEADER}\nuse crate::{{Operand, Value}};\n\n/// The options of the ops.\n#[allow(clippy::wrong_self_convention)]\nimpl<'g> Value<'g> {{"
    );
    options.iter().try_for_each(|(name, ops)| write_option(&mut text, name, ops))?;
    folder.files.insert("options.rs".to_owned(), text + "}\n");
    folder.files.insert("mod.rs".to_owned(), index);
    Ok(folder)
}

fn write_method(out: &mut String, op: &Op, signature: &Signature) -> fmt::Result {
    let inputs = signature
        .required_inputs
        .iter()
        .map(|(_, input)| (input.name(), input.arity() == Arity::Variadic));
    let parameters =
        inputs.chain(signature.required_arguments.iter().map(|argument| (argument.name(), false)));
    let (mut declarations, mut operands) = (String::new(), Vec::new());
    for (name, is_variadic) in parameters {
        let variable = identifier(name);
        let (r#type, operand) = match is_variadic {
            true => ("impl IntoIterator<Item = Value<'g>>", format!("Operand::many({variable})")),
            false => ("impl Into<Operand<'g>>", format!("{variable}.into()")),
        };
        write!(declarations, ", {variable}: {type}")?;
        operands.push(format!("({name:?}, {operand})"));
    }
    let doc = op.doc();
    writeln!(out)?;
    for line in
        format!("{}\n\n`{op}`", doc.split("\n\n").next().unwrap_or_default().trim_end()).lines()
    {
        writeln!(out, "{}", format!("    /// {line}").trim_end())?;
    }
    write_aliases(out, op, "    ")?;
    if operands.len() > 6 {
        writeln!(out, "    #[allow(clippy::too_many_arguments)]")?;
    }
    writeln!(
        out,
        "    #[track_caller]\n    pub fn {}<'g>(&'g self{declarations}) -> Value<'g> {{",
        function_name(op)
    )?;
    writeln!(out, "        self.call({:?}, vec![{}])\n    }}", op.name(), operands.join(", "))
}

fn write_option(out: &mut String, name: &str, ops: &BTreeSet<&str>) -> fmt::Result {
    let shown: Vec<_> = ops.iter().take(SHOWN_OPS).map(|op| format!("`{op}`")).collect();
    let others = ops.len().checked_sub(SHOWN_OPS).filter(|&others| others > 0);
    let others = others.map(|others| format!(" and {others} more")).unwrap_or_default();
    let flags: Vec<_> =
        ANNOUNCED.iter().filter(|entry| entry.1 == name).map(|entry| (entry.0, entry.2)).collect();
    let method = identifier(name);
    writeln!(out, "\n    /// Sets `{name}`, an option of {}{others}.", shown.join(", "))?;
    writeln!(
        out,
        "    #[must_use]\n    #[track_caller]\n    pub fn {method}(self, {method}: impl Into<Operand<'g>>) -> Value<'g> {{"
    )?;
    writeln!(out, "        self.option({name:?}, {method}.into(), &{flags:?})\n    }}")
}
