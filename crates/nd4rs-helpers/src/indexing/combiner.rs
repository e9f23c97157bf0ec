//! The type that a scatter combines its updates in.

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Combine, combine_rows, formula_type};

use crate::Result;
use crate::by_value::{holds, widen};
use crate::reshaped::Reshaped;

/// Updates that are ready to be combined into a contiguous table of the type `work`.
pub(super) struct Combiner<'a> {
    combine: Combine,
    updates: Reshaped<'a>,
    pub(super) work: DType,
    /// The types of a table and of updates that it cannot hold, where a cast would change the result.
    by_value: Option<[DType; 2]>,
}

impl<'a> Combiner<'a> {
    pub(super) fn new(
        launch: &LaunchContext,
        combine: Combine,
        x_z: &InOut,
        updates: &View<'a>,
        rows: &[u64],
    ) -> Result<Self> {
        let types @ [table, _] = [x_z.output_spec().dtype(), updates.dtype()];
        let wraps = matches!(combine, Combine::Add | Combine::Subtract | Combine::Multiply);
        let by_value = (!table.is_float() && !wraps && !holds(table, updates)).then_some(types);
        let work = match formula_type([x_z.input_spec().dtype(), table, updates.dtype()]) {
            _ if by_value.is_some() => DType::I64,
            _ if !table.is_float() => Combine::table_type(table),
            DType::F32
                if matches!(combine, Combine::Add | Combine::Subtract)
                    && has_crowded_row(launch, rows)? =>
            {
                DType::F64
            }
            float => float,
        };
        let updates =
            Reshaped::contiguous(launch, updates, combine.update_type(work, updates.dtype()))?;
        if combine == Combine::Divide
            && match_dtype!(work, T in INTEGERS => updates.view().as_slice::<T>()?.contains(&0), _ => false)
        {
            return Err(ArrayError::Value("integer division by zero: updates has a 0".to_owned()));
        }
        Ok(Combiner { combine, updates, work, by_value })
    }

    /// Combines each row of the updates into the one of `table` that `rows` names.
    pub(super) fn apply(
        &self,
        launch: &LaunchContext,
        rows: &[u64],
        table: &mut ViewMut,
    ) -> Result {
        let Some([of_table, of_updates]) = self.by_value else {
            return combine_rows(launch, self.combine, &self.updates.view(), rows, table);
        };
        let (updates, table) =
            (self.updates.view().as_slice::<i64>()?, table.as_slice_mut::<i64>()?);
        let width = updates.len() / rows.len();
        for (&row, updates) in rows.iter().zip(updates.chunks_exact(width)) {
            for (value, &update) in table[row as usize * width..].iter_mut().zip(updates) {
                let (old, new) = (widen(*value, of_table), widen(update, of_updates));
                *value = match self.combine {
                    Combine::Max => old.max(new),
                    Combine::Min => old.min(new),
                    _ => old / new,
                } as i64;
            }
        }
        Ok(())
    }
}

/// Whether a row seems to get hundreds of updates, whose running sum would drift in `f32`.
///
/// To count them all would take as long as the scatter, so this counts a sample, by a hash.
fn has_crowded_row(launch: &LaunchContext, rows: &[u64]) -> Result<bool> {
    const SAMPLED_ONE_IN: usize = 16;
    const CROWD: u8 = 12;
    let hash = |number: u64| number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let groups = rows.as_chunks::<SAMPLED_ONE_IN>().0;
    if groups.len() < CROWD.into() {
        return Ok(false);
    }
    let bits = groups.len().next_power_of_two().ilog2();
    let mut counts = launch.scratch(DType::U8, [1 << bits])?;
    let counts = counts.view_mut().into_slice::<u8>()?;
    counts.fill(0);
    Ok(groups.iter().zip(0..).any(|(group, index)| {
        let row = group[(hash(index) >> (u64::BITS - SAMPLED_ONE_IN.ilog2())) as usize];
        let count = &mut counts[(hash(row) >> (u64::BITS - bits)) as usize];
        *count += 1;
        *count == CROWD
    }))
}
