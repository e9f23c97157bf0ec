//! What every builder holds.

use std::marker::PhantomData;

use smallvec::SmallVec;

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

impl<'a, T: Into<View<'a>>> Operand<'a, Separate> for T {
    #[inline]
    fn add_to(self, operands: &mut Operands<'a>) {
        operands.inputs.push(self.into());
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
    pub(super) fn input(&mut self, input: impl Into<View<'a>>) {
        self.operands.inputs.push(input.into());
    }

    #[inline]
    pub(super) fn inputs(&mut self, inputs: impl IntoIterator<Item: Into<View<'a>>>) {
        self.operands.inputs.extend(inputs.into_iter().map(Into::into));
    }

    /// Sets the optional input that is declared after so many `required` and `optional` ones.
    pub(super) fn optional_input(&mut self, required: usize, optional: u32, input: View<'a>) {
        let (bit, inputs) = (1 << optional, &mut self.operands.inputs);
        let required = required - self.operands.overwritten.len();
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
}

impl Call<'_, Separate> {
    pub(super) fn run(&self) -> Result<Vec<Array>, Error> {
        self.op.run(self.launch(), &self.operands.inputs, &self.args)
    }

    pub(super) fn run_fixed<const N: usize>(&self) -> Result<[Array; N], Error> {
        Ok(self.run()?.try_into().expect("the op declares this many outputs"))
    }

    #[inline]
    pub(super) fn run_into(&self, outputs: &mut [ViewMut]) -> Result<(), Error> {
        self.op.run_into(self.launch(), &self.operands.inputs, &self.args, outputs)
    }
}

impl Call<'_, InPlace> {
    #[inline]
    pub(super) fn run_in_place(&mut self) -> Result<(), Error> {
        let launch = self.launch();
        self.op.run_in_place(
            launch,
            &mut self.operands.overwritten,
            &self.operands.inputs,
            &self.args,
        )
    }
}
