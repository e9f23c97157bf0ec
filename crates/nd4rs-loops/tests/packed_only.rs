//! Weights that are held only in packed form, against the same weights held plain.

#![allow(unsafe_code, reason = "a global allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::Debug;

use nd4rs_array::{Array, ArrayError, DType, InOut, View};
use nd4rs_execution::{LaunchContext, SimdLevel};
use nd4rs_loops::{Matmul, PackedWeights, copy};

struct Counting;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
}

// SAFETY: it passes every request on to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

fn one_thread() -> LaunchContext {
    LaunchContext::default().with_threads(1)
}

/// Small whole numbers, so that a product is exact in any order.
fn integers(dtype: DType, shape: &[usize]) -> Array {
    let len = shape.iter().product();
    let values = (0..len).map(|at: usize| ((at * at / 3 + 5 * at) % 13) as f64 - 6.0).collect();
    let (values, mut array) =
        (Array::from_vec(values, shape).unwrap(), Array::zeros(dtype, shape).unwrap());
    copy(&one_thread(), &values.view(), &mut array.view_mut()).unwrap();
    array
}

fn packed_only(launch: &LaunchContext, w: &Array) -> PackedWeights {
    PackedWeights::new(launch, w).unwrap().into_packed_only()
}

fn multiply(launch: &LaunchContext, a: &View, b: &View, c: &[usize]) -> Result<Array, ArrayError> {
    let mut c = Array::zeros(a.dtype(), c)?;
    Matmul::new(launch, a, b, &mut c.view_mut())?.run();
    Ok(c)
}

/// Checks that `product` is the same for plain weights of `shape` and for both packed-only forms.
#[track_caller]
fn assert_same(
    dtype: DType,
    shape: [usize; 2],
    product: impl Fn(&LaunchContext, View) -> Result<Array, ArrayError>,
) {
    let (launch, w) = (one_thread(), integers(dtype, &shape));
    let expected = product(&launch, w.view()).unwrap();
    for packed in [PackedWeights::new(&launch, &w), PackedWeights::transposed(&launch, &w)] {
        let packed = packed.unwrap().into_packed_only();
        assert_eq!(product(&launch, packed.view()).unwrap(), expected, "{}", w.spec());
    }
}

#[track_caller]
fn assert_refused(result: Result<impl Debug, ArrayError>, text: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(text), "{message}");
}

#[test]
fn either_operand_in_either_transposition_gives_the_plain_product() {
    // A square matrix has the shape of its transpose, and one long column becomes a gemv.
    for [k, n] in [[5, 5], [1, 1], [7, 70], [70, 1], [261, 3]] {
        for dtype in FLOATS {
            let (of_k, of_n) = (integers(dtype, &[3, k]), integers(dtype, &[3, n]));
            let (of_k, of_n) = (of_k.view(), of_n.view());
            assert_same(dtype, [k, n], |launch, w| multiply(launch, &of_k, &w, &[3, n]));
            assert_same(dtype, [k, n], |launch, w| {
                multiply(launch, &of_n, &w.transpose(), &[3, k])
            });
            assert_same(dtype, [k, n], |launch, w| {
                multiply(launch, &of_n, &w.permute([1, 0])?, &[3, k])
            });
            assert_same(dtype, [k, n], |launch, w| {
                multiply(launch, &w, &of_n.transpose(), &[k, 3])
            });
            assert_same(dtype, [k, n], |launch, w| multiply(launch, &w.transpose(), &w, &[n, n]));
        }
    }
}

#[test]
fn another_accumulator_type_gives_the_plain_product() {
    for (of_x, of_w) in FLOATS.into_iter().flat_map(|of_x| FLOATS.map(|of_w| (of_x, of_w))) {
        let x = integers(of_x, &[3, 9]);
        assert_same(of_w, [9, 20], |launch, w| multiply(launch, &x.view(), &w, &[3, 20]));
    }
}

#[test]
fn another_simd_level_gives_the_plain_product() {
    let launches = SimdLevel::available().map(|level| one_thread().with_simd(level));
    for dtype in FLOATS {
        let (x, w) = (integers(dtype, &[3, 9]), integers(dtype, &[9, 70]));
        let expected = multiply(&one_thread(), &x.view(), &w.view(), &[3, 70]);
        for packed in launches.clone().map(|launch| packed_only(&launch, &w)) {
            for launch in launches.clone() {
                assert_eq!(multiply(&launch, &x.view(), &packed.view(), &[3, 70]), expected);
            }
        }
    }
}

