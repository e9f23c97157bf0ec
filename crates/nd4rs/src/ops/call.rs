//! What every builder holds.

use std::borrow::Cow;
use std::marker::PhantomData;

pub(super) use nd4rs_array::ArrayOrNumber;
use smallvec::SmallVec;

use super::numbers::{Number, with_numbers};
use crate::descriptor::Arity;
use crate::{ArgValue, Args, Array, Error, LaunchContext, Op, View, ViewMut};

/// Marks a call that leaves its inputs as they are.
#[derive(Debug)]
pub enum Separate {}

/// Marks a call that overwrites its inputs.
#[derive(Debug)]
pub enum InPlace {}

/// An input that an op can overwrite. Pass `&x` to keep it, and `&mut x` to work in place.
pub trait Operand<'a, Mode> {
    #[doc(hidden)]
    fn add_to(self, operands: &mut Operands<'a>);
}

impl<'a, T: ArrayOrNumber<'a>> Operand<'a, Separate> for T {
    #[inline]
    fn add_to(self, operands: &mut Operands<'a>) {
        operands.push(self);
    }
}

impl<'a, T: Into<ViewMut<'a>>> Operand<'a, InPlace> for T {
    #[inline]
    fn add_to(self, operands: &mut Operands<'a>) {
        operands.overwritten.push(self.into());
    }
}

/// Public only because [`Operand`] names it.
#[derive(Debug, Default)]
pub struct Operands<'a> {
    inputs: SmallVec<[View<'a>; 4]>,
    overwritten: SmallVec<[ViewMut<'a>; 1]>,
    numbers: SmallVec<[Number; 1]>,
}

impl<'a> Operands<'a> {
    #[inline]
    fn push(&mut self, input: impl ArrayOrNumber<'a>) {
        let index = self.inputs.len() + self.numbers.len();
        match input.view_or_number() {
            Ok(view) => self.inputs.push(view),
            Err(value) => self.numbers.push(Number { index, value }),
        }
    }
}

#[derive(Debug)]
pub(super) struct Call<'a, Mode> {
    op: &'static Op,
    launch: Option<&'a LaunchContext>,
    operands: Operands<'a>,
    /// A bit for each optional input that has been given.
    given: u32,
    args: Args,
    mode: PhantomData<Mode>,
}

impl<'a, Mode> Call<'a, Mode> {
    #[inline]
    pub(super) fn new(op: &'static Op) -> Self {
        Call {
            op,
            launch: None,
            operands: Operands::default(),
            given: 0,
            args: Args::new(),
            mode: PhantomData,
        }
    }

    #[inline]
    pub(super) fn input(&mut self, input: impl ArrayOrNumber<'a>) {
        self.operands.push(input);
    }

    #[inline]
    pub(super) fn inputs(&mut self, inputs: impl IntoIterator<Item: Into<View<'a>>>) {
        self.operands.inputs.extend(inputs.into_iter().map(Into::into));
    }

    /// Sets the optional input that is declared after so many `required` and `optional` ones.
    pub(super) fn optional_input(&mut self, required: usize, optional: u32, input: View<'a>) {
        let (bit, inputs) = (1 << optional, &mut self.operands.inputs);
        let required = required - self.operands.overwritten.len() - self.operands.numbers.len();
        let position = required + (self.given & (bit - 1)).count_ones() as usize;
        if self.given & bit == 0 {
            inputs.insert(position, input);
        } else {
            inputs[position] = input;
        }
        self.given |= bit;
    }

    #[inline]
    pub(super) fn operand(&mut self, operand: impl Operand<'a, Mode>) {
        operand.add_to(&mut self.operands);
    }

    #[inline]
    pub(super) fn argument(&mut self, name: &'static str, value: impl Into<ArgValue>) {
        self.args.set(name.into(), value.into());
    }

    #[inline]
    pub(super) fn on(&mut self, launch: &'a LaunchContext) {
        self.launch = Some(launch);
    }

    #[inline]
    fn launch(&self) -> &'a LaunchContext {
        self.launch.unwrap_or_else(|| LaunchContext::global())
    }

    #[inline]
    fn args(&self) -> Cow<'_, Args> {
        with_gaps(self.op, &self.args, self.given)
    }
}

/// `args`, leaving out each optional input that comes before one of those that are `given`.
#[inline]
fn with_gaps<'a>(op: &Op, args: &'a Args, given: u32) -> Cow<'a, Args> {
    #[cold]
    fn named(op: &Op, args: &Args, given: u32) -> Args {
        let optional = op.inputs().iter().filter(|input| input.arity() == Arity::Optional);
        let gaps = (0..given.ilog2()).zip(optional).filter(|(index, _)| given >> index & 1 == 0);
        gaps.fold(args.clone(), |args, (_, input)| args.without(input.name()))
    }
    if (given + 1).is_power_of_two() {
        Cow::Borrowed(args)
    } else {
        Cow::Owned(named(op, args, given))
    }
}

impl Call<'_, Separate> {
    pub(super) fn run(&self) -> Result<Vec<Array>, Error> {
        self.with_inputs(|inputs| self.op.run(self.launch(), inputs, &self.args()))
    }

    pub(super) fn without(self, output: &'static str) -> Self {
        Call { args: self.args.without(output), ..self }
    }

    pub(super) fn run_fixed<const N: usize>(&self) -> Result<[Array; N], Error> {
        Ok(self.run()?.try_into().expect("the op declares this many outputs"))
    }

    #[inline]
    pub(super) fn run_into(&self, outputs: &mut [ViewMut]) -> Result<(), Error> {
        self.with_inputs(|inputs| self.op.run_into(self.launch(), inputs, &self.args(), outputs))
    }

    #[inline]
    fn with_inputs<T>(&self, run: impl FnOnce(&[View]) -> Result<T, Error>) -> Result<T, Error> {
        let Operands { inputs, numbers, .. } = &self.operands;
        with_numbers(self.op, inputs, numbers, inputs.last().map(View::dtype), run)
    }
}

impl Call<'_, InPlace> {
    #[inline]
    pub(super) fn run_in_place(&mut self) -> Result<(), Error> {
        let (launch, args) = (self.launch(), with_gaps(self.op, &self.args, self.given));
        let Operands { inputs, overwritten, numbers } = &mut self.operands;
        let other = inputs.last().map(View::dtype).or(overwritten.last().map(ViewMut::dtype));
        with_numbers(self.op, inputs, numbers, other, |inputs| {
            self.op.run_in_place(launch, overwritten, inputs, &args)
        })
    }
}
