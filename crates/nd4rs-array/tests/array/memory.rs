//! The checks that keep the arena sound for any caller.

use nd4rs_array::memory::{Access, Arena, Lent, Memory, Place};
use nd4rs_array::{Array, DType, SpecRef};

fn floats(start: usize, len: usize) -> Place {
    Place::in_arena(start, SpecRef::new(DType::F32, &[len])).unwrap()
}

fn arena(bytes: usize) -> Arena {
    let mut arena = Arena::default();
    arena.reserve([bytes; 2], false).unwrap();
    arena
}

#[test]
fn what_is_written_stays_as_the_arena_grows_and_leaves_truth_values_alone() {
    let (mut arena, place) = (arena(16), floats(8, 2));
    let (mut memory, access) = (
        Memory { arena: &mut arena, lent: Vec::new() },
        Access::new([], std::slice::from_ref(&place)),
    );
    let ([], [mut output]) = memory.lend_few(&access);
    output.as_slice_mut().unwrap().copy_from_slice(&[1.5_f32, -2.0]);
    arena.reserve([1 << 20, 16], true).unwrap();
    assert_eq!(arena.view(&place).as_slice::<f32>().unwrap(), [1.5, -2.0]);
    let truths = Place::in_arena(8, SpecRef::new(DType::Bool, &[8])).unwrap();
    assert_eq!(arena.view(&truths).as_slice::<bool>().unwrap(), [false; 8]);
}

#[test]
fn an_output_may_touch_its_neighbours_but_not_overlap_them() {
    let is_refused = |reads: &[Place], writes: &[Place]| {
        std::panic::catch_unwind(|| Access::new(reads.to_vec(), writes)).is_err()
    };
    assert!(!is_refused(
        &[floats(0, 4), floats(0, 2), floats(24, 1)],
        &[floats(16, 2), floats(0, 0)]
    ));
    assert!(is_refused(&[floats(0, 5), floats(4, 1)], &[floats(16, 2)]));
    assert!(is_refused(&[floats(20, 1)], &[floats(16, 2)]));
    assert!(is_refused(&[], &[floats(16, 2), floats(20, 2)]));
    assert!(is_refused(&[], &[Place::stand_in(SpecRef::new(DType::F32, &[2])).unwrap()]));
    assert!(Place::in_arena(2, SpecRef::new(DType::F32, &[1])).is_err());
}

#[test]
#[should_panic(expected = "a place lies within its base")]
fn a_place_past_the_end_is_refused() {
    arena(16).view(&floats(8, 3));
}

#[test]
#[should_panic(expected = "it is lent to be written")]
fn a_shared_array_is_not_written() {
    let array = Array::zeros(DType::F32, [2]).unwrap();
    let access = Access::new([], &[Place::lent(0, array.spec()).unwrap()]);
    Memory { arena: &mut arena(0), lent: vec![Lent::Shared(array.view())] }.lend_few::<0>(&access);
}
