use nd4rs_array::{Array, DType, Spec, View};
use nd4rs_io::{parse_literal, parse_spec};
use proptest::prelude::*;

use crate::support::{any_array, any_dtype, assert_refused, exactly, seeded};

#[test]
fn the_nesting_is_the_shape_and_the_type_is_f32_unless_named() {
    for (text, expected) in [
        ("[[1,2],[3,4]]", "f32[2,2] [[1, 2],\n [3, 4]]"),
        ("3", "f32[] 3"),
        (" -1e3 ", "f32[] -1000"),
        ("[true, false]", "bool[2] [true, false]"),
        ("bool:[0, 1]", "bool[2] [false, true]"),
        ("u64: 18446744073709551615", "u64[] 18446744073709551615"),
        ("i8:[2.0, -128]", "i8[2] [2, -128]"),
        (r#"f16:[NaN, -Infinity, "Infinity"]"#, "f16[3] [NaN, -inf, inf]"),
        ("[]", "f32[0] []"),
        ("i32:[[], []]", "i32[2,0] []"),
    ] {
        assert_eq!(exactly(&parse_literal(text).unwrap()), expected);
    }
}

#[test]
fn a_bad_literal_is_quoted_with_its_cause() {
    for (text, cause) in [
        ("[[1,2],[3]]", "ragged"),
        ("[[],[1]]", "ragged"),
        ("[1,[2]]", "ragged"),
        ("[[1],2]", "ragged"),
        ("[[],1]", "ragged"),
        ("[1,[]]", "ragged"),
        ("[true,1]", "mixes booleans and numbers"),
        ("i32:[1.5]", "1.5 (value 0) does not fit i32"),
        ("u8:[0,-1]", "-1 (value 1) does not fit u8"),
        ("i32:NaN", "does not fit i32"),
        ("[1e39]", "does not fit f32"),
        ("float:[1]", "unknown type `float`"),
        ("i32:[1 2]", "expected `,` or `]` at line 1 column 8"),
        (r#"{"a":1}"#, "expected a number, a boolean or a list"),
        ("", "EOF"),
    ] {
        assert_refused(parse_literal(text), &[&format!("`{text}`"), cause]);
    }
}

#[test]
fn the_rank_limit_is_32() {
    let nested = |rank| format!("{}1{}", "[".repeat(rank), "]".repeat(rank));
    assert_eq!(parse_literal(&nested(32)).unwrap().rank(), 32);
    assert_refused(parse_literal(&nested(33)), &["...`", "rank limit of 32"]);
    assert_refused(parse_spec(&format!("f32[{}]", "1,".repeat(33))), &["rank 33"]);
}

#[test]
fn a_spec_may_have_spaces() {
    assert_eq!(parse_spec(" bf16 [32, 784] ").unwrap(), Spec::new(DType::BF16, [32, 784]));
    assert_eq!(parse_spec("u8[ ]").unwrap(), Spec::new(DType::U8, []));
}

#[test]
fn a_bad_spec_is_quoted_with_its_cause() {
    for (text, cause) in [
        ("f32", "such as f32[32,784]"),
        ("float[2]", "unknown type `float`"),
        ("f32[-1]", "`-1` is not the length of an axis"),
        ("f32[2,,3]", "`` is not the length of an axis"),
        ("f32[4000000000,4000000000]", "too large"),
    ] {
        assert_refused(parse_spec(text), &[&format!("`{text}`"), cause]);
    }
}

/// The part of an array whose axes before `axis` have been cut to length 1, as JSON lists.
fn lists(part: &View<'_>, axis: usize) -> String {
    let Some(&length) = part.shape().get(axis) else {
        return serde_json::to_string(&part.scalars().next()).unwrap();
    };
    let items = (0..length).map(|at| lists(&part.slice(axis, at..at + 1).unwrap(), axis + 1));
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

/// The shape of JSON lists of numbers, unless they are ragged.
fn shape_of(value: &serde_json::Value) -> Option<Vec<usize>> {
    let Some(items) = value.as_array() else { return Some(Vec::new()) };
    let shapes: Vec<_> = items.iter().map(shape_of).collect::<Option<_>>()?;
    let inner = shapes.first().cloned().unwrap_or_default();
    shapes.iter().all(|shape| *shape == inner).then(|| [vec![items.len()], inner].concat())
}

fn any_lists() -> impl Strategy<Value = serde_json::Value> {
    any::<i8>().prop_map(serde_json::Value::from).prop_recursive(4, 12, 2, |item| {
        prop::collection::vec(item, 0..3).prop_map(serde_json::Value::from)
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_array_can_be_written_as_a_literal(array in any_array(1..4)) {
        let text = format!("{}:{}", array.dtype(), lists(&array.view(), 0));
        prop_assert_eq!(exactly(&parse_literal(&text).unwrap()), exactly(&array));
    }

    #[test]
    fn exactly_the_ragged_lists_are_refused(lists in any_lists()) {
        let array = parse_literal(&lists.to_string()).ok();
        let shape = shape_of(&lists);
        prop_assert_eq!(array.as_ref().map(Array::shape), shape.as_deref());
    }

    #[test]
    fn a_spec_parses_as_it_prints(
        dtype in any_dtype(),
        shape in prop::collection::vec(0..20_usize, 0..7),
    ) {
        let spec = Spec::new(dtype, shape);
        prop_assert_eq!(parse_spec(&spec.to_string()).unwrap(), spec);
    }

    #[test]
    fn any_refusal_quotes_the_text(text in r#"(f32|u8|NaN|-Infinity|true|[\[\],:"\\é0-9.e -]){0,6}"#) {
        for error in [parse_literal(&text).err(), parse_spec(&text).err()].into_iter().flatten() {
            let quoted = format!("cannot parse `{text}`: ");
            prop_assert!(error.to_string().starts_with(&quoted), "{}", error);
        }
    }
}

#[test]
fn an_integer_just_below_the_range_is_not_rounded_into_it() {
    let least = parse_literal("i64:[-9223372036854775808]").unwrap();
    assert_eq!(least.as_slice::<i64>().unwrap(), [i64::MIN]);
    assert_refused(parse_literal("i64:[-9223372036854775809]"), &["does not fit i64"]);
}