#[test]
fn batches_give_the_plain_product() {
    // The first is computed with one matrix in each lane.
    for [batch, m, k, n] in [[9, 2, 3, 3], [4, 1, 3, 20], [2, 3, 20, 20]] {
        let x = integers(DType::F32, &[batch, m, k]);
        let (x, c) = (x.view(), [batch, m, n]);
        let check =
            |product: &dyn Fn(&LaunchContext, View) -> _| assert_same(DType::F32, [k, n], product);
        check(&|launch, w| multiply(launch, &x, &w, &c));
        check(&|launch, w| multiply(launch, &x, &w.insert_axis(0)?, &c));
        check(&|launch, w| multiply(launch, &x, &w.reshape([1, k, n])?, &c));
        check(&|launch, w| multiply(launch, &x, &w.broadcast([batch, k, n])?, &c));
        check(&|launch, w| {
            let w = w.broadcast([batch, k, n])?.permute([0, 2, 1])?;
            multiply(launch, &w, &x.permute([0, 2, 1])?, &[batch, n, m])
        });
        // The batch is summed.
        check(&|launch, w| multiply(launch, &x, &w, &[m, n]));
    }
}

#[test]
fn empty_weights_are_ordinary() {
    let x = integers(DType::F32, &[3, 0]);
    assert_same(DType::F32, [0, 4], |launch, w| multiply(launch, &x.view(), &w, &[3, 4]));
}

#[test]
fn only_a_product_that_the_panels_do_not_fit_unpacks_them() {
    let (x, w) = (integers(DType::F32, &[1, 256]), integers(DType::F32, &[256, 256]));
    let (packed, launch) =
        (packed_only(&one_thread(), &w), one_thread().with_memory_limit(64 << 10));
    let batched = packed.view().broadcast([2, 256, 256]).unwrap();
    multiply(&launch, &x.view(), &packed.view(), &[1, 256]).unwrap();
    multiply(&launch, &x.view(), &batched, &[2, 1, 256]).unwrap();
    assert_refused(multiply(&launch, &x.view(), &packed.view().transpose(), &[1, 256]), "limit");
}

#[test]
fn a_part_is_still_marked_and_cannot_be_multiplied() -> Result<(), ArrayError> {
    let launch = one_thread();
    let packed = packed_only(&launch, &integers(DType::F32, &[4, 4]));
    let (w, mut output) = (packed.view(), Array::zeros(DType::F32, [4, 4])?);
    let mut output = output.view_mut();
    let in_out = InOut::new(&w, &mut output);
    for part in [
        w.slice(1, 1..3)?,
        w.step_by(0, -1)?,
        w.reshape([2, 8])?,
        w.index_axis(0, 1)?.broadcast([4, 4])?,
        w.broadcast([4, 4, 4])?.transpose(),
        w.broadcast([4, 4, 4])?.permute([1, 0, 2])?,
        w.spec().values("w")?,
        in_out.input(),
    ] {
        assert!(part.is_packed_only());
        let &[k, n] = part.shape().last_chunk().unwrap();
        let x = integers(DType::F32, &[1, k]);
        assert_refused(multiply(&launch, &x.view(), &part, &[1, n]), "b is a slice or a reshaping");
    }
    Ok(())
}

#[test]
fn every_reader_refuses_them() {
    const TEXT: &str = "held only in packed form";
    let (launch, x) = (one_thread(), integers(DType::F32, &[1, 1]));
    let packed = packed_only(&launch, &x);
    let w = packed.view();
    assert_refused(w.as_slice::<f32>(), TEXT);
    assert_refused(w.as_bytes(), TEXT);
    assert_refused(w.values::<f32>().map(Iterator::count), TEXT);
    assert_refused(w.to_vec::<f32>(), TEXT);
    assert_refused(w.to_array(), TEXT);
    assert_refused(w.to_ndarray::<f32>(), TEXT);
    assert_refused(PackedWeights::new(&launch, &w), TEXT);
    let mut c = x.clone();
    assert_refused(Matmul::new(&launch, &x.view(), &w, &mut c.view_mut()).unwrap().bias(&w), TEXT);
    assert_eq!(format!("{w:?}"), "f32[1,1]\n<held only in packed form>");
}

#[test]
fn only_the_panels_are_held() {
    let (launch, w) = (one_thread(), integers(DType::F32, &[64, 128]));
    let (size, before) = (w.spec().byte_size().unwrap() as isize, HELD.get());
    let packed = PackedWeights::new(&launch, &w).unwrap();
    assert!(HELD.get() - before >= 2 * size);
    let _packed = packed.into_packed_only();
    assert!((size..size + 1024).contains(&(HELD.get() - before)));
}
