//! The real Schur form made triangular, by a complex rotation of each 2 × 2 block.

use nd4rs_loops::blas::{Matrix, MatrixMut};
use num_complex::Complex64;

use super::schur::Pair;

/// A matrix whose rows have the real and the imaginary part of each value in turn.
pub(super) struct ComplexMatrix<'a>(pub(super) MatrixMut<'a, f64>);

impl ComplexMatrix<'_> {
    pub(super) fn get(&self, [row, column]: [usize; 2]) -> Complex64 {
        complex(&self.row(row)[column])
    }

    pub(super) fn set(&mut self, [row, column]: [usize; 2], value: Complex64) {
        self.0.row_mut(row).as_chunks_mut().0[column] = [value.re, value.im];
    }

    pub(super) fn row(&self, row: usize) -> &[[f64; 2]] {
        self.0.row(row).as_chunks().0
    }

    /// Sets it to `Gᴴ·t·G`, which is upper triangular. Of two conjugate eigenvalues, that with the
    /// positive imaginary part comes first.
    pub(super) fn triangularize(&mut self, t: Matrix<f64>) {
        for row in 0..t.rows() {
            (0..t.rows()).for_each(|column| self.set([row, column], t[[row, column]].into()));
        }
        for block in blocks(t) {
            let at = block.at;
            self.rotate_rows(block.inverse());
            self.rotate_columns(block);
            self.set([at, at], block.eigenvalue);
            self.set([at + 1, at], Complex64::ZERO);
            self.set([at + 1, at + 1], block.eigenvalue.conj());
        }
    }

    /// Multiplies by a block of `G` from the left.
    pub(super) fn rotate_rows(&mut self, block: Block) {
        for column in 0..self.0.rows() {
            let places = [[block.at, column], [block.at + 1, column]];
            let rotated = block.apply(places.map(|place| self.get(place)));
            places.into_iter().zip(rotated).for_each(|(place, value)| self.set(place, value));
        }
    }

    /// Multiplies by a block of `G` from the right.
    pub(super) fn rotate_columns(&mut self, Block { at, cos, sin, .. }: Block) {
        for row in 0..self.0.rows() {
            let (x, y) = (self.get([row, at]), self.get([row, at + 1]));
            self.set([row, at], cos * x + sin * y);
            self.set([row, at + 1], cos.conj() * y - sin * x);
        }
    }
}

pub(super) fn complex(&[re, im]: &[f64; 2]) -> Complex64 {
    Complex64::new(re, im)
}

/// A block `[[cos, −sin], [sin, conj(cos)]]` of the unitary `G`, whose first column is an eigenvector
/// of the block of the real form.
#[derive(Clone, Copy)]
pub(super) struct Block {
    at: usize,
    eigenvalue: Complex64,
    cos: Complex64,
    sin: f64,
}

impl Block {
    fn apply(self, [x, y]: [Complex64; 2]) -> [Complex64; 2] {
        [self.cos * x - self.sin * y, self.sin * x + self.cos.conj() * y]
    }

    /// Multiplies a vector by it.
    pub(super) fn rotate(self, vector: &mut [[f64; 2]]) {
        let pair = &mut vector[self.at..self.at + 2];
        let rotated = self.apply([complex(&pair[0]), complex(&pair[1])]);
        pair.copy_from_slice(&rotated.map(|value| [value.re, value.im]));
    }

    pub(super) fn inverse(self) -> Block {
        Block { cos: self.cos.conj(), sin: -self.sin, ..self }
    }
}

/// The blocks of `G` for the real Schur form `t`. Elsewhere `G` is the identity.
pub(super) fn blocks(t: Matrix<f64>) -> impl Iterator<Item = Block> {
    (0..t.rows().saturating_sub(1)).filter(move |&at| t[[at + 1, at]] != 0.0).map(move |at| {
        let Pair { mean, half_gap, discriminant } = Pair::at(t, at);
        let imaginary = (-discriminant).sqrt();
        let (x, y) = (Complex64::new(half_gap, imaginary), t[[at + 1, at]]);
        let length = x.norm().hypot(y);
        Block { at, eigenvalue: Complex64::new(mean, imaginary), cos: x / length, sin: y / length }
    })
}
