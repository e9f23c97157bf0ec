use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use nd4rs_array::DType;

use super::operand::NamedCall;
use super::{Graph, Operand};
use crate::Result;
use crate::error::require;
use crate::ir::{Call, Ir, Kind, Node, Origin, Source, ValueId};

/// An array that a run of a [`Graph`] will have.
///
/// `+`, `-`, `*` and `/` work on values, and a number takes the other operand's type.
///
/// The value that an op's method returns is its first output, and has a method for each option of any
/// op. An option leaves the value as it is, and returns that of a node that has the option too.
#[derive(Clone, Copy)]
pub struct Value<'g> {
    pub(super) graph: &'g Graph,
    pub(super) id: ValueId,
}

impl<'g> Value<'g> {
    /// The type of its elements.
    pub fn element_type(self) -> DType {
        self.graph.ir().r#type(self.id).dtype
    }

    /// Its lengths, with `None` for those that vary. It is `None` if even the rank is not known.
    pub fn dims(self) -> Option<Vec<Option<usize>>> {
        self.graph.ir().r#type(self.id).dims()
    }

    /// Gives its node a name, for errors, profiles and drawings.
    #[must_use]
    pub fn named(self, name: &str) -> Value<'g> {
        let ir = &mut *self.graph.ir();
        if let Some(node) = ir.producer(self.id) {
            ir.nodes[node.0].origin = ir[node].origin.clone().named(name);
        }
        self
    }

    /// Every output of its node: `let [q, k, v] = g.split(x, 3).axis(-1).outputs();`.
    #[track_caller]
    pub fn outputs<const N: usize>(self) -> [Value<'g>; N] {
        let outputs = self.output_list(N);
        std::array::from_fn(|index| outputs[index])
    }

    /// [`outputs`](Self::outputs), for a `count` that is not a constant.
    #[track_caller]
    pub fn output_list(self, count: usize) -> Vec<Value<'g>> {
        let (caller, ir) = (Origin::caller(), &mut *self.graph.ir());
        let node = match node_of(ir, self.id) {
            Ok((node, _)) if node.outputs().len() == count => ir.producer(self.id),
            // The number of outputs was a guess, if the shapes are not known yet.
            Ok((node, call)) if node.outputs().len() < count => {
                let (call, origin) = (call.clone(), node.origin.clone());
                ir.abandon(self.id);
                Some(ir.add_op(call, Some(count), &origin))
            }
            _ => None,
        };
        let node = node.unwrap_or_else(|| {
            let given = ir.producer(self.id).map_or(1, |node| ir[node].outputs().len());
            let reason = format!("there are {given} outputs, but {count} are taken");
            let error = crate::Error::invalid(nd4rs_declarable::ErrorKind::Count, reason);
            ir.add_failed(error, &[self.id], count, &caller.named("outputs"))
        });
        ir[node].outputs().take(count).map(|output| self.graph.value(output)).collect()
    }

    /// Sets the argument or the optional input with this name. An op of your own has its options so.
    #[track_caller]
    #[must_use]
    pub fn with(self, name: &'static str, setting: impl Into<Operand<'g>>) -> Value<'g> {
        self.option(name, setting.into(), &[])
    }

    /// Each of `flags` is the start of some ops' names, and the argument that tells them of this input.
    #[track_caller]
    pub(super) fn option(
        self,
        name: &'static str,
        setting: Operand<'g>,
        flags: &[(&str, &'static str)],
    ) -> Value<'g> {
        let caller = Origin::caller();
        self.graph.add_value(&caller.clone().named(name), |ir, _| {
            if ir.producer(self.id).is_some_and(|node| matches!(ir[node].kind, Kind::Failed(_))) {
                return Ok(self.id);
            }
            let (node, call) = node_of(ir, self.id)?;
            let (mut call, origin) = (NamedCall::of(call), node.origin.clone());
            require!(self.id == node.first_output(), Argument, "options come before `outputs`");
            for &(_, flag) in
                flags.iter().filter(|flag| call.op.name().starts_with(flag.0)).collect::<Vec<_>>()
            {
                call.set(self.graph, flag, true.into())?;
            }
            call.set(self.graph, name, setting)?;
            let call = call.finish(ir)?;
            ir.abandon(self.id);
            let node = ir.add_op(call, None, &origin);
            Ok(ir[node].first_output())
        })
    }

    pub(super) fn variable_name(self) -> Option<String> {
        let ir = self.graph.ir();
        let Source::Variable(index) = ir[self.id].source else { return None };
        Some(ir.variables[index].name.clone())
    }

    pub(crate) fn id_in(self, graph: &Graph) -> Result<ValueId> {
        require!(
            Arc::ptr_eq(&self.graph.0, &graph.0),
            Value,
            "it is given a value of another graph"
        );
        Ok(self.id)
    }
}

fn node_of(ir: &Ir, value: ValueId) -> Result<(&Node, &Call)> {
    match ir.producer(value).map(|node| &ir[node]) {
        Some(node @ Node { kind: Kind::Op(call), .. }) => Ok((node, call)),
        _ => Err(crate::Error::Name("only the result of an op has options".to_owned())),
    }
}

/// Writes its type, as `f32[?,64]`.
impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.graph.ir().r#type(self.id))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'g, T: Into<Operand<'g>>> $trait<T> for Value<'g> {
            type Output = Value<'g>;

            #[track_caller]
            fn $method(self, other: T) -> Value<'g> {
                self.graph.$op(self, other)
            }
        }

        operators!(@number f64 $trait $method $op);
        operators!(@number i64 $trait $method $op);
    )*};
    (@number $number:ident $trait:ident $method:ident $op:ident) => {
        impl<'g> $trait<Value<'g>> for $number {
            type Output = Value<'g>;

            #[track_caller]
            fn $method(self, other: Value<'g>) -> Value<'g> {
                other.graph.$op(self, other)
            }
        }
    };
}

operators! {
    Add add add,
    Sub sub subtract,
    Mul mul multiply,
    Div div divide,
}

impl<'g> Neg for Value<'g> {
    type Output = Value<'g>;

    #[track_caller]
    fn neg(self) -> Value<'g> {
        self.graph.neg(self)
    }
}
