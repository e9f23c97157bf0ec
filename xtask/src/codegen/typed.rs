//! The typed functions in `nd4rs::ops`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use heck::ToUpperCamelCase;
use nd4rs_declarable::Op;
use nd4rs_declarable::descriptor::{Argument, Arity, tidy};

use super::signature::{ANNOUNCED, HEADER, Signature, function_name, identifier, write_aliases};
use super::{Families, Folder};

pub(super) fn folder(families: &Families) -> Result<Folder> {
    let mut folder = Folder { path: "crates/nd4rs/src/ops/generated", files: Default::default() };
    let mut index = HEADER.to_owned();
    let mut modules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &op in families.values().flatten() {
        let module = op.module().trim_start_matches("nd4rs_ops::").replace("::", "_");
        modules.entry((op.family(), module)).or_default().push(op);
    }
    for ((family, module), ops) in modules {
        let gate = format!("#[cfg(feature = \"{family}\")]");
        write!(index, "\n{gate}\nmod {module};\n{gate}\npub use {module}::*;\n")?;
        let mut text =
            format!("{HEADER}\nuse nd4rs_ops::{family} as family;\n\nuse crate::ops::call::*;\n");
        for op in ops {
            Function::of(op).write(&mut text)?;
        }
        folder.files.insert(format!("{module}.rs"), text);
    }
    folder.files.insert("mod.rs".to_owned(), index + &choices(families)?);
    Ok(folder)
}

/// Exports each `choice!` from the first of its families that is enabled.
fn choices(families: &Families) -> Result<String> {
    let mut users: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for op in families.values().flatten() {
        for name in op.arguments().iter().map(|argument| rust_type(argument.type_name())) {
            if let Some(choice) = name.strip_prefix("family::") {
                users.entry(choice.to_owned()).or_default().insert(op.family());
            }
        }
    }
    let mut text = String::new();
    for (choice, families) in users {
        let mut earlier = String::new();
        for family in families {
            let feature = format!("feature = \"{family}\"");
            let gate = if earlier.is_empty() {
                feature.clone()
            } else {
                format!("all({feature}{earlier})")
            };
            write!(
                text,
                "\n#[cfg({gate})]\n#[doc(inline)]\npub use nd4rs_ops::{family}::{choice};\n"
            )?;
            write!(earlier, ", not({feature})")?;
        }
    }
    Ok(text)
}

/// Whether `op` is element-wise in `x` and `y`, so that either can be a number.
fn takes_numbers(op: &Op) -> bool {
    let inputs = op.inputs().iter().map(|input| input.name());
    ["arithmetic", "bitwise", "elementary", "logic"].contains(&op.family()) && inputs.eq(["x", "y"])
}

/// A parameter of a function or of a builder's method, and the statement that adds it to the call.
struct Parameter {
    declaration: String,
    statement: String,
}

impl Parameter {
    fn input(name: &str, r#type: &str, method: &str) -> Parameter {
        let name = identifier(name);
        Parameter { declaration: format!("{name}: {type}"), statement: format!("{method}({name})") }
    }

    fn argument(argument: &Argument) -> Parameter {
        let (name, variable) = (argument.name(), identifier(argument.name()));
        let conversion = if argument.type_name() == "str" { ".to_owned()" } else { "" };
        Parameter {
            declaration: format!("{variable}: {}", rust_type(argument.type_name())),
            statement: format!("argument(\"{name}\", {variable}{conversion})"),
        }
    }
}

fn rust_type(declared: &str) -> String {
    match declared.strip_suffix('>').and_then(|generic| generic.split_once('<')) {
        Some(("CountedList", inner)) => format!("&[{inner}]"),
        Some((_option, inner)) => rust_type(inner),
        None if declared == "Scalar" => "impl Into<crate::ArgValue>".to_owned(),
        None if declared == "str" => "&str".to_owned(),
        None if declared == "DType" => "crate::DType".to_owned(),
        None if declared.starts_with(char::is_uppercase) => format!("family::{declared}"),
        None if declared.starts_with('[') && !declared.contains(';') => format!("&{declared}"),
        None => declared.to_owned(),
    }
}

