//! Sorts what a method is given into an op's inputs and arguments.

use nd4rs_array::{Array, DType, Scalar};
use nd4rs_declarable::descriptor::{Arity, Input};
use nd4rs_declarable::{ArgValue, Args, ErrorKind, Op};
use nd4rs_dispatch::match_dtype;

use super::{Graph, Value};
use crate::ir::{Call, Ir, Origin, ValueId, Values};
use crate::{Error, Result};

/// What a method of a [`Graph`] takes for an input or an argument: a [`Value`], or whatever an argument
/// can be, such as a number, a list or an option of a choice.
///
/// A number or a list for an input becomes a constant. A value can be given for an argument that an
/// input can stand in for, such as the shape of `reshape`.
#[derive(Clone, Debug)]
pub struct Operand<'g>(Given<Value<'g>>);

#[derive(Clone, Debug)]
enum Given<V> {
    Values(Vec<V>),
    Literal(ArgValue),
}

impl<'g> From<Value<'g>> for Operand<'g> {
    fn from(value: Value<'g>) -> Self {
        Operand::many([value])
    }
}

impl<T: Into<ArgValue>> From<T> for Operand<'_> {
    fn from(literal: T) -> Self {
        Operand(Given::Literal(literal.into()))
    }
}

impl<'g> Operand<'g> {
    pub(super) fn many(values: impl IntoIterator<Item = Value<'g>>) -> Self {
        Operand(Given::Values(values.into_iter().collect()))
    }

    /// The one value that it is. A number becomes a constant of `dtype`.
    pub(super) fn into_id(self, graph: &Graph, ir: &mut Ir, dtype: DType) -> Result<ValueId> {
        match self.0 {
            Given::Values(values) => values[0].id_in(graph),
            Given::Literal(literal) => Ok(ir.add_constant(array_of(&literal, |_| dtype)?)),
        }
    }
}

impl Graph {
    /// What the method of each op does.
    #[track_caller]
    pub(crate) fn call<'g>(
        &'g self,
        op: &str,
        operands: Vec<(&'static str, Operand<'g>)>,
    ) -> Value<'g> {
        let origin = Origin::caller();
        let call = nd4rs_declarable::op(op).map_err(Error::from).and_then(|op| {
            let mut call =
                NamedCall { op, inputs: vec![None; op.inputs().len()], arguments: Vec::new() };
            operands.into_iter().try_for_each(|(name, operand)| call.set(self, name, operand))?;
            Ok(call)
        });
        self.add_node(&origin, |ir, origin| {
            let call = call.and_then(|call| call.finish(ir));
            Ok(match call {
                Ok(call) => ir.add_op(call, None, origin),
                Err(error) => ir.add_failed(error, &[], 1, &origin.clone().named(op)),
            })
        })
    }
}

/// A call whose operands are still held by their declared names.
pub(super) struct NamedCall {
    pub(super) op: &'static Op,
    /// One for each declared input.
    inputs: Vec<Option<Given<ValueId>>>,
    arguments: Vec<(&'static str, ArgValue)>,
}

impl NamedCall {
    pub(super) fn of(call: &Call) -> NamedCall {
        let values = call.input_ranges().into_iter().map(|range| call.inputs[range].to_vec());
        let inputs = values.map(|values| (!values.is_empty()).then_some(Given::Values(values)));
        NamedCall { op: call.op, inputs: inputs.collect(), arguments: call.given().collect() }
    }

    pub(super) fn set(&mut self, graph: &Graph, name: &'static str, operand: Operand) -> Result {
        let input = self.op.inputs().iter().position(|input| input.name() == name);
        let is_argument = self.op.arguments().iter().any(|argument| argument.name() == name);
        self.arguments.retain(|argument| argument.0 != name);
        let given = match (operand.0, input) {
            (Given::Values(values), Some(_)) => Some(Given::Values(graph.ids(values)?)),
            (Given::Values(_), None) => {
                let reason = format!(
                    "{}: `{name}` is none of its inputs, so it cannot be a value",
                    self.op.name()
                );
                return Err(Error::invalid(ErrorKind::Argument, reason));
            }
            (Given::Literal(literal), Some(_)) if !is_argument => Some(Given::Literal(literal)),
            // The op itself refuses a name that it does not know.
            (Given::Literal(literal), _) => {
                self.arguments.push((name, literal));
                None
            }
        };
        if let Some(input) = input {
            self.inputs[input] = given;
        }
        Ok(())
    }

    pub(super) fn finish(self, ir: &mut Ir) -> Result<Call> {
        let mut args = self
            .arguments
            .into_iter()
            .fold(Args::new(), |args, (name, value)| args.named(name, value));
        let given = self.op.inputs().iter().zip(&self.inputs);
        // The type of a condition or of indices is no guide to that of a number.
        let operand_types = given.clone().filter(|(declared, _)| {
            declared.name() != "condition" && declared.types().contains(DType::F32)
        });
        let beside = operand_types.into_iter().find_map(|(_, given)| match given {
            Some(Given::Values(values)) => values.first().map(|&value| ir.r#type(value).dtype),
            _ => None,
        });
        let (mut inputs, mut skipped) = (Values::new(), Vec::new());
        for (declared, given) in given {
            match given {
                None if declared.arity() == Arity::Optional => {
                    skipped.push(declared.name());
                    continue;
                }
                None => {}
                Some(Given::Values(values)) => inputs.extend_from_slice(values),
                Some(Given::Literal(literal)) => {
                    let array =
                        array_of(literal, |number| literal_type(self.op, declared, number, beside));
                    inputs.push(ir.add_constant(array?));
                }
            }
            if declared.arity() == Arity::Optional {
                args = skipped.drain(..).fold(args, Args::without);
            }
        }
        Ok(Call::new(self.op, &inputs, args))
    }
}

/// The rule of the typed functions, for the operands of arithmetic. Other whole numbers are indices.
fn literal_type(op: &Op, declared: &Input, number: Scalar, beside: Option<DType>) -> DType {
    let is_arithmetic = ["x", "y"].contains(&declared.name());
    let must_be_float =
        !declared.types().contains(DType::I64) && declared.types().contains(DType::F32);
    let beside =
        beside.filter(|_| is_arithmetic || must_be_float || matches!(number, Scalar::Float(_)));
    // The result of a comparison is no float, so nothing calls for rounding its operand.
    let is_comparison = op.family() == "logic" && op.inputs().len() == 2;
    number.type_beside(beside, if is_comparison { DType::F64 } else { DType::F32 })
}

/// A scalar or a vector, in the type that `dtype` gives for its first number.
fn array_of(literal: &ArgValue, dtype: impl FnOnce(Scalar) -> DType) -> Result<Array> {
    let not_a_number =
        || Error::invalid(ErrorKind::Type, format!("`{literal}` is given for an array"));
    let (numbers, is_list) = literal.scalars().ok_or_else(not_a_number)?;
    let dtype = dtype(numbers.first().copied().unwrap_or(Scalar::Int(0)));
    let misfit = |number| {
        Error::invalid(ErrorKind::Value, format!("the number {number} does not fit {dtype}"))
    };
    let mut array = Array::zeros(dtype, &[numbers.len()][..usize::from(is_list)])?;
    for (index, &number) in numbers.iter().enumerate() {
        match_dtype!(dtype, T => array.as_slice_mut::<T>()?[index] = number.fit().ok_or_else(|| misfit(number))?);
    }
    Ok(array)
}
