//! Exact sums on AMX. Up to four tile registers of 16 rows share each one of codes.

use super::{ExactKernel, Form, Tiling};
use crate::matmul::kernels::amx::{SIDE, Tiles};
use crate::matmul::kernels::tile::Rows;
use crate::matmul::quantized::{Lanes, SPAN};

/// The registers of the codes and of the activations. Those of the sums are 0 to 3.
const CODES: u8 = 4;
const EVEN: u8 = 5;
const ODD: u8 = 6;

/// The tile registers, and for the last rows a kernel with tiles of 12 and 4. It takes no blocks, whose scales
/// would stop the tiles at every chunk.
#[derive(Debug)]
pub(super) struct Amx<T>(pub(super) T, pub(super) &'static dyn ExactKernel);

impl<T: Tiles> ExactKernel for Amx<T> {
    fn tiling(&self) -> Tiling {
        Tiling { heights: &[4 * SIDE, SIDE, 12, 4, 1], form: Form::Bytes }
    }

    fn sum(&self, x: &[u32], codes: &[Lanes<u32>], reach: u8, out: &mut [Lanes<i32>]) {
        let (tiles, rows) = (self.0, out.len());
        if rows < SIDE {
            return self.1.sum(x, codes, reach, out);
        }
        let is_tall = rows == 4 * SIDE;
        assert!(
            (is_tall || rows == SIDE)
                && codes.len().is_multiple_of(SIDE)
                && x.len() == rows * codes.len()
        );
        let square = |first: *const u32, index: usize| Rows {
            first: first.cast_mut().wrapping_add(index * SIDE * SIDE).cast(),
            stride: SPAN as isize,
        };
        let (x, spans, codes) = (x.as_ptr(), codes.len() / SIDE, codes.as_ptr().cast());
        let out = out.as_mut_ptr().cast_const().cast();
        tiles.configure();
        // SAFETY: the registers are configured, and the lengths are checked.
        unsafe {
            tiles.zero::<0>();
            tiles.zero::<1>();
            tiles.zero::<2>();
            tiles.zero::<3>();
            for span in 0..spans {
                let first = span * rows / SIDE;
                tiles.load::<CODES, true>(square(codes, span));
                tiles.load::<EVEN, true>(square(x, first));
                tiles.multiply_add_bytes::<0, EVEN, CODES>();
                if is_tall {
                    tiles.load::<ODD, true>(square(x, first + 1));
                    tiles.multiply_add_bytes::<1, ODD, CODES>();
                    tiles.load::<EVEN, true>(square(x, first + 2));
                    tiles.multiply_add_bytes::<2, EVEN, CODES>();
                    tiles.load::<ODD, true>(square(x, first + 3));
                    tiles.multiply_add_bytes::<3, ODD, CODES>();
                }
            }
            tiles.store::<0>(square(out, 0));
            if is_tall {
                tiles.store::<1>(square(out, 1));
                tiles.store::<2>(square(out, 2));
                tiles.store::<3>(square(out, 3));
            }
        }
        tiles.release();
    }
}
