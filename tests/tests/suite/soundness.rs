//! Safe code cannot reach memory that is not its own through the loops, hidden ones included.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, Mutex};

use nd4rs::loops::{
    Fold, Formula, Lanes, Operand, Passes, Program, Tasks, Vector, WindowAxis, formula, pool, take,
};
use nd4rs::{Array, DType, LaunchContext, View};

#[test]
fn a_fused_program_of_many_operands_cannot_write_to_an_input() {
    #[derive(Clone, Copy)]
    struct WritesTheLast;

    impl Program<33> for WritesTheLast {
        fn run(self, lanes: &mut impl Passes, arrays: [Operand; 33]) {
            lanes.map(arrays[32], [arrays[0]], formula!(|x| x + 1.0));
        }
    }

    let [x, mut z] = [(); 2].map(|()| Array::zeros(DType::F32, [2, 64]).unwrap());
    let (input, mut output) = (x.view(), z.view_mut());
    let mut lanes = Lanes::new(LaunchContext::global(), &[2, 64], &[2, 1]).unwrap();
    let mut arrays = [lanes.output(&mut output).unwrap(); 33];
    arrays[32] = lanes.input(&input).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| lanes.run_fused(arrays, WritesTheLast))).is_err());
    assert_eq!(x.as_slice::<f32>().unwrap(), [0.0; 128]);
}

#[test]
fn a_pass_that_panics_leaves_no_value_to_read() {
    #[derive(Clone, Copy)]
    struct Panics;

    impl Formula<1> for Panics {
        fn apply<V: Vector>(self, _: [V; 1]) -> [V; 1] {
            panic!("planted")
        }
    }

    let first_slot = Mutex::new(None);
    let run = |program: &(dyn Fn(&mut nd4rs::loops::Group, Operand) + Sync)| {
        let mut z = Array::zeros(DType::F32, [4]).unwrap();
        let (mut z, mut lanes) =
            (z.view_mut(), Lanes::new(LaunchContext::global(), &[4], &[4]).unwrap());
        let z = lanes.output(&mut z).unwrap();
        catch_unwind(AssertUnwindSafe(|| lanes.run(|group| program(group, z))))
    };
    run(&|group, z| *first_slot.lock().unwrap() = Some(group.fold(Fold::Sum, z))).unwrap();
    let first_slot = first_slot.into_inner().unwrap().unwrap();
    let reading = run(&|group, z| {
        _ = catch_unwind(AssertUnwindSafe(|| group.derive([z], Panics)));
        group.copy(z, first_slot);
    });
    assert!(reading.is_err());
}

#[test]
fn no_task_outlives_a_call_that_panics_twice() {
    struct PanicsOnDrop;

    impl Drop for PanicsOnDrop {
        fn drop(&mut self) {
            assert!(std::thread::panicking(), "planted");
        }
    }

    let launch = LaunchContext::default().with_threads(2);
    let (both_run, running) = (Barrier::new(2), AtomicUsize::new(0));
    let body = |task: usize, _: &mut [u8]| {
        if task == 2 {
            running.fetch_add(1, SeqCst);
            both_run.wait();
            std::thread::sleep(std::time::Duration::from_millis(300));
            running.fetch_sub(1, SeqCst);
        } else if task < 2 {
            (task == 0).then(|| both_run.wait());
            panic_any(PanicsOnDrop);
        }
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        Tasks::new(&launch, 4, usize::MAX).for_each(&mut [], body)
    }));
    let still_running = running.load(SeqCst);
    std::mem::forget(outcome.unwrap_err());
    assert_eq!(still_running, 0);
}

#[test]
fn pooling_refuses_a_window_that_does_not_fit_its_arrays() {
    let (x, empty) =
        (Array::zeros(DType::F32, [64]).unwrap(), View::from_slice(&[0_f32], []).unwrap());
    let fitting = WindowAxis { input: 64, output: 32, kernel: 2, stride: 2, ..WindowAxis::SINGLE };
    let run = |width, channels| {
        let (axes, mut z) = (
            [WindowAxis::SINGLE, WindowAxis::SINGLE, width],
            Array::zeros(DType::F32, [32]).unwrap(),
        );
        pool(
            LaunchContext::global(),
            Fold::Max,
            axes,
            channels,
            &empty,
            &x.view(),
            &mut z.view_mut(),
        )
    };
    assert!(run(fitting, 1).is_ok() && run(fitting, 0).is_err() && run(fitting, 2).is_err());
    for width in [
        WindowAxis { kernel: 3, dilation: 1 << 63, ..fitting },
        WindowAxis { is_uneven: true, dilation: 2, ..fitting },
        WindowAxis { stride: 0, ..fitting },
        WindowAxis { kernel: 0, ..fitting },
        WindowAxis { input: 128, ..fitting },
        WindowAxis { output: 0, ..fitting },
        WindowAxis { before: isize::MIN, ..fitting },
    ] {
        assert!(run(width, 1).is_err(), "{width:?}");
    }
}

#[test]
fn taking_refuses_an_axis_that_looks_negative() {
    let [x, mut z] = [(); 2].map(|()| Array::zeros(DType::F32, [1]).unwrap());
    assert!(take(LaunchContext::global(), &x.view(), usize::MAX, &[0], &mut z.view_mut()).is_err());
}