struct Function {
    op: &'static Op,
    parameters: Vec<Parameter>,
    /// The builder's methods, as `option!` takes them.
    options: Vec<String>,
    /// Whether every output can overwrite an input, and in the order of the inputs.
    in_place: bool,
}

impl Function {
    fn of(op: &'static Op) -> Function {
        let pairs = op.in_place();
        let in_place = pairs.iter().map(|pair| pair.1).eq(0..op.outputs().len())
            && pairs.is_sorted()
            && op.outputs().iter().all(|output| output.arity() == Arity::One);
        let signature = Signature::of(op);
        let inputs = signature.required_inputs.iter().map(|&(index, input)| {
            let (r#type, method) = match input.arity() {
                _ if in_place && pairs.iter().any(|pair| pair.0 == index) => {
                    ("impl Operand<'a, Mode>", "operand")
                }
                Arity::One if takes_numbers(op) => ("impl ArrayOrNumber<'a>", "input"),
                Arity::Variadic => ("impl IntoIterator<Item: Into<crate::View<'a>>>", "inputs"),
                _ => ("impl Into<crate::View<'a>>", "input"),
            };
            Parameter::input(input.name(), r#type, method)
        });
        let parameters = inputs
            .chain(signature.required_arguments.into_iter().map(Parameter::argument))
            .collect();

        let inputs =
            signature.optional_inputs.iter().enumerate().map(|(earlier, (required, input))| {
                let name = identifier(input.name());
                let flag = ANNOUNCED
                    .iter()
                    .find(|entry| op.name().starts_with(entry.0) && entry.1 == name);
                let flag = flag.map(|entry| format!(", setting {:?}", entry.2)).unwrap_or_default();
                format!("input {name} after {required} and {earlier} optional{flag}")
            });
        let arguments = signature.optional_arguments.into_iter().map(|argument| {
            let declaration = Parameter::argument(argument).declaration;
            let default = tidy(argument.default().unwrap_or_default());
            format!("argument {declaration} = {:?} as {:?}", default, argument.name())
        });
        let options = inputs.chain(arguments).collect();
        Function { op, parameters, options, in_place }
    }

    fn write(&self, out: &mut String) -> std::fmt::Result {
        let Function { op, parameters, options, in_place } = self;
        let (name, builder) = (function_name(op), op.name().to_upper_camel_case());
        let generics = if *in_place { "<'a, Mode>" } else { "<'a>" };
        writeln!(out)?;
        for line in format!("{}\n\n`{op}`", op.doc()).lines() {
            writeln!(out, "{}", format!("/// {line}").trim_end())?;
        }
        let plain_name = name.trim_start_matches("r#");
        write_aliases(out, op, "")?;
        if parameters.len() > 7 {
            writeln!(out, "#[allow(clippy::too_many_arguments)]")?;
        }
        let declarations: Vec<_> =
            parameters.iter().map(|parameter| &*parameter.declaration).collect();
        writeln!(
            out,
            "#[inline]\npub fn {name}{generics}({}) -> {builder}{generics} {{",
            declarations.join(", ")
        )?;
        writeln!(out, "    let mut call = Call::new(&family::{});", op.name().to_uppercase())?;
        for parameter in parameters {
            writeln!(out, "    call.{};", parameter.statement)?;
        }
        writeln!(out, "    {builder}(call)\n}}\n")?;

        let is_fixed = op.outputs().iter().all(|output| output.arity() == Arity::One);
        let names: Vec<_> = op.outputs().iter().map(|output| identifier(output.name())).collect();
        let outputs = if is_fixed { names.join(", ") } else { "..".to_owned() };
        let in_place = if *in_place { ", in_place" } else { "" };
        writeln!(out, "builder!({builder} for {plain_name:?}, outputs: [{outputs}]{in_place});")?;
        options.iter().try_for_each(|option| writeln!(out, "option!({builder}: {option});"))
    }
}
