//! The `bf16` microkernel for Intel's AMX, whose eight tile registers each hold 16 rows of 64 bytes.
//!
//! Four of them accumulate a 32 × 32 tile of `c`, two hold `a` and two `b`, so that each one that is
//! loaded is multiplied twice.

use std::arch::asm;
use std::fmt::Debug;
use std::mem::MaybeUninit;

use nd4rs_array::bf16;

use super::registers::Registers;
use super::tile::{Destination, Rows};
use super::{KernelArgs, LayoutOfB, Microkernel};
use crate::matmul::packing::PanelFormat;
use crate::simd::prefetch;
use crate::strided::Extent;

/// The rows of a tile register, and the 32-bit values in each.
pub(in crate::matmul) const SIDE: usize = 16;
const TILE: Extent = Extent { rows: 2 * SIDE, columns: 2 * SIDE };

/// The registers of `a` and of `b`. Those of `c` are 0 to 3, in row-major order.
const UPPER: u8 = 4;
const LOWER: u8 = 5;
const LEFT: u8 = 6;
const RIGHT: u8 = 7;

/// The tile instructions, so that the tests can run the kernel on a model of them. All but
/// [`configure`](Self::configure) must lie between that and [`release`](Self::release).
pub(in crate::matmul) trait Tiles: Copy + Debug + Sync {
    /// Gives every register its full size. Other code on this thread may have chosen another.
    fn configure(self);

    /// Spares the operating system from saving the registers.
    fn release(self);

    /// # Safety
    ///
    /// The registers must be configured.
    unsafe fn zero<const TO: u8>(self);

    /// With `IS_REUSED` false, the values are kept out of the L1 cache.
    ///
    /// # Safety
    ///
    /// The registers must be configured, and a square of 32-bit values readable at `from`.
    unsafe fn load<const TO: u8, const IS_REUSED: bool>(self, from: Rows<f32>);

    /// # Safety
    ///
    /// The registers must be configured, and a square writable at `to`.
    unsafe fn store<const FROM: u8>(self, to: Rows<f32>);

    /// `C += A·B`, where `A` is 16 × 32 `bf16`, and `B` is 32 × 16 in the VNNI layout.
    ///
    /// # Safety
    ///
    /// The registers must be configured.
    unsafe fn multiply_add<const C: u8, const A: u8, const B: u8>(self);

    /// The same in `i32`, where `A` is 16 × 64 signed bytes, and `B` has four unsigned ones in each word.
    ///
    /// # Safety
    ///
    /// The registers must be configured.
    unsafe fn multiply_add_bytes<const C: u8, const A: u8, const B: u8>(self);
}

/// The tile registers, and the vector ones that apply the epilogue.
#[derive(Debug)]
pub(super) struct Amx<T, R>(pub(super) T, pub(super) R);

impl<T: Tiles, R: Registers<Acc = f32>> Microkernel for Amx<T, R> {
    fn format(&self) -> PanelFormat {
        PanelFormat { pads_a: true, ..PanelFormat::vnni(TILE, 2 * SIDE) }
    }

    fn run(&self, args: &KernelArgs) {
        let (&Amx(tiles, registers), &KernelArgs { ref a, ref b, extent, k, .. }) = (self, args);
        let LayoutOfB::Panels { stride } = args.layout_of_b else {
            unreachable!("VNNI panels are packed beforehand")
        };
        assert!(k.is_multiple_of(SIDE));
        let of_a = Extent { rows: extent.rows.next_multiple_of(SIDE), columns: 2 * k };
        let a = Rows::<f32>::of(a.readable_rows::<bf16>(of_a), a);
        let destination = Destination::<f32>::of(args);
        tiles.configure();
        registers.enter(
            #[inline(always)]
            move || {
                let mut room = Room(MaybeUninit::uninit());
                let stride_of_sums = size_of::<[f32; TILE.columns]>() as isize;
                let sums = Rows { first: room.0.as_mut_ptr().cast(), stride: stride_of_sums };
                for row in (0..extent.rows).step_by(TILE.rows) {
                    for column in (0..extent.columns).step_by(TILE.columns) {
                        let panel = b.from(0, column / TILE.columns * stride);
                        let panel =
                            Rows::of(panel.readable_rows::<f32>(Extent { rows: k, ..TILE }), b);
                        let part = Extent {
                            rows: TILE.rows.min(extent.rows - row),
                            columns: TILE.columns.min(extent.columns - column),
                        };
                        let destination = destination.from(row, column);
                        for row in 0..part.rows {
                            prefetch(destination.c.row(row));
                            prefetch(destination.c.from(row, SIDE).first);
                        }
                        // SAFETY: the registers are configured, the blocks are checked, and `sums`
                        // holds a tile.
                        unsafe {
                            multiply(tiles, a.from(row, 0), panel, sums, part, k);
                            destination.write_tile(registers, sums, part);
                        }
                    }
                }
            },
        );
        tiles.release();
    }
}

/// Tile registers move whole cache lines.
#[repr(align(64))]
struct Room(MaybeUninit<[[f32; TILE.columns]; TILE.rows]>);

