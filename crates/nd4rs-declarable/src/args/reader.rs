//! Matches the arguments of a call to those that an op declares.

use std::ops::Range;

use nd4rs_array::{ArrayError, DType, MAX_RANK, SpecRef, View};
use nd4rs_execution::LaunchContext;

use super::types::{read_choice, take_count};
use super::{ArgType, ArgValue, Args, Value, Values};
use crate::descriptor::{ArgumentKind, Arity};
use crate::error::Counted;
use crate::expansion::Alternative;
use crate::suggestion::Suggestion;
use crate::{Error, Op, Result};

impl Args {
    /// Refuses arguments that `op` has no place for.
    #[inline(always)]
    pub(crate) fn check_against(&self, op: &Op) -> Result {
        for kind in ArgumentKind::ALL {
            let (room, lists) = (op.tally.positions[kind as usize], op.tally.lists[kind as usize]);
            if self.count(kind) > room && !(self.count(kind) - room).is_multiple_of(lists) {
                return Err(surplus(op, kind, room, lists, self.count(kind)));
            }
        }
        let kinds =
            [ArgumentKind::T, ArgumentKind::I, ArgumentKind::B].map(|kind| self.count(kind).min(1));
        if op.tally.takes_any_number && kinds.iter().sum::<usize>() > 1 {
            return Err(invalid(
                op,
                op.arguments()[0].name,
                "be given as a T, an I or a B argument, not as several",
            ));
        }
        if !self.omitted().is_empty() {
            check_omitted(op, self)?;
        }
        let is_known = |name: &str| op.arguments().iter().any(|argument| argument.name == name);
        match self.named.iter().find(|(name, _)| !is_known(name)) {
            Some((name, _)) => Err(unknown(op, name)),
            None => Ok(()),
        }
    }
}

impl Op {
    /// Each declared argument's value in `args`, whether it is there by position or by name.
    #[doc(hidden)]
    pub fn given_arguments(&'static self, args: &Args) -> Vec<Option<ArgValue>> {
        let mut reader = ArgReader::new(self, LaunchContext::global(), args);
        let given = self.arguments().iter().map(|argument| {
            let (kind, positions) = reader.advance();
            let mut values = positions.map(|position| args.at(kind, position));
            let count = argument.is_counted.then(|| values.next()).flatten();
            let by_position = ArgValue::of(values).or(count.map(|_| [0; 0].into()));
            by_position.or_else(|| args.by_name(argument.name).cloned())
        });
        given.collect()
    }

    /// The word for the option that the `choice!` named `name` has in `args`.
    #[doc(hidden)]
    pub fn option(&'static self, name: &str, args: &Args) -> Option<&'static str> {
        let index = self.arguments().iter().position(|argument| argument.name == name)?;
        let argument = &self.arguments()[index];
        let given = self.given_arguments(args).swap_remove(index);
        let value = given.or_else(|| argument.default_in_words().map(ArgValue::from))?;
        let option = read_choice(&mut value.values(), argument.options).ok()?;
        Some(argument.options[option].1)
    }

    /// The argument `name` as the op's body sees it, for a body on another back end.
    ///
    /// `T` must be its declared type, and no input may stand in for it.
    #[doc(hidden)]
    pub fn argument<T>(&'static self, name: &str, args: &Args) -> Result<T::Read>
    where
        T: ArgType<Default: Clone + 'static> + ?Sized,
    {
        let mut reader = ArgReader::new(self, LaunchContext::global(), args);
        for argument in self.arguments() {
            if argument.name == name {
                let default = argument.default.and_then(|(_, value)| value().downcast_ref());
                return reader.read_from_anywhere::<T>(None, default.cloned());
            }
            reader.advance();
        }
        Err(unknown(self, name))
    }
}

#[cold]
fn check_omitted(op: &Op, args: &Args) -> Result {
    let optional = op.inputs().iter().filter(|input| input.arity == Arity::Optional);
    let names =
        optional.map(|input| input.name).chain(op.outputs().iter().map(|output| output.name));
    let is_unknown = |omitted: &&str| names.clone().all(|name| name != *omitted);
    let Some(name) = args.omitted().iter().map(AsRef::as_ref).find(is_unknown) else {
        return Ok(());
    };
    let reason = format!(
        "cannot do without `{name}`, only without {}",
        names.collect::<Vec<_>>().join(", ")
    );
    Err(Error::InvalidArgument { op: op.name(), reason })
}

#[cold]
fn surplus(op: &Op, kind: ArgumentKind, room: usize, lists: usize, found: usize) -> Error {
    let noun = format!("{kind} argument");
    let expected = match (room, lists) {
        (0, 0) => Counted(0, &noun).to_string(),
        (_, 0) => format!("at most {}", Counted(room, &noun)),
        _ => format!("{} and then {lists} lists of equal length", Counted(room, &noun)),
    };
    Error::InvalidArgument { op: op.name(), reason: format!("takes {expected}, but got {found}") }
}

#[cold]
fn unknown(op: &Op, name: &str) -> Error {
    let names = || op.arguments().iter().map(|argument| argument.name);
    let hint = match Suggestion::of_argument(name, op) {
        _ if op.arguments().is_empty() => "; it takes none".to_owned(),
        Suggestion(None) => format!("; it takes {}", names().collect::<Vec<_>>().join(", ")),
        suggestion => suggestion.to_string(),
    };
    Error::InvalidArgument { op: op.name(), reason: format!("unknown argument `{name}`{hint}") }
}

/// Reads an op's arguments in the order of their declaration.
#[derive(Debug)]
pub struct ArgReader<'a> {
    op: &'static Op,
    launch: &'a LaunchContext,
    args: &'a Args,
    next: usize,
    /// The positions of each kind that earlier arguments have.
    taken: [usize; 4],
    /// Why a reading gave `None`. Handing it on from each reading would double an op's code.
    refusal: Option<Box<Error>>,
}

impl<'a> ArgReader<'a> {
    #[inline]
    pub(crate) fn new(op: &'static Op, launch: &'a LaunchContext, args: &'a Args) -> Self {
        ArgReader { op, launch, args, next: 0, taken: [0; 4], refusal: None }
    }

