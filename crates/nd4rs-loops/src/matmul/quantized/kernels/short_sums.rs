//! Exact sums on AVX2, which stay in 16 bits wherever a bound shows that they fit.
//!
//! `vpmaddubsw` multiplies twice as many values as `vpmaddwd`, but it saturates, and widening its results costs as
//! much again. Most activations are near their zero point, though. So each chunk has that taken off, and is kept
//! twice: as bytes, with the sum of their magnitudes, and widened. Where that sum times the panel's largest weight
//! fits 16 bits, so does every sum of the chunk's products. Any other chunk is multiplied in its widened form.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::x86::{Avx2, pinned};
use super::{Dots, ExactKernel, Form, Tiling};
use crate::matmul::quantized::activations::{ByteRows, Centering, Chunk};
use crate::matmul::quantized::{CHUNK, Lanes, SPAN, middle};

/// The words of one row's chunk as bytes, which are also those of the codes that it meets.
const BYTES: usize = CHUNK / 4;
const WIDENED: usize = CHUNK / 2;
/// After its bytes, a chunk has what its 16-bit sums start from: those of a word's low and high halves. With it,
/// they take the codes as signed.
const START: usize = BYTES;
/// The same for a sum in 32 bits.
const OFFSET: usize = BYTES + 1;
/// The larger of their sums of magnitudes, or more where `vpmaddubsw` could saturate before they overflow.
const SIZE: usize = BYTES + 2;
const SHORT: usize = BYTES + 3;

/// A tile has the short forms of all its chunks, and then the widened ones.
#[derive(Debug)]
pub(super) struct ShortSums;

impl ExactKernel for ShortSums {
    fn tiling(&self) -> Tiling {
        let centering = Centering {
            span_words: SPAN / CHUNK * (SHORT + WIDENED),
            // SAFETY: `self` proves that the CPU has the instructions.
            arrange: |rows, chunks, words| unsafe { arrange(rows, chunks, words) },
        };
        Tiling { heights: &[6, 4, 2, 1], form: Form::Centered(centering) }
    }

    fn reach(&self, codes: &[Lanes<u32>]) -> u8 {
        // SAFETY: as above.
        unsafe { reach(codes) }
    }

    fn sum(&self, x: &[u32], codes: &[Lanes<u32>], reach: u8, out: &mut [Lanes<i32>]) {
        let limit = limit_of(reach.into());
        // SAFETY: as above.
        unsafe {
            match out.len() {
                1 => sum::<1>(x, codes, limit, out),
                2 => sum::<2>(x, codes, limit, out),
                4 => sum::<4>(x, codes, limit, out),
                _ => sum::<6>(x, codes, limit, out),
            }
        }
    }
}

#[inline(always)]
fn registers(words: Lanes<u32>) -> [__m256i; 2] {
    // SAFETY: any bits are valid in both.
    unsafe { transmute::<Lanes<u32>, [__m256i; 2]>(words) }
}

#[inline(always)]
fn words(registers: [__m256i; 2]) -> Lanes<i32> {
    // SAFETY: as above.
    unsafe { transmute::<[__m256i; 2], Lanes<i32>>(registers) }
}

#[target_feature(enable = "avx2")]
fn reach(codes: &[Lanes<u32>]) -> u8 {
    let mut largest = [_mm256_setzero_si256(); 2];
    for &words in codes {
        for side in 0..2 {
            let weights = _mm256_xor_si256(registers(words)[side], _mm256_set1_epi8(i8::MIN));
            largest[side] = _mm256_max_epu8(largest[side], _mm256_abs_epi8(weights));
        }
    }
    // SAFETY: any bits are valid in both.
    unsafe { transmute::<[__m256i; 2], [u8; 64]>(largest) }.into_iter().fold(0, u8::max)
}

