//! The text of a chain's steps: `multiply(0, 1); lrelu(2, alpha=0.2)`.

use nd4rs_array::ArrayError;
use nd4rs_declarable::descriptor::Arity;
use nd4rs_declarable::{Args, Error, Op};
use smallvec::SmallVec;

/// A call of an element-wise op.
pub(super) struct Step {
    pub(super) op: &'static Op,
    /// They count the chain's inputs, and then the earlier steps' results.
    pub(super) operands: SmallVec<[usize; 4]>,
    pub(super) args: Args,
}

impl Step {
    /// Reads a step that has that many `values` to choose its operands from.
    pub(super) fn parse(text: &str, values: usize) -> Result<Step, Error> {
        let text = text.trim();
        let Some((name, items)) = text.strip_suffix(')').and_then(|call| call.split_once('('))
        else {
            return Err(refusal(text, "must look like `lrelu(0, alpha=0.2)`"));
        };
        let op = nd4rs_declarable::op(name.trim())?;
        if !op.is_elementwise() || op.outputs().len() != 1 || op.seed().is_some() {
            return Err(refusal(text, "must be an element-wise op with one output"));
        }
        let mut step = Step { op, operands: SmallVec::new(), args: Args::new() };
        for item in split_outside_brackets(items) {
            if let Some((name, value)) = item.split_once('=') {
                step.set(name.trim(), value.trim());
                continue;
            }
            match item.parse() {
                Ok(operand) if operand < values => step.operands.push(operand),
                _ => {
                    let rule = format!("must have operands below {values}, but has `{item}`");
                    return Err(refusal(text, &rule));
                }
            }
        }
        Ok(step)
    }

    /// The operand that the op's result may overwrite.
    pub(super) fn overwritable(&self) -> Option<usize> {
        let is_plain = self.op.inputs().iter().all(|input| input.arity() == Arity::One);
        self.op.in_place().first().map(|&(input, _)| input).filter(|_| is_plain)
    }

    /// The op's own check refuses an unknown name. A known one allocates nothing.
    fn set(&mut self, name: &str, value: &str) {
        match self.op.arguments().iter().find(|argument| argument.name() == name) {
            Some(argument) => self.args.set(argument.name().into(), argument.parse(value)),
            None => self.args.set(name.to_owned().into(), value.to_owned().into()),
        }
    }
}

/// The items between the commas that are not within a list.
fn split_outside_brackets(items: &str) -> impl Iterator<Item = &str> {
    let mut is_in_list = false;
    let parts_items = move |letter| {
        is_in_list = letter == '[' || is_in_list && letter != ']';
        letter == ',' && !is_in_list
    };
    items.split(parts_items).map(str::trim)
}

/// `rule` completes "the step …".
pub(super) fn refusal(step: &str, rule: &str) -> Error {
    ArrayError::Value(format!("the step `{}` {rule}", step.trim())).into()
}
