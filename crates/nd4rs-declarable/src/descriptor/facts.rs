//! A descriptor in words, for `nd4rs describe` and the op reference.

use super::{ArgumentKind, Gradient, GradientInput, tidy};
use crate::Op;
use crate::expansion::Alternative;

impl Op {
    /// All that is declared beyond the signature and the doc, as labels and lines of Markdown.
    #[doc(hidden)]
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let note = |list: &[usize], index, text| if list.contains(&index) { text } else { "" };
        let inputs = self.inputs().iter().enumerate().map(|(index, input)| {
            let shape_only = note(self.shape_only_inputs(), index, "; only its shape is read");
            let packed = note(self.packed_inputs(), index, "; can be packed ahead");
            let zero = note(self.zero_gradient_inputs(), index, "; its gradient is 0");
            ("Input", format!("`{input}`, {}{shape_only}{packed}{zero}", input.types))
        });
        let outputs = self.outputs().iter().enumerate().map(|(index, output)| {
            let skippable = note(self.skippable_outputs(), index, "; skippable");
            ("Output", format!("`{output}`, `{}`{skippable}", tidy(output.type_rule())))
        });
        let arguments = self.arguments().iter().enumerate().map(|(index, argument)| {
            let default = argument
                .default_in_words()
                .map_or("required".to_owned(), |value| format!("default `{value}`"));
            let (name, r#type, position) =
                (argument.name, tidy(argument.type_name()), self.position_of(index));
            let options: Vec<_> = argument
                .options
                .iter()
                .map(|(number, word)| format!("`{word}` ({number})"))
                .collect();
            let options = if options.is_empty() {
                String::new()
            } else {
                format!(": {}", options.join(", "))
            };
            ("Argument", format!("`{name}`, `{type}`, {default} ({position}){options}"))
        });
        let in_place = self.in_place().iter().map(|&(input, output)| {
            (
                "In place",
                format!("`{}` can overwrite `{}`", self.outputs()[output], self.inputs()[input]),
            )
        });
        let gradient =
            self.declared.gradient.iter().map(|gradient| ("Gradient", self.describe(gradient)));
        let synonyms = self.synonyms().iter().map(|synonym| ("Synonym", format!("`{synonym}`")));
        let aliases = self.aliases().iter().map(|alias| format!("`{alias}`"));
        let aliases = Some(aliases.collect::<Vec<_>>().join(", ")).filter(|all| !all.is_empty());
        inputs
            .chain(outputs)
            .chain(arguments)
            .chain(in_place)
            .chain(
                self.viewed_input().map(|input| ("View of", format!("`{}`", self.inputs()[input]))),
            )
            .chain(self.seed().map(|seed| ("Random", format!("seeded by `{}`", seed.name))))
            .chain(gradient)
            .chain(self.why_no_gradient().map(|reason| ("No gradient", reason.to_owned())))
            .chain(synonyms)
            .chain(aliases.map(|aliases| ("Elsewhere", aliases)))
            .collect()
    }

    fn describe(&self, gradient: &Gradient) -> String {
        let takes = gradient.inputs.iter().map(|source| match *source {
            GradientInput::Input(input) => self.inputs()[input].to_string(),
            GradientInput::Output(output) => self.outputs()[output].to_string(),
            GradientInput::Upstream(output) => format!("d{}", self.outputs()[output]),
        });
        let gives =
            gradient.with_respect_to.iter().map(|&input| format!("d{}", self.inputs()[input]));
        let (takes, gives) = (takes.collect::<Vec<_>>(), gives.collect::<Vec<_>>());
        format!("`{}({}) -> {}`", gradient.name, takes.join(", "), gives.join(", "))
    }

    /// Where `arguments()[index]` goes in a call by position: `T argument 0`, or
    /// `I arguments from 5 on, or input 1`.
    pub(crate) fn position_of(&self, index: usize) -> String {
        let argument = &self.arguments()[index];
        let (kind, first) = (argument.kind, self.fixed_width(argument.kind, index));
        let own = match argument.width {
            Some(1) if argument.is_any_number => format!("T, I or B argument {first}"),
            Some(1) => format!("{kind} argument {first}"),
            Some(width) => format!("{kind} arguments {first} to {}", first + width - 1),
            None => format!("{kind} arguments from {first} on"),
        };
        match argument.alternative {
            Alternative::None => own,
            Alternative::Input(input) => format!("{own}, or input {input}"),
            Alternative::Kind(other) => {
                let earlier = self.arguments()[..index].iter();
                let before =
                    earlier.filter(|earlier| earlier.alternative == argument.alternative).count();
                format!("{own}, or {other} argument {}", self.fixed_width(other, index) + before)
            }
        }
    }

    /// The positions of `kind` that the arguments before `end` take, lists aside.
    pub(super) fn fixed_width(&self, kind: ArgumentKind, end: usize) -> usize {
        let of_kind = self.arguments()[..end].iter().filter(|argument| argument.kind == kind);
        of_kind.filter_map(|argument| argument.width).sum()
    }
}
