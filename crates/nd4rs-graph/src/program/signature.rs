//! The inputs that a program takes, and the check of those that a run is given.

use foldhash::{HashMap, HashSet};
use nd4rs_array::{DType, View};

use crate::error::{listing, require};
use crate::ir::{Ir, Schedule, ValueId};
use crate::{Dim, Error, Result};

pub(crate) struct Signature(Vec<Parameter>);

struct Parameter {
    name: String,
    dtype: DType,
    dims: Option<Vec<Dim>>,
    /// One that no node reads can be left out.
    is_needed: bool,
    /// Each axis with a named length that an earlier axis has too, then that one's input and axis.
    repeats: Vec<(usize, (usize, usize))>,
}

impl Signature {
    /// With the inputs that are needed.
    pub(super) fn new(ir: &Ir, schedule: &Schedule) -> (Signature, Vec<ValueId>) {
        let operands = schedule.all.iter().flat_map(|&node| ir[node].kind.operands());
        let read: HashSet<_> =
            operands.chain(ir.roots()).filter(|&value| ir.producer(value).is_none()).collect();
        let (mut first_axes, mut parameters) = (HashMap::default(), Vec::new());
        for (index, input) in ir.inputs.iter().enumerate() {
            let (is_needed, mut repeats) = (read.contains(&input.value), Vec::new());
            for (axis, dim) in input
                .dims
                .iter()
                .flatten()
                .enumerate()
                .filter(|_| is_needed && !ir.lengths_may_differ)
            {
                if let Dim::Named(name) = dim {
                    let first = *first_axes.entry(name).or_insert((index, axis));
                    repeats.extend((first != (index, axis)).then_some((axis, first)));
                }
            }
            let (name, dims) = (input.name.clone(), input.dims.clone());
            parameters.push(Parameter { name, dtype: input.dtype, dims, is_needed, repeats });
        }
        let needed = ir.inputs.iter().map(|input| input.value).filter(|input| read.contains(input));
        (Signature(parameters), needed.collect())
    }

    pub(super) fn input_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|parameter| &*parameter.name)
    }

    /// Checks `given`, and hands each that is needed to `take`, in the graph's order.
    pub(crate) fn bind<'a>(
        &self,
        given: &'a [(&str, View)],
        mut take: impl FnMut(View<'a>),
    ) -> Result {
        let find = |index: usize| {
            let is_it = |input: &&(&str, View)| input.0 == self.0[index].name;
            given
                .get(index)
                .filter(is_it)
                .or_else(|| given.iter().find(is_it))
                .map(|input| &input.1)
        };
        if (0..self.0.len()).filter_map(find).count() != given.len() {
            return Err(self.surplus(given));
        }
        for (index, parameter) in
            self.0.iter().enumerate().filter(|(_, parameter)| parameter.is_needed)
        {
            let (name, Some(array)) = (&parameter.name, find(index)) else {
                let all = listing(self.input_names());
                return Err(Error::Name(format!(
                    "the input `{}` is missing; the graph has {all}",
                    parameter.name
                )));
            };
            parameter.check(array)?;
            for &(axis, (other, other_axis)) in &parameter.repeats {
                let (own, others) =
                    (array.shape()[axis], find(other).map_or(0, |other| other.shape()[other_axis]));
                let (length, other) =
                    (&parameter.dims.as_deref().unwrap_or_default()[axis], &self.0[other].name);
                require!(
                    own == others,
                    Shape,
                    "`{length}` is {others} in the input `{other}`, but {own} in `{name}`"
                );
            }
            take(array.view());
        }
        Ok(())
    }

    #[cold]
    fn surplus(&self, given: &[(&str, View)]) -> Error {
        let (known, mut seen): (HashSet<_>, _) = (self.input_names().collect(), HashSet::default());
        let name = given
            .iter()
            .map(|input| input.0)
            .find(|name| !known.contains(name) || !seen.insert(*name));
        match name.unwrap_or_default() {
            name if known.contains(name) => {
                Error::Name(format!("the input `{name}` is given twice"))
            }
            name => Error::unknown("input", name, self.input_names()),
        }
    }
}

impl Parameter {
    fn check(&self, array: &View) -> Result {
        let expected = || {
            let dims: Vec<_> = self.dims.iter().flatten().map(Dim::to_string).collect();
            format!("the input `{}` must be {}[{}]", self.name, self.dtype, dims.join(","))
        };
        let fits =
            |(dim, length): (&Dim, &usize)| !matches!(dim, Dim::Fixed(fixed) if fixed != length);
        require!(array.dtype() == self.dtype, Type, "{}, but is {}", expected(), array.spec());
        let has_shape = self.dims.as_ref().is_none_or(|dims| {
            array.rank() == dims.len() && dims.iter().zip(array.shape()).all(fits)
        });
        require!(has_shape, Shape, "{}, but is {}", expected(), array.spec());
        Ok(array.require_plain(&self.name)?)
    }
}
