//! Updates of the blocks that span some axes, by the numbers of those blocks.

use nd4rs_array::{ArrayError, DType, Element, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use super::scatter_gradient::{Scattered, Step, undo};
use crate::by_value::widen;
use crate::reshaped::Reshaped;
use crate::{Reduction, Result};

/// A rule for a value and its update, for either kind of number.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// For floats.
    pub floats: fn(f64, f64) -> f64,
    /// For integers. It gives `None` for a division by zero.
    pub integers: fn(i128, i128) -> Option<i128>,
    /// The gradients for two floats, given that of their result.
    pub gradients: fn(f64, f64, f64) -> [f64; 2],
}

/// Some blocks of an array. Each spans `axes`, and the other axes number them in row-major order.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are explained above them")]
pub struct Blocks<'a> {
    pub axes: &'a [i64],
    pub numbers: &'a [usize],
}

impl Blocks<'_> {
    /// Requires `x` to have these blocks, and `updates` one like them for each.
    pub fn check(self, x: SpecRef, updates: SpecRef) -> Result {
        let (of_x, of_updates) =
            (Reduction::new(x, self.axes)?, Reduction::new(updates, self.axes)?);
        let agrees = |axis: usize| !of_x.reduces(axis) || x.shape()[axis] == updates.shape()[axis];
        let [available, given] =
            [&of_x, &of_updates].map(|along| along.shape(false).iter().product::<usize>());
        require_shape!(
            x.rank() == updates.rank() && (0..x.rank()).all(agrees) && given == self.numbers.len(),
            "updates must have a block like those of x for each of {} indices (updates is {updates}, x is {x})",
            self.numbers.len()
        );
        match self.numbers.iter().position(|&number| number >= available) {
            Some(at) => Err(ArrayError::Value(format!(
                "indices[{at}] is {}, which is out of range for {available} blocks",
                self.numbers[at]
            ))),
            None => Ok(()),
        }
    }

    /// Combines each block of `updates` in turn into the one of `x` with its number.
    pub fn update(self, launch: &LaunchContext, rule: Rule, x_z: InOut, updates: &View) -> Result {
        self.check(x_z.input_spec(), updates.spec())?;
        let along = Reduction::new(x_z.input_spec(), self.axes)?;
        let (order, types) = (along.reduced_last(), [x_z.input_spec().dtype(), updates.dtype()]);
        let work = if x_z.output_spec().dtype().is_float() { DType::F64 } else { DType::I64 };
        let updates = Reshaped::contiguous(launch, &updates.permute(&order)?, work)?;
        let x = x_z.input().permute(&order)?;
        let mut table = launch.scratch(work, x.shape())?;
        copy(launch, &x, &mut table.view_mut())?;
        if work == DType::F64 {
            let values = table.view_mut().into_slice()?;
            self.apply(values, along.count(), &updates.view(), |old, new| {
                Some((rule.floats)(old, new))
            })?;
        } else {
            let combine = |old, new| {
                Some((rule.integers)(widen(old, types[0]), widen(new, types[1]))? as i64)
            };
            self.apply(table.view_mut().into_slice()?, along.count(), &updates.view(), combine)?;
        }
        copy(launch, &table.view(), &mut x_z.into_output().permute(&order)?)
    }

    /// The gradients of [`update`](Self::update) that are wanted.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        rule: Rule,
        operands: Scattered<&View>,
        g: &View,
        gradients: Scattered<Option<&mut ViewMut>>,
    ) -> Result {
        self.check(operands.x.spec(), operands.updates.spec())?;
        let along = Reduction::new(operands.x.spec(), self.axes)?;
        let order = along.reduced_last();
        let (x, updates) = (operands.x.permute(&order)?, operands.updates.permute(&order)?);
        let mut dx = gradients.x.map(|dx| dx.view_mut().permute(&order)).transpose()?;
        let mut dupdates = gradients.updates.map(|du| du.view_mut().permute(&order)).transpose()?;
        let step = |old, update, g| {
            let [for_old, for_update] = (rule.gradients)(old, update, g);
            Step { value: (rule.floats)(old, update), for_old, for_update }
        };
        let operands = Scattered { x: &x, updates: &updates };
        let gradients = Scattered { x: dx.as_mut(), updates: dupdates.as_mut() };
        undo(launch, self.places(along.count()), step, operands, &g.permute(&order)?, gradients)
    }

    /// Where each value of the updates goes, in a table of blocks of `width` values.
    fn places(self, width: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.numbers.iter().flat_map(move |&number| number * width..(number + 1) * width)
    }

    fn apply<T: Element>(
        self,
        table: &mut [T],
        width: usize,
        updates: &View,
        combine: impl Fn(T, T) -> Option<T>,
    ) -> Result {
        for (place, &update) in self.places(width).zip(updates.as_slice::<T>()?) {
            table[place] = combine(table[place], update)
                .ok_or_else(|| ArrayError::Value("integer division by zero".to_owned()))?;
        }
        Ok(())
    }
}
