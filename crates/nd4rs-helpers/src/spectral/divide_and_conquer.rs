//! The singular vectors of a large bidiagonal matrix, from those of its halves.
//!
//! In the bases of the halves, the matrix is diagonal but for the row between them. What is already
//! a singular value is set aside (*deflated*), the [secular equation](super::secular) gives the rest,
//! and two products take their vectors back to the first basis.

use std::ops::Range;

use nd4rs_array::{DType, Element};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, MatrixMut, Real, Update, gemm};

use super::bidiagonal::Bidiagonal;
use super::rotation::Rotation;
use super::secular::{Root, Secular};
use crate::Result;
use crate::linalg::vectors::dot;

/// The largest order at which rotations are quicker.
const MAX_LEAF: usize = 20;

/// The halves in which a vector is not 0. A product leaves the zeros out.
const FIRST: u32 = 0;
const BOTH: u32 = 1;
const SECOND: u32 = 2;

impl<T: Real> Bidiagonal<'_, T> {
    /// [`iterate`](Self::iterate), where `left` and `right` start as identities.
    pub(super) fn divide_and_conquer(&mut self, launch: &LaunchContext) -> Result {
        let (order, columns) = (self.diagonal.len(), self.above.len() + 1);
        if order <= MAX_LEAF {
            return self.iterate();
        }
        let middle = order / 2;
        self.part(0..middle, middle + 1).divide_and_conquer(launch)?;
        self.part(middle + 1..order, columns).divide_and_conquer(launch)?;
        self.merge(launch, middle)
    }

    /// Some `rows`, and the columns from their diagonal to `end`.
    fn part(&mut self, rows: Range<usize>, end: usize) -> Bidiagonal<'_, T> {
        Bidiagonal {
            diagonal: &mut self.diagonal[rows.clone()],
            above: &mut self.above[rows.start..end - 1],
            right: self.right.part_mut(rows.start..end, rows.start..end),
            left: self.left.part_mut(rows.clone(), rows),
            negligible: self.negligible,
        }
    }

    fn merge(&mut self, launch: &LaunchContext, middle: usize) -> Result {
        let order = self.diagonal.len();
        let mut numbers = launch.scratch(DType::F64, [6, order])?;
        let [poles, weights, origins, offsets, left, right] =
            equal_parts(numbers.view_mut().into_slice::<f64>()?);
        let mut indices = launch.scratch(DType::U32, [3, order])?;
        let [rows, halves, grouped] = equal_parts(indices.view_mut().into_slice::<u32>()?);

        let len = self.deflate(middle, Coupled { rows, halves, poles, weights });
        let (rows, halves, grouped) = (&rows[..len], &halves[..len], &mut grouped[..len]);
        let mut secular = Secular { poles: &poles[..len], weights: &mut weights[..len] };
        for index in 0..len {
            Root { origin: origins[index], offset: offsets[index] } = secular.root(index);
        }
        let roots = (0..len).map(|index| Root { origin: origins[index], offset: offsets[index] });
        let (left, right) = (&mut left[..len], &mut right[..len]);
        secular.refit(roots.clone(), left);

        let of_half = |half| (0..len as u32).filter(move |&index| halves[index as usize] == half);
        grouped
            .iter_mut()
            .zip([FIRST, BOTH, SECOND].into_iter().flat_map(of_half))
            .for_each(|(place, index)| *place = index);
        let mut scratch = launch.scratch(T::DTYPE, [2 * len, len])?;
        let both = MatrixMut::new(scratch.view_mut().into_slice::<T>()?, [2 * len, len], len);
        let (mut new_left, mut new_right) = both.split_rows(len);
        for (index, root) in roots.enumerate() {
            self.diagonal[rows[index] as usize] = root.value().cast();
            secular.vectors(root, left, right);
            for (vector, new) in [(&*left, &mut new_left), (&*right, &mut new_right)] {
                let scale = dot(launch, vector, vector).sqrt().recip();
                for (value, &index) in new.row_mut(index).iter_mut().zip(&*grouped) {
                    *value = (vector[index as usize] * scale).cast();
                }
            }
        }
        let (firsts, seconds) = (of_half(FIRST).count(), of_half(SECOND).count());
        let basis = Basis { rows, grouped, middle, in_halves: [0..len - seconds, firsts..len] };
        basis.combine(launch, new_left.view(), &mut self.left)?;
        basis.combine(launch, new_right.view(), &mut self.right)
    }

    /// Lists the rows that stay coupled to the `middle` one, from that on, and returns their number.
    fn deflate(&mut self, middle: usize, coupled: Coupled) -> usize {
        let Coupled { rows, halves, poles, weights } = coupled;
        let (order, negligible) = (self.diagonal.len(), self.negligible);
        let ends = [std::mem::take(&mut self.diagonal[middle]), self.above[middle]];
        let weight_of = |right: &MatrixMut<T>, row: usize| {
            let half = usize::from(row > middle);
            ends[half] * right[[row, middle + half]]
        };
        let mut first = weight_of(&self.right, middle);
        if self.above.len() == order {
            // Each half has a null vector, and one that is left over is that of the whole.
            let rotation;
            (rotation, first) = Rotation::annihilating(first, weight_of(&self.right, order));
            rotation.apply_to_rows(&mut self.right, middle, order);
        }
        rows.iter_mut().zip(0..).for_each(|(place, row)| *place = row);
        rows.swap(0, middle);
        rows[1..].sort_unstable_by_key(|&row| self.diagonal[row as usize].cast::<f64>().to_bits());
        (halves[0], poles[0]) = (BOTH, 0.0);
        weights[0] = first.abs().max(negligible).copysign(first).cast();

        let mut len = 1;
        for at in 1..order {
            let row = rows[at] as usize;
            let mut weight = weight_of(&self.right, row);
            if weight.abs() <= negligible {
                continue;
            }
            let pole = self.diagonal[row].max(negligible).cast::<f64>();
            let mut half = if row < middle { FIRST } else { SECOND };
            if len > 1 && pole - poles[len - 1] <= negligible.cast() {
                // Of two equal values, one can take the weight of both.
                len -= 1;
                let rotation;
                (rotation, weight) = Rotation::annihilating(weight, weights[len].cast());
                rotation.apply_to_rows(&mut self.left, row, rows[len] as usize);
                rotation.apply_to_rows(&mut self.right, row, rows[len] as usize);
                half = if half == halves[len] { half } else { BOTH };
            }
            (rows[len], halves[len]) = (row as u32, half);
            (poles[len], weights[len]) = (pole, weight.cast());
            len += 1;
        }
        len
    }
}

