//! What a shape function is given, and what it may return.

use std::iter::RepeatN;

use nd4rs_array::{ArrayError, DType, Shape, SpecRef};

use super::Binding;
use crate::args::ArgReader;
use crate::counts::Counts;
use crate::descriptor::Arity;
use crate::outputs::Outputs;
use crate::{Args, Error, LaunchContext, Op, Result};

/// The state of one call's shape function.
#[derive(Debug)]
pub struct Inference<'a, 'o> {
    /// The context, for a shape that takes work to find.
    pub launch: &'a LaunchContext,
    /// The arguments.
    pub args: ArgReader<'a>,
    op: &'static Op,
    inputs: &'a [SpecRef<'a>],
    counts: Counts,

    /// The shape of the first input that is not optional.
    model: &'a [usize],
    outputs: &'a mut Outputs<'o>,
}

/// The type of an output, from its declared index and its place within a variadic one.
pub(crate) type TypeRule<'a> = &'a dyn Fn(usize, Option<usize>) -> DType;

impl<'a, 'o> Inference<'a, 'o> {
    #[inline]
    pub(crate) fn new(
        op: &'static Op,
        launch: &'a LaunchContext,
        inputs: &'a [SpecRef<'a>],
        args: &'a Args,
        counts: Counts,
        outputs: &'a mut Outputs<'o>,
    ) -> Self {
        Inference {
            launch,
            args: ArgReader::new(op, launch, args),
            op,
            inputs,
            counts,

            model: &[],
            outputs,
        }
    }

    /// Refuses inputs of different shapes, the optional ones aside. It comes before any `input`.
    #[inline]
    pub fn require_one_shape(&mut self) -> Result {
        self.model = self.inputs.first().map_or(&[], |first| first.shape());
        match self.inputs.len() == 1 && self.op.tally.inputs[Arity::One as usize] == 1 {
            true => Ok(()),
            false => self.compare_shapes(),
        }
    }

    fn compare_shapes(&mut self) -> Result {
        let mut model = None;
        let (mut specs, mut counts) = (self.inputs.iter(), self.counts);
        for declared in self.op.inputs() {
            for &spec in specs.by_ref().take(counts.next(declared.arity)) {
                match model {
                    _ if declared.arity == Arity::Optional => {}
                    None => model = Some((declared.name, spec)),
                    Some((_, model)) if spec.has_shape(model.shape()) => {}
                    Some((first, model)) => return Err(unlike(declared.name, spec, first, model)),
                }
            }
        }
        self.model = model.map_or(&[], |(_, model)| model.shape());
        Ok(())
    }

    /// The next declared input.
    #[inline]
    pub fn input<B: Binding>(&mut self) -> B::Specs<'a> {
        let (specs, rest) = self.inputs.split_at(self.counts.next(B::ARITY));
        self.inputs = rest;
        B::specs(specs)
    }

    /// Reports the type of each declared output, if the caller asks for no more than that.
    #[inline(always)]
    pub fn has_answered_with_types(&mut self, types: TypeRule) -> bool {
        self.outputs.wants_only_types() && self.outputs.take_types(types)
    }

    /// Reports the outputs.
    #[inline]
    pub fn outputs(&mut self, shapes: impl OutputShapes, types: TypeRule) -> Result {
        shapes.report(self, types)
    }

    #[inline]
    fn push(&mut self, shape: &[usize], types: TypeRule) -> Result {
        let (declared, place) = self.outputs.position();
        self.outputs.push(types(declared, place), shape)
    }
}

#[cold]
fn unlike(name: &str, spec: SpecRef, first: &str, model: SpecRef) -> Error {
    let message = match name == first {
        true => format!("all of {name} must have one shape, but they include {model} and {spec}"),
        false => {
            format!("{name} must be shaped like {first} ({name} is {spec}, {first} is {model})")
        }
    };
    ArrayError::Shape(message).into()
}

/// What a shape function returns: the shape of each output, in order.
#[diagnostic::on_unimplemented(
    message = "a shape function cannot return `{Self}`",
    note = "return a shape or an input, or a tuple, `Option`, `Vec` or `repeat_n` of those"
)]
pub trait OutputShapes {
    /// Hands over each shape.
    fn report(self, inference: &mut Inference, types: TypeRule) -> Result;
}

/// The shapes of a configurable op: each output has that of the inputs.
#[derive(Debug)]
pub struct LikeInputs;

impl OutputShapes for LikeInputs {
    #[inline]
    fn report(self, inference: &mut Inference, types: TypeRule) -> Result {
        let shape = inference.model;
        inference.op.outputs().iter().try_for_each(|_| inference.push(shape, types))
    }
}

/// The shapes of a variadic output, with no list of them in memory.
#[derive(Debug)]
pub struct Each<I>(pub I);

macro_rules! shapes {
    ($([$($generics:tt)*] $type:ty: |$this:pat_param, $inference:ident, $types:ident| $report:expr;)*) => {$(
        impl<$($generics)*> OutputShapes for $type {
            #[inline(never)]
            fn report(self, $inference: &mut Inference, $types: TypeRule) -> Result {
                let $this = self;
                $report
            }
        }
    )*};
}

shapes! {
    [] Shape: |shape, to, types| to.push(&shape, types);
    [] &[usize]: |shape, to, types| to.push(shape, types);
    [const RANK: usize] [usize; RANK]: |shape, to, types| to.push(&shape, types);
    [] SpecRef<'_>: |spec, to, types| to.push(spec.shape(), types);
    [] &[SpecRef<'_>]: |specs, to, types| report_each(specs.iter().copied(), to, types);
    [T: OutputShapes] Option<T>: |shapes, to, types| report_if_some(shapes, to, types);
    [T: OutputShapes] Vec<T>: |shapes, to, types| report_each(shapes, to, types);
    [T: OutputShapes + Clone] RepeatN<T>: |shapes, to, types| report_each(shapes, to, types);
    [I: Iterator<Item: OutputShapes>] Each<I>: |Each(shapes), to, types| report_each(shapes, to, types);
    [A: OutputShapes, B: OutputShapes] (A, B):
        |(a, b), to, types| a.report(to, types).and_then(|()| b.report(to, types));
    [A: OutputShapes, B: OutputShapes, C: OutputShapes] (A, B, C):
        |(a, b, c), to, types| ((a, b), c).report(to, types);
    [A: OutputShapes, B: OutputShapes, C: OutputShapes, D: OutputShapes] (A, B, C, D):
        |(a, b, c, d), to, types| ((a, b), (c, d)).report(to, types);
}

fn report_if_some(
    shapes: Option<impl OutputShapes>,
    to: &mut Inference,
    types: TypeRule,
) -> Result {
    let Some(shapes) = shapes else {
        to.outputs.pass();
        return Ok(());
    };
    shapes.report(to, types)
}

fn report_each(
    all: impl IntoIterator<Item: OutputShapes>,
    to: &mut Inference,
    types: TypeRule,
) -> Result {
    all.into_iter().try_for_each(|shapes| shapes.report(to, types))
}
