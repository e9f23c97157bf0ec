use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{Charge, LaunchContext};
use nd4rs_loops::{put_rows, take_rows};

use super::numbers::read_indices;
use crate::Result;
use crate::serial::SERIAL;

/// Bounds the memory for the parts' lengths.
const MAX_PARTS: usize = 1 << 20;

/// The rows of an array, split into parts by an index for each.
#[derive(Debug)]
pub struct Partition<'a> {
    indices: SpecRef<'a>,
    row: &'a [usize],
    /// The rows in each part. A `Shape` holds a few numbers without allocating.
    lens: Shape,
    _charge: Charge,
}

impl<'a> Partition<'a> {
    /// Counts the rows of each of `parts` parts, which takes the values of `indices`.
    pub fn new(x: SpecRef<'a>, indices: SpecRef<'a>, parts: usize) -> Result<Self> {
        Partition::new_on(&SERIAL, x, indices, parts)
    }

    /// [`Self::new`], within the memory limit of `launch`.
    #[doc(hidden)]
    pub fn new_on(
        launch: &LaunchContext,
        x: SpecRef<'a>,
        indices: SpecRef<'a>,
        parts: usize,
    ) -> Result<Self> {
        let row = Partition::row_shape(x, indices)?;
        if parts > MAX_PARTS {
            let message = format!("num_partitions must be {MAX_PARTS} at most, but is {parts}");
            return Err(ArrayError::Value(message));
        }
        // The lengths, and the ends that a visit works out from them.
        let _charge = launch.charge(2 * parts * size_of::<usize>())?;
        let mut lens: Shape = std::iter::repeat_n(0, parts).collect();
        let counts = &mut *lens;
        read(indices, parts, &mut |_, batch| {
            batch.iter().for_each(|&part| counts[part as usize] += 1);
            Ok(())
        })?;
        Ok(Partition { indices, row, lens, _charge })
    }

    fn row_shape(x: SpecRef<'a>, indices: SpecRef) -> Result<&'a [usize]> {
        require_shape!(
            x.shape().starts_with(indices.shape()),
            "the shape of x must start with that of indices (x is {x}, indices is {indices})"
        );
        Ok(&x.shape()[indices.rank()..])
    }

    /// The shape of each part.
    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.lens.iter().map(|len| [len].into_iter().chain(self.row).copied().collect())
    }

    /// Requires gradients shaped like the parts, as far as is known without the values of `indices`.
    pub fn check_gradients(
        x: SpecRef<'a>,
        indices: SpecRef<'a>,
        parts: usize,
        gs: &[SpecRef],
    ) -> Result {
        // This first, so that the counts take no more memory than the list of gradients does.
        require_count("gs", gs.len(), parts)?;
        match Partition::new(x, indices, parts) {
            Err(ArrayError::UnknownValues { .. }) => Ok(()),
            partition => partition?.require_parts("gs", gs.iter().copied()),
        }
    }

    fn require_parts<'s>(
        &self,
        name: &str,
        parts: impl ExactSizeIterator<Item = SpecRef<'s>>,
    ) -> Result {
        require_count(name, parts.len(), self.lens.len())?;
        for (at, (part, shape)) in parts.zip(self.shapes()).enumerate() {
            require_shape!(
                part.has_shape(&shape),
                "{name}[{at}] must have shape {shape}, but is {part}"
            );
        }
        Ok(())
    }

    /// Copies each row of `x` to its part, in their order.
    pub fn split(launch: &LaunchContext, x: &View, indices: &View, zs: &mut [ViewMut]) -> Result {
        let partition = Partition::new_on(launch, x.spec(), indices.spec(), zs.len())?;
        partition.require_parts("zs", zs.iter().map(ViewMut::spec))?;
        partition.for_each(launch, &mut |part, rows| {
            take_rows(launch, x, indices.rank(), rows, &mut zs[part])
        })
    }

    /// Undoes [`split`](Self::split).
    pub fn join(launch: &LaunchContext, parts: &[View], indices: &View, z: &mut ViewMut) -> Result {
        let shape = Shape::from(z.shape());
        let partition = Partition::new_on(
            launch,
            SpecRef::new(z.dtype(), &shape),
            indices.spec(),
            parts.len(),
        )?;
        partition.require_parts("parts", parts.iter().map(View::spec))?;
        partition.for_each(launch, &mut |part, rows| {
            put_rows(launch, &parts[part], rows, z, indices.rank())
        })
    }

    /// Visits each part with the numbers of its rows, which a counting sort finds.
    fn for_each(
        &self,
        launch: &LaunchContext,
        visit: &mut dyn FnMut(usize, &[u64]) -> Result,
    ) -> Result {
        let mut sorted = launch.scratch(DType::U64, [self.indices.len()])?;
        let (sorted, mut ends) = (sorted.view_mut().into_slice::<u64>()?, self.lens.clone());
        let ends = &mut *ends;
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        read(self.indices, self.lens.len(), &mut |first, batch| {
            for (row, &part) in (first as u64..).zip(batch) {
                sorted[ends[part as usize]] = row;
                ends[part as usize] += 1;
            }
            Ok(())
        })?;
        (0..ends.len())
            .try_for_each(|part| visit(part, &sorted[ends[part] - self.lens[part]..ends[part]]))
    }
}

fn read(indices: SpecRef, parts: usize, visit: &mut dyn FnMut(usize, &[u64]) -> Result) -> Result {
    let fault = format_args!("not an index into {parts} partitions");
    read_indices("indices", &indices.values("indices")?, parts, fault, visit)
}

fn require_count(name: &str, found: usize, parts: usize) -> Result {
    require_shape!(
        found == parts,
        "{name} must be {parts} arrays, one for each partition, but is {found}"
    );
    Ok(())
}