    /// The error of the reading that has given `None`.
    #[cold]
    #[inline(never)]
    pub fn refusal<T>(&mut self) -> Result<T> {
        Err(*self.refusal.take().expect("a reading was refused"))
    }

    /// The next argument, or `None` for a [`refusal`](Self::refusal). `KIND` is its `ArgumentKind`.
    #[inline(never)]
    pub fn read<T: ArgType + ?Sized, const KIND: usize>(
        &mut self,
        default: Option<T::Default>,
    ) -> Option<T::Read> {
        // One valid value by position is the usual case, and takes a few instructions.
        let (kind, position) = (ArgumentKind::ALL[KIND], self.taken[KIND]);
        if T::WIDTH == Some(1)
            && position < self.args.count(kind)
            && self.args.named.is_empty()
            && let Ok(value) = T::read(&mut std::iter::once(self.args.at(kind, position)))
        {
            (self.next, self.taken[KIND]) = (self.next + 1, position + 1);
            return Some(value);
        }
        self.read_by_name::<T>(default)
    }

    /// A typed call gives every argument by name, and that is quick too.
    #[inline(never)]
    fn read_by_name<T: ArgType + ?Sized>(
        &mut self,
        default: Option<T::Default>,
    ) -> Option<T::Read> {
        if ArgumentKind::ALL.iter().all(|&kind| self.args.count(kind) == 0) {
            match self.args.by_name(self.op.arguments()[self.next].name) {
                None if default.is_some() => {
                    self.next += 1;
                    return default.map(T::from_default);
                }
                given => {
                    if let Some(value) = given.and_then(|given| T::read(&mut given.values()).ok()) {
                        self.next += 1;
                        return Some(value);
                    }
                }
            }
        }
        self.read_or_input::<T>(None, default)
    }

    /// [`read`](Self::read) of an argument that an optional `input` can stand in for.
    #[inline(never)]
    pub fn read_or_input<T: ArgType + ?Sized>(
        &mut self,
        input: Option<&View>,
        default: Option<T::Default>,
    ) -> Option<T::Read> {
        let reading = self.read_from_anywhere::<T>(input.map(View::spec), default);
        reading.map_err(|error| self.refusal = Some(Box::new(error))).ok()
    }

    fn read_from_anywhere<T: ArgType + ?Sized>(
        &mut self,
        input: Option<SpecRef>,
        default: Option<T::Default>,
    ) -> Result<T::Read> {
        let (index, mut value) = (self.next, None);
        self.find(input, &mut |values| T::read(values).map(|read| value = Some(read)))?;
        value.or_else(|| default.map(T::from_default)).ok_or_else(|| missing(self.op, index))
    }

