//! What an importer needs, beyond what a user does.

use std::sync::Arc;

use nd4rs_array::{Array, DType, Scalar, Spec};
use nd4rs_declarable::{Args, Op};

use super::{Graph, Value};
use crate::Result;
use crate::ir::{Data, Kind, Role, Source};

#[doc(hidden)]
impl Graph {
    /// A weight with this name, or else a constant, that `read` gives only when it is needed.
    pub fn deferred(
        &self,
        name: Option<&str>,
        spec: Spec,
        read: impl Fn() -> Result<Array> + Send + Sync + 'static,
    ) -> Result<Value<'_>> {
        let (data, ir) = (Data::deferred(spec, read)?, &mut *self.ir());
        Ok(self.value(match name {
            Some(name) => ir.add_variable(name, Role::Weight, data)?,
            None => ir.add_constant(data),
        }))
    }

    /// An input of which even the rank is not known.
    pub fn input_of_any_shape(&self, name: &str, dtype: DType) -> Value<'_> {
        self.declare(format_args!("input `{name}`"), |ir| ir.add_input(name, dtype, None))
    }

    /// Makes the names of lengths only a hint. Exporters give one name to lengths that differ.
    pub fn allow_lengths_to_differ(&self) {
        self.ir().lengths_may_differ = true;
    }

    pub fn node_count(&self) -> usize {
        self.ir().nodes.len()
    }

    /// Gives `name`, in place of the importer's own line, to each node from `first` on that still has that.
    pub fn name_nodes(&self, first: usize, name: &str) {
        let origin = crate::ir::Origin::default().named(name);
        self.ir().nodes[first..]
            .iter_mut()
            .filter(|node| node.origin.has_location())
            .for_each(|node| node.origin = origin.clone());
    }

    /// The first error of building it.
    pub fn check(&self) -> Result {
        self.checked().map(drop)
    }
}

#[doc(hidden)]
impl<'g> Value<'g> {
    /// Its elements, if they are few and follow from constants and fixed shapes.
    pub fn known(self) -> Option<Vec<Scalar>> {
        Some(
            self.graph.ir().r#type(self.id).if_exact()?.spec().values("").ok()?.scalars().collect(),
        )
    }

    /// The first input and the arguments of the node that gives it, if that is a call of `op`.
    pub fn made_by(self, op: &Op) -> Option<(Value<'g>, Arc<Args>)> {
        let ir = self.graph.ir();
        let Kind::Op(call) = &ir[ir.producer(self.id)?].kind else { return None };
        let input = *call.inputs.first().filter(|_| call.name() == op.name())?;
        Some((self.graph.value(input), Arc::clone(&call.args)))
    }

    /// The value, but as a constant if it is a small weight.
    #[must_use]
    pub fn as_setting(self) -> Value<'g> {
        let ir = &mut *self.graph.ir();
        let Source::Variable(index) = ir[self.id].source else { return self };
        let small = ir.variables[index].data.if_small().cloned();
        small.map_or(self, |array| self.graph.value(ir.add_constant(Data::Held(array))))
    }
}