/// What is known of each row that takes part in the secular equation.
struct Coupled<'a> {
    rows: &'a mut [u32],
    halves: &'a mut [u32],
    poles: &'a mut [f64],
    weights: &'a mut [f64],
}

/// The vectors of the halves that the new ones are made of.
struct Basis<'a> {
    rows: &'a [u32],
    /// Indices of `rows`, in the order of their halves.
    grouped: &'a [u32],
    /// The last column of the first half.
    middle: usize,
    /// The parts of `grouped` that reach into each half.
    in_halves: [Range<usize>; 2],
}

impl Basis<'_> {
    /// Replaces these rows of `vectors` by `weights` times them.
    fn combine<T: Real>(
        &self,
        launch: &LaunchContext,
        weights: Matrix<T>,
        vectors: &mut MatrixMut<T>,
    ) -> Result {
        let (len, columns) = (self.rows.len(), vectors.columns());
        let mut scratch = launch.scratch(T::DTYPE, [2 * len, columns])?;
        let both = MatrixMut::new(scratch.view_mut().into_slice()?, [2 * len, columns], columns);
        let (mut old, mut new) = both.split_rows(len);
        for (place, &index) in self.grouped.iter().enumerate() {
            old.row_mut(place).copy_from_slice(vectors.row(self.rows[index as usize] as usize));
        }
        for (terms, half) in
            self.in_halves.iter().zip([0..self.middle + 1, self.middle + 1..columns])
        {
            let (a, b) =
                (weights.part(0..len, terms.clone()), old.view().part(terms.clone(), half.clone()));
            gemm(launch, Update::Set, new.part_mut(0..len, half), a, b)?;
        }
        for (index, &row) in self.rows.iter().enumerate() {
            vectors.row_mut(row as usize).copy_from_slice(new.row(index));
        }
        Ok(())
    }
}

fn equal_parts<V, const N: usize>(values: &mut [V]) -> [&mut [V]; N] {
    let mut parts = values.chunks_exact_mut(values.len() / N);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}
