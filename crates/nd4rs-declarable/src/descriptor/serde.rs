//! An op serialises as its descriptor, with names in place of indices.

use serde::{Serialize, Serializer};

use super::{Arity, GradientInput, tidy};
use crate::{DType, Op};

type Name = &'static str;

#[derive(Serialize)]
struct OpForm {
    name: Name,
    synonyms: &'static [Name],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    aliases: &'static [Name],
    family: Name,
    doc: String,
    inputs: Vec<InputForm>,
    outputs: Vec<OutputForm>,
    arguments: Vec<ArgumentForm>,
    in_place: Vec<[Name; 2]>,
    gradient: Option<GradientForm>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    zero_gradient: Vec<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    no_gradient: Option<Name>,
}

#[derive(Serialize)]
struct InputForm {
    name: Name,
    arity: Name,
    types: Vec<DType>,
}

#[derive(Serialize)]
struct OutputForm {
    name: Name,
    arity: Name,
    r#type: String,
}

#[derive(Serialize)]
struct ArgumentForm {
    name: Name,
    kind: String,
    position: usize,
    width: Option<usize>,
    r#type: String,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    options: &'static [(i64, Name)],
    default: Option<String>,
    or_input: Option<usize>,
}

#[derive(Serialize)]
struct GradientForm {
    op: Name,
    inputs: Vec<GradientInputForm>,
    with_respect_to: Vec<Name>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum GradientInputForm {
    Input(Name),
    Output(Name),
    Upstream(Name),
}

fn word(arity: Arity) -> Name {
    match arity {
        Arity::One => "one",
        Arity::Optional => "optional",
        Arity::Variadic => "variadic",
    }
}

impl Serialize for Op {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (input, output) =
            (|at: usize| self.inputs()[at].name, |at: usize| self.outputs()[at].name);
        let inputs = self.inputs().iter().map(|input| InputForm {
            name: input.name,
            arity: word(input.arity),
            types: input.types.iter().collect(),
        });
        let outputs = self.outputs().iter().map(|output| OutputForm {
            name: output.name,
            arity: word(output.arity),
            r#type: tidy(output.type_rule()),
        });
        let arguments = self.arguments().iter().enumerate().map(|(index, argument)| ArgumentForm {
            name: argument.name,
            kind: argument.kind.to_string(),
            position: self.fixed_width(argument.kind, index),
            width: argument.width,
            r#type: tidy(argument.type_name()),
            options: argument.options,
            default: argument.default_in_words(),
            or_input: argument.or_input(),
        });
        let source = |source: &GradientInput| match *source {
            GradientInput::Input(at) => GradientInputForm::Input(input(at)),
            GradientInput::Output(at) => GradientInputForm::Output(output(at)),
            GradientInput::Upstream(at) => GradientInputForm::Upstream(output(at)),
        };
        let form = OpForm {
            name: self.name(),
            synonyms: self.synonyms(),
            aliases: self.aliases(),
            family: self.family(),
            doc: self.doc(),
            inputs: inputs.collect(),
            outputs: outputs.collect(),
            arguments: arguments.collect(),
            in_place: self.in_place().iter().map(|&(from, to)| [input(from), output(to)]).collect(),
            gradient: self.declared.gradient.map(|gradient| GradientForm {
                op: gradient.name,
                inputs: gradient.inputs.iter().map(source).collect(),
                with_respect_to: gradient.with_respect_to.iter().copied().map(input).collect(),
            }),
            zero_gradient: self.zero_gradient_inputs().iter().copied().map(input).collect(),
            no_gradient: self.why_no_gradient(),
        };
        form.serialize(serializer)
    }
}