    /// Has `read` take the values of the next argument, if it was given in any way.
    fn find(
        &mut self,
        input: Option<SpecRef>,
        read: &mut dyn FnMut(Values) -> std::result::Result<(), String>,
    ) -> Result {
        let (op, argument) = (self.op, &self.op.arguments()[self.next]);
        let (name, (kind, positions)) = (argument.name, self.advance());
        let reading = match (positions.is_empty(), self.args.by_name(name), input) {
            (true, None, None) => Ok(()),
            (false, None, None) => {
                let values = &mut positions.map(|position| self.args.at(kind, position));
                let count = if argument.is_counted { take_count(values) } else { Ok(()) };
                count.and_then(|()| read(values))
            }
            (true, Some(value), None) => read(&mut value.values()),
            (true, None, Some(input)) => {
                // A list goes on the heap, beside the op's other lists, their copies and a message.
                const BYTES_A_VALUE: usize = 128;
                let bytes = input.len().saturating_sub(MAX_RANK).saturating_mul(BYTES_A_VALUE);
                let _charge = (bytes > 0).then(|| self.launch.charge(bytes)).transpose()?;
                read(&mut input.values(name)?.scalars().map(Value::Scalar))
            }
            _ => Err("be given in only one way: by position, by name or as an input".to_owned()),
        };
        reading.map_err(|reason| invalid(op, name, &reason))
    }

    /// [`read`](Self::read), where unknown values are an error only for a shape that needs them.
    /// It comes after the type that the argument gives to an output.
    #[inline(never)]
    #[allow(clippy::type_complexity, reason = "the macros take the pair apart at once")]
    pub fn read_if_known<T: ArgType + ?Sized>(
        &mut self,
        input: Option<SpecRef>,
        default: Option<T::Default>,
    ) -> Option<(Option<DType>, std::result::Result<T::Read, ArrayError>)> {
        let name = self.op.arguments()[self.next].name;
        let value = match (self.read_from_anywhere::<T>(input, default), T::WIDTH.zip(input)) {
            (Err(Error::Array(_)), Some((width, input))) if input.len() != width => Err(invalid(
                self.op,
                name,
                &format!("have {}, but is {input}", Counted(width, "value")),
            )),
            (Err(Error::Array(unknown @ ArrayError::UnknownValues { .. })), _) => Ok(Err(unknown)),
            (reading, _) => reading.map(Ok),
        };
        let value = value.map_err(|error| self.refusal = Some(Box::new(error))).ok()?;
        Some((input.map(SpecRef::dtype).or_else(|| T::dtype(value.as_ref().ok()?)), value))
    }

    /// Where the next argument was given by position. The range is empty if it was not.
    #[inline]
    fn advance(&mut self) -> (ArgumentKind, Range<usize>) {
        let later = &self.op.arguments()[self.next..];
        let (kind, alternative) = (later[0].kind, later[0].alternative);
        self.next += 1;
        let width = later[0].width.unwrap_or_else(|| {
            let lists = later.iter().filter(|argument| argument.kind == kind).count();
            let remaining = self.args.count(kind).saturating_sub(self.taken[kind as usize]);
            match later[0].is_counted && lists > 1 && remaining > 0 {
                true => self.next_count(kind).map_or(remaining, |count| count.min(remaining) + 1),
                false => remaining / lists,
            }
        });
        let mut positions = (kind, self.take(kind, width));
        for other in
            [ArgumentKind::I, ArgumentKind::B].into_iter().filter(|_| later[0].is_any_number)
        {
            let others = self.take(other, 1);
            positions = if others.is_empty() { positions } else { (other, others) };
        }
        let (kind, positions) = positions;
        match alternative {
            Alternative::Kind(other) if positions.is_empty() => (other, self.take(other, 1)),
            _ => (kind, positions),
        }
    }

    /// The length that a counted list starts with.
    fn next_count(&self, kind: ArgumentKind) -> Option<usize> {
        usize::read(&mut std::iter::once(self.args.at(kind, self.taken[kind as usize]))).ok()
    }

    #[inline]
    fn take(&mut self, kind: ArgumentKind, width: usize) -> Range<usize> {
        let start = self.taken[kind as usize];
        self.taken[kind as usize] += width;
        start..self.args.count(kind).min(start + width)
    }
}

#[cold]
fn missing(op: &Op, index: usize) -> Error {
    Error::MissingArgument {
        op: op.name(),
        argument: op.arguments()[index].name,
        position: op.position_of(index),
    }
}

#[cold]
fn invalid(op: &Op, name: &str, reason: &str) -> Error {
    Error::InvalidArgument { op: op.name(), reason: format!("argument `{name}` must {reason}") }
}