/// Chunks whose size is within `limit` are summed in 16 bits.
#[target_feature(enable = "avx2,fma")]
fn sum<const ROWS: usize>(x: &[u32], codes: &[Lanes<u32>], limit: u32, out: &mut [Lanes<i32>]) {
    let out: &mut [_; ROWS] = out.try_into().expect("it is one of the heights");
    let codes = codes.as_chunks::<BYTES>().0;
    let (short, widened) = x.split_at(codes.len() * ROWS * SHORT);
    let short = &short.as_chunks::<SHORT>().0.as_chunks::<ROWS>().0[..codes.len()];
    *out = [[0; _]; ROWS];
    for chunk in 0..codes.len() {
        let (rows, codes) = (&short[chunk], &codes[chunk]);
        let mut size = 0;
        for row in 0..ROWS {
            size = size.max(rows[row][SIZE]);
        }
        if size <= limit {
            add(out, short_dots(rows, codes));
        } else {
            let mut start = [0; ROWS];
            for row in 0..ROWS {
                start[row] = rows[row][OFFSET] as i32;
            }
            let x = &widened[chunk * ROWS * WIDENED..][..ROWS * WIDENED];
            add(out, Avx2.dots::<8, ROWS, CHUNK>(start, x, codes));
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn add<const ROWS: usize>(totals: &mut [Lanes<i32>; ROWS], sums: [Lanes<i32>; ROWS]) {
    for row in 0..ROWS {
        // SAFETY: any bits are valid in both.
        let [a, b] =
            unsafe { transmute::<[Lanes<i32>; 2], [[__m256i; 2]; 2]>([totals[row], sums[row]]) };
        totals[row] = words([_mm256_add_epi32(a[0], b[0]), _mm256_add_epi32(a[1], b[1])]);
    }
}

/// The sums of one chunk. They may wrap on the way, since they end within range.
#[inline]
#[target_feature(enable = "avx2")]
fn short_dots<const ROWS: usize>(
    rows: &[[u32; SHORT]; ROWS],
    codes: &[Lanes<u32>; BYTES],
) -> [Lanes<i32>; ROWS] {
    let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
    for row in 0..ROWS {
        sums[row] = [_mm256_set1_epi32(rows[row][START] as i32); 2];
    }
    for word in 0..BYTES {
        let codes = registers(codes[word]);
        for row in 0..ROWS {
            let x = _mm256_set1_epi32(rows[row][word] as i32);
            for side in 0..2 {
                let pairs = _mm256_maddubs_epi16(codes[side], x);
                sums[row][side] = pinned(_mm256_add_epi16(sums[row][side], pairs));
            }
        }
    }
    let (mut out, ones) = ([[0; _]; ROWS], _mm256_set1_epi16(1));
    for row in 0..ROWS {
        let [left, right] = sums[row];
        out[row] = words([_mm256_madd_epi16(left, ones), _mm256_madd_epi16(right, ones)]);
    }
    out
}

#[target_feature(enable = "avx2")]
fn arrange(rows: ByteRows, chunks: &mut [Chunk], words: &mut [u32]) {
    let height = rows.centers.len();
    let (short, widened) = words.split_at_mut(chunks.len() * SPAN / CHUNK * SHORT);
    let (short, widened) = (short.as_chunks_mut().0, widened.as_chunks_mut().0);
    for span in 0..chunks.len() / height {
        for (row, &center) in rows.centers.iter().enumerate() {
            let (values, mut sum) = (rows.span(row, span, center), 0);
            for (half, &values) in values.as_chunks::<CHUNK>().0.iter().enumerate() {
                // SAFETY: any bits are valid in both.
                let values = unsafe { transmute::<[u8; CHUNK], __m256i>(values) };
                let values = _mm256_xor_si256(values, _mm256_set1_epi8(rows.flip as i8));
                let at = (span * SPAN / CHUNK + half) * height + row;
                sum += write_chunk(values, center, &mut short[at], &mut widened[at]);
            }
            chunks[span * height + row] = Chunk { scale: 1.0, offset: -middle(8) * sum };
        }
    }
}

/// Writes both forms of `values − center`, and gives their sum.
#[inline]
#[target_feature(enable = "avx2")]
fn write_chunk(
    values: __m256i,
    center: i8,
    short: &mut [u32; SHORT],
    widened: &mut [u32; WIDENED],
) -> i32 {
    let centered =
        |high| _mm256_sub_epi16(_mm256_srai_epi16::<8>(high), _mm256_set1_epi16(center.into()));
    let (even, odd) = (centered(_mm256_slli_epi16::<8>(values)), centered(values));
    *widened = words([even, odd]).map(|word| word as u32);

    let magnitudes = _mm256_add_epi16(_mm256_abs_epi16(even), _mm256_abs_epi16(odd));
    // A pair within this fits its bytes, and cannot saturate with any codes.
    let too_large = _mm256_cmpgt_epi16(magnitudes, _mm256_set1_epi16(i8::MAX.into()));
    let (sums, sizes) = (sums_of_halves(_mm256_add_epi16(even, odd)), sums_of_halves(magnitudes));
    let starts = sums.map(|sum| u32::from((-middle(8) * sum) as u16));
    // SAFETY: any bits are valid in both.
    let bytes = unsafe {
        transmute::<__m256i, [u32; BYTES]>(_mm256_sub_epi8(values, _mm256_set1_epi8(center)))
    };
    short[..BYTES].copy_from_slice(&bytes);
    short[START] = starts[0] | starts[1] << 16;
    short[OFFSET] = (-middle(8) * (sums[0] + sums[1])) as u32;
    short[SIZE] = match _mm256_movemask_epi8(too_large) {
        0 => sizes[0].max(sizes[1]) as u32,
        _ => size_of_largest_pair(widened).max(sizes[0].max(sizes[1]) as u32),
    };
    sums[0] + sums[1]
}

/// A size that is past the limit of every reach with which a pair of these values could saturate.
#[cold]
fn size_of_largest_pair(widened: &[u32; WIDENED]) -> u32 {
    let magnitude =
        |at: usize| u32::from(((widened[at / 2] >> (at % 2 * 16)) as i16).unsigned_abs());
    if (0..CHUNK).any(|at| magnitude(at) > i8::MAX as u32) {
        return u32::MAX;
    }
    let largest =
        (0..CHUNK / 2).map(|at| magnitude(at) + magnitude(CHUNK / 2 + at)).fold(1, u32::max);
    let safe_reach = i16::MAX as u32 / largest - middle(8) as u32;
    limit_of(safe_reach + 1) + 1
}

/// The largest size whose sums fit 16 bits.
fn limit_of(reach: u32) -> u32 {
    i16::MAX as u32 / reach.max(1)
}

/// Over the low halves of the words, and over the high ones.
#[inline]
#[target_feature(enable = "avx2")]
fn sums_of_halves(values: __m256i) -> [i32; 2] {
    let four = _mm_add_epi16(_mm256_castsi256_si128(values), _mm256_extracti128_si256::<1>(values));
    let two = _mm_add_epi16(four, _mm_srli_si128::<8>(four));
    let one = _mm_cvtsi128_si32(_mm_add_epi16(two, _mm_srli_si128::<4>(two)));
    [(one as i16).into(), one >> 16]
}
