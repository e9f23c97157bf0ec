//! Plain Rust models of the instructions that the CPU under test may lack. The kernels' own loops,
//! and the packing for their tiles, run on them.

use std::array;
use std::cell::Cell;

use nd4rs_array::{DType, Element, bf16};

use super::Microkernel;
use super::registers::Registers;
use super::vector::VectorKernel;
use crate::simd::Float;

thread_local! {
    /// What [`select`](super::select) gives this thread, for the types that it takes.
    pub(in crate::matmul) static CHOSEN: Cell<Option<&'static dyn Microkernel>> = const { Cell::new(None) };
}

pub(in crate::matmul) const ALL: &[&dyn Microkernel] = &[
    &VectorKernel(Avx512::<false>),
    &VectorKernel(Avx512::<true>),
    #[cfg(target_arch = "x86_64")]
    &super::amx::Amx(tiles::Model, Avx512::<false>),
];

pub(super) fn chosen(acc_type: DType, input_types: [DType; 2]) -> Option<&'static dyn Microkernel> {
    let format = CHOSEN.get()?.format();
    CHOSEN.get().filter(|_| {
        format.acc_type == acc_type && (!format.is_vnni || input_types == [DType::BF16; 2])
    })
}

/// The sum of the products of the two `bf16` in `a` with those in `b`.
fn dot_of_pairs(a: f32, b: f32) -> f32 {
    let half = |pair: f32, shift: u32| bf16::from_bits((pair.to_bits() >> shift) as u16).to_f32();
    half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16)
}

#[derive(Clone, Copy, Debug)]
struct Avx512<const VNNI: bool>;

impl<const VNNI: bool> Registers for Avx512<VNNI> {
    type Acc = f32;
    type Register = [f32; 16];

    const LANES: usize = 16;
    const MR: usize = 6;
    const NR_REGISTERS: usize = 4;
    const IS_VNNI: bool = VNNI;

    fn enter(self, kernel: impl FnOnce()) {
        kernel()
    }

    fn splat(self, value: f32) -> [f32; 16] {
        [value; 16]
    }

    fn add(self, a: [f32; 16], b: [f32; 16]) -> [f32; 16] {
        array::from_fn(|at| a[at] + b[at])
    }

    fn multiply_add(self, a: [f32; 16], b: [f32; 16], sum: [f32; 16]) -> [f32; 16] {
        array::from_fn(|at| sum[at] + if VNNI { dot_of_pairs(a[at], b[at]) } else { a[at] * b[at] })
    }

    fn add_and_clamp(self, a: [f32; 16], b: [f32; 16], bound: [f32; 16]) -> [f32; 16] {
        array::from_fn(|at| if a[at] + b[at] < bound[at] { bound[at] } else { a[at] + b[at] })
    }

    fn at_most(self, a: [f32; 16], bound: [f32; 16]) -> [f32; 16] {
        array::from_fn(|at| if a[at] > bound[at] { bound[at] } else { a[at] })
    }

    fn sum_each(self, registers: [[f32; 16]; 4]) -> [f32; 4] {
        registers.map(|lanes| lanes.iter().sum())
    }

    unsafe fn load<T: Float<Work = f32>>(self, from: *const T) -> [f32; 16] {
        // SAFETY: the caller's promise. A cast could change the bits of a pair that looks like NaN.
        unsafe {
            match T::DTYPE {
                DType::F32 => from.cast::<[f32; 16]>().read(),
                _ => from.cast::<[T; 16]>().read().map(Element::cast),
            }
        }
    }

    unsafe fn store(self, to: *mut f32, values: [f32; 16]) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<[f32; 16]>().write(values) }
    }
}

#[cfg(target_arch = "x86_64")]
pub(in crate::matmul) mod tiles {
    use std::cell::RefCell;

    use super::*;
    use crate::matmul::kernels::amx::{SIDE, Tiles};
    use crate::matmul::kernels::tile::Rows;

    type Register = [[f32; SIDE]; SIDE];

    thread_local! {
        static MULTIPLIES_PAIRS: Cell<bool> = const { Cell::new(false) };
        /// `None` unless they are configured.
        static REGISTERS: RefCell<Option<[Register; 8]>> = const { RefCell::new(None) };
    }

    fn with_registers(instruction: impl FnOnce(&mut [Register; 8])) {
        REGISTERS
            .with_borrow_mut(|all| instruction(all.as_mut().expect("the tiles are configured")))
    }

    #[derive(Clone, Copy, Debug)]
    pub(in crate::matmul) struct Model;

    impl Tiles for Model {
        fn configure(self) {
            REGISTERS.set(Some([[[0.0; SIDE]; SIDE]; 8]));
        }

        fn release(self) {
            REGISTERS.set(None);
            MULTIPLIES_PAIRS.set(false);
        }

        unsafe fn zero<const TO: u8>(self) {
            with_registers(|all| all[usize::from(TO)] = Register::default());
        }

        unsafe fn load<const TO: u8, const IS_REUSED: bool>(self, from: Rows<f32>) {
            // Codes lie where their array was allocated.
            let is_aligned = from.first.addr().is_multiple_of(64) || !MULTIPLIES_PAIRS.get();
            assert!(is_aligned && from.stride % 64 == 0, "a slow load");
            // SAFETY: the caller's promise.
            let rows = array::from_fn(|row| unsafe { from.row(row).cast::<[f32; SIDE]>().read() });
            with_registers(|all| all[usize::from(TO)] = rows);
        }

        unsafe fn store<const FROM: u8>(self, to: Rows<f32>) {
            with_registers(|all| {
                for (row, values) in all[usize::from(FROM)].into_iter().enumerate() {
                    // SAFETY: the caller's promise.
                    unsafe { to.row(row).cast::<[f32; SIDE]>().write(values) };
                }
            });
        }

        unsafe fn multiply_add<const C: u8, const A: u8, const B: u8>(self) {
            MULTIPLIES_PAIRS.set(true);
            accumulate([C, A, B], |sum, a, b| sum + dot_of_pairs(a, b));
        }

        unsafe fn multiply_add_bytes<const C: u8, const A: u8, const B: u8>(self) {
            accumulate([C, A, B], |sum, a, b| {
                let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
                let dot = pairs.map(|(a, b)| i32::from(a as i8) * i32::from(b)).sum();
                f32::from_bits(sum.to_bits().wrapping_add_signed(dot))
            });
        }
    }

    /// `add` takes a sum, and a word of each factor.
    fn accumulate(registers: [u8; 3], add: fn(f32, f32, f32) -> f32) {
        with_registers(|all| {
            let [c, a, b] = all.get_disjoint_mut(registers.map(usize::from)).expect("they differ");
            for (c_row, a_row) in c.iter_mut().zip(a) {
                for (&word, b_row) in a_row.iter().zip(&*b) {
                    c_row
                        .iter_mut()
                        .zip(b_row)
                        .for_each(|(sum, &other)| *sum = add(*sum, word, other));
                }
            }
        });
    }
}
