use std::ops::Range;
use std::sync::Arc;

use nd4rs_declarable::descriptor::Arity;
use nd4rs_declarable::expansion::ArgType;
use nd4rs_declarable::{ArgValue, Args, Op};
use smallvec::SmallVec;

use super::{ValueId, Values};
use crate::Result;
use crate::error::require;

/// An op with its inputs and its arguments.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) op: &'static Op,
    pub(crate) inputs: Values,
    pub(crate) args: Arc<Args>,
}

impl Call {
    pub(crate) fn new(op: &'static Op, inputs: &[ValueId], args: impl Into<Arc<Args>>) -> Call {
        Call { op, inputs: inputs.into(), args: args.into() }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.op.name()
    }

    /// The positions that each declared input has. There are none if the call has a wrong count.
    pub(crate) fn input_ranges(&self) -> Vec<Range<usize>> {
        let ranges = self.op.input_ranges(self.inputs.len(), &self.args);
        ranges.unwrap_or_else(|_| vec![0..0; self.op.inputs().len()])
    }

    /// The declared input that each position stands for.
    pub(crate) fn declared_inputs(&self) -> SmallVec<[usize; 4]> {
        let ranges = self.input_ranges().into_iter().enumerate();
        ranges.flat_map(|(declared, range)| range.map(move |_| declared)).collect()
    }

    /// For each input, whether the op reads its values, and not only its shape.
    pub(crate) fn reads_values(&self) -> SmallVec<[bool; 8]> {
        match self.op.shape_only_inputs() {
            [] => SmallVec::from_elem(true, self.inputs.len()),
            unread => self.declared_inputs().iter().map(|input| !unread.contains(input)).collect(),
        }
    }

    pub(crate) fn required_outputs(&self) -> usize {
        self.op.outputs().iter().filter(|output| output.arity() != Arity::Optional).count()
    }

    /// A graph knows outputs by their positions, and itself leaves out those that nothing reads.
    pub(crate) fn require_every_output(&self) -> Result {
        let is_omitted = |name: &&str| self.args.omitted().iter().any(|omitted| omitted == name);
        let omitted = self.op.outputs().iter().map(|output| output.name()).find(is_omitted);
        require!(
            omitted.is_none(),
            Argument,
            "its output `{}` cannot be left out: just do not use it",
            omitted.unwrap_or_default()
        );
        Ok(())
    }

    /// The input that is declared with this name, if the call has it.
    pub(crate) fn input(&self, name: &str) -> Option<ValueId> {
        let declared = self.op.inputs().iter().position(|input| input.name() == name)?;
        self.inputs[self.input_ranges().swap_remove(declared)].first().copied()
    }

    /// The call with `value` as the input that is declared with this name. Its op has no variadic input.
    pub(crate) fn with_input(&self, name: &str, value: ValueId) -> Call {
        let (mut inputs, mut args) = (Values::new(), self.named_args(Args::new(), |_| true));
        for declared in self.op.inputs().iter().map(|input| input.name()) {
            match if declared == name { Some(value) } else { self.input(declared) } {
                Some(input) => inputs.push(input),
                None => args = args.without(declared),
            }
        }
        Call::new(self.op, &inputs, args)
    }

    /// The argument `name`, declared as a `T`, unless an input stands in for it.
    pub(crate) fn argument<T>(&self, name: &str) -> Option<T::Read>
    where
        T: ArgType<Default: Clone + 'static> + ?Sized,
    {
        self.op.argument::<T>(name, &self.args).ok().filter(|_| self.input(name).is_none())
    }

    /// The word for the option that the argument `name` has.
    pub(crate) fn option(&self, name: &str) -> Option<&'static str> {
        self.op.option(name, &self.args)
    }

    /// The arguments that were given, in their declared order.
    pub(crate) fn given(&self) -> impl Iterator<Item = (&'static str, ArgValue)> + use<> {
        let names = self.op.arguments().iter().map(|argument| argument.name());
        names
            .zip(self.op.given_arguments(&self.args))
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// Adds to `args` those of its own that are `chosen` by their names.
    pub(crate) fn named_args(&self, args: Args, chosen: fn(&str) -> bool) -> Args {
        let own = self.given().filter(|(name, _)| chosen(name));
        own.fold(args, |args, (name, value)| args.named(name, value))
    }

    /// Its arguments, each by name, so that one can be replaced.
    pub(crate) fn args_by_name(&self) -> Args {
        let named = self.named_args(Args::new(), |_| true);
        self.args.omitted().iter().cloned().fold(named, Args::without)
    }
}