/// `sums = a·panel`, for the registers that `part` of a tile reaches.
///
/// # Safety
///
/// The registers must be configured. `a` must have `k` pairs in each of their rows, `panel` must
/// have `k` rows, and `sums` room for a tile.
#[inline(always)]
unsafe fn multiply<T: Tiles>(
    tiles: T,
    a: Rows<f32>,
    panel: Rows<f32>,
    sums: Rows<f32>,
    part: Extent,
    k: usize,
) {
    let (has_lower, has_right) = (part.rows > SIDE, part.columns > SIDE);
    // SAFETY: the caller's promise.
    unsafe {
        tiles.zero::<0>();
        tiles.zero::<1>();
        tiles.zero::<2>();
        tiles.zero::<3>();
        // The registers are not renamed, so each is loaded as late as can be.
        for p in (0..k).step_by(SIDE) {
            tiles.load::<LEFT, false>(panel.from(p, 0));
            tiles.load::<UPPER, true>(a.from(0, p));
            tiles.multiply_add::<0, UPPER, LEFT>();
            if has_lower {
                tiles.load::<LOWER, true>(a.from(SIDE, p));
                tiles.multiply_add::<2, LOWER, LEFT>();
            }
            if has_right {
                tiles.load::<RIGHT, false>(panel.from(p, SIDE));
                tiles.multiply_add::<1, UPPER, RIGHT>();
                if has_lower {
                    tiles.multiply_add::<3, LOWER, RIGHT>();
                }
            }
        }
        tiles.store::<0>(sums);
        tiles.store::<1>(sums.from(0, SIDE));
        if has_lower {
            tiles.store::<2>(sums.from(SIDE, 0));
            tiles.store::<3>(sums.from(SIDE, SIDE));
        }
    }
}

/// The CPU's own tile registers. Rust has no stable intrinsics for them, and never uses them itself.
#[derive(Clone, Copy, Debug)]
pub(in crate::matmul) struct Hardware(());

impl Hardware {
    /// # Safety
    ///
    /// It may be used only where [`has_amx_bf16`](super::cpu::has_amx_bf16).
    pub(in crate::matmul) const unsafe fn assume_granted() -> Hardware {
        Hardware(())
    }
}

/// What `ldtilecfg` reads.
#[repr(C, align(64))]
struct Configuration {
    palette: u8,
    start_row: u8,
    reserved: [u8; 14],
    bytes_per_row: [[u16; 8]; 2],
    rows: [[u8; 8]; 2],
}

impl Tiles for Hardware {
    #[inline(always)]
    fn configure(self) {
        // It has room for 16 registers, and those that do not exist must be empty.
        static FULL: Configuration = Configuration {
            palette: 1,
            start_row: 0,
            reserved: [0; 14],
            bytes_per_row: [[4 * SIDE as u16; 8], [0; 8]],
            rows: [[SIDE as u8; 8], [0; 8]],
        };
        const { assert!(size_of::<Configuration>() == 64) };
        // SAFETY: `self` proves that the instruction may be used, and this is a valid configuration.
        unsafe {
            asm!("ldtilecfg [{}]", in(reg) &FULL, options(nostack, readonly, preserves_flags))
        }
    }

    #[inline(always)]
    fn release(self) {
        // SAFETY: `self` proves that the instruction may be used.
        unsafe { asm!("tilerelease", options(nostack, nomem, preserves_flags)) }
    }

    #[inline(always)]
    unsafe fn zero<const TO: u8>(self) {
        // SAFETY: the caller's promise.
        unsafe { asm!("tilezero tmm{}", const TO, options(nostack, nomem, preserves_flags)) }
    }

    #[inline(always)]
    unsafe fn load<const TO: u8, const IS_REUSED: bool>(self, Rows { first, stride }: Rows<f32>) {
        // SAFETY: the caller's promise.
        unsafe {
            match IS_REUSED {
                true => asm!(
                    "tileloadd tmm{}, [{} + {} * 1]", const TO, in(reg) first, in(reg) stride,
                    options(nostack, readonly, preserves_flags),
                ),
                false => asm!(
                    "tileloaddt1 tmm{}, [{} + {} * 1]", const TO, in(reg) first, in(reg) stride,
                    options(nostack, readonly, preserves_flags),
                ),
            }
        }
    }

    #[inline(always)]
    unsafe fn store<const FROM: u8>(self, Rows { first, stride }: Rows<f32>) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "tilestored [{} + {} * 1], tmm{}", in(reg) first, in(reg) stride, const FROM,
                options(nostack, preserves_flags),
            )
        }
    }

    #[inline(always)]
    unsafe fn multiply_add<const C: u8, const A: u8, const B: u8>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "tdpbf16ps tmm{}, tmm{}, tmm{}", const C, const A, const B,
                options(nostack, nomem, preserves_flags),
            )
        }
    }

    #[inline(always)]
    unsafe fn multiply_add_bytes<const C: u8, const A: u8, const B: u8>(self) {
        // SAFETY: the caller's promise.
        unsafe {
            asm!(
                "tdpbsud tmm{}, tmm{}, tmm{}", const C, const A, const B,
                options(nostack, nomem, preserves_flags),
            )
        }
    }
}
