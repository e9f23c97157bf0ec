use std::collections::BTreeMap;

use nd4rs_array::ndarray::{Array3, s};
use nd4rs_array::{Array, DType, TypeSet, View};
use nd4rs_io::{load, load_all, save, save_all};
use proptest::prelude::*;

use crate::support::{
    EXTENSIONS, Folder, any_array, assert_refused, counting, exactly, fixture, seeded,
};

fn extensions_for(dtype: DType) -> impl Iterator<Item = &'static str> {
    EXTENSIONS.into_iter().filter(move |name| dtype != DType::BF16 || !name.starts_with("np"))
}

fn round_trip(array: &View<'_>, extension: &str) -> Array {
    let folder = Folder::new();
    let path = folder.path(&format!("x.{extension}"));
    save(&path, array).unwrap();
    load(&path).unwrap()
}

#[test]
fn every_type_survives_every_format_that_has_it() {
    for array in TypeSet::ANY.iter().map(counting) {
        for extension in extensions_for(array.dtype()) {
            assert_eq!(round_trip(&array.view(), extension), array, "{extension}");
        }
    }
}

#[test]
fn any_strides_save() {
    // Large enough to be written in several blocks.
    let whole = Array3::from_shape_fn((3, 301, 257), |(i, j, k)| (i << 20 | j << 10 | k) as u32);
    let row = View::from(whole.slice(s![0, 0, ..]));
    let views = [
        View::from(whole.t()),
        View::from(whole.slice(s![1..2, ..;-1, ..])),
        View::from(whole.slice(s![.., ..;2, 1..;-3])),
        View::from(whole.slice(s![.., 0..0, ..;-1])),
        row.broadcast([300, 257]).unwrap(),
    ];
    for view in &views {
        for extension in EXTENSIONS {
            assert_eq!(round_trip(view, extension).view(), *view, "{extension}");
        }
    }
}

#[test]
fn an_empty_array_with_a_vast_axis_is_quick() {
    let empty = Array::zeros(DType::F32, [1 << 28, 0]).unwrap();
    for extension in EXTENSIONS {
        assert_eq!(round_trip(&empty.view(), extension), empty, "{extension}");
    }
}

#[test]
fn bf16_is_refused_by_numpys_formats() {
    for name in ["x.npy", "x.npz"] {
        let result = save(Folder::new().path(name), &counting(DType::BF16));
        assert_refused(result, &[name, "NumPy has no bf16", ".safetensors"]);
    }
}

#[test]
fn a_view_above_the_rank_limit_is_not_saved() {
    let deep = nd4rs_array::ndarray::ArrayD::<f32>::zeros(vec![1; 33]);
    assert_refused(save(Folder::new().path("x.json"), &deep), &["x.json", "rank 33"]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_array_survives(array in any_array(0..4)) {
        for extension in extensions_for(array.dtype()) {
            prop_assert_eq!(exactly(&round_trip(&array.view(), extension)), exactly(&array));
        }
    }

    #[test]
    fn any_set_of_arrays_keeps_its_names_and_bits(
        mut arrays in prop::collection::btree_map("[a-c./ é\"\\\\]{0,6}(\\.npy)?", any_array(0..4), 0..5),
    ) {
        let bits = |arrays: &BTreeMap<String, Array>| -> Vec<_> {
            let bits = |array: &Array| (exactly(array), array.view().as_bytes().unwrap().to_vec());
            arrays.iter().map(|(name, array)| (name.clone(), bits(array))).collect()
        };
        let folder = Folder::new();
        for path in [folder.path("set.safetensors"), folder.path("set.npz")] {
            save_all(&path, &arrays).unwrap();
            prop_assert_eq!(bits(&load_all(&path).unwrap()), bits(&arrays));
            arrays.retain(|_, array| array.dtype() != DType::BF16);
        }
    }
}

#[test]
fn an_npy_header_is_the_one_that_numpy_writes() {
    let path = fixture("version_1.npy");
    let folder = Folder::new();
    save(folder.path("x.npy"), &load(&path).unwrap()).unwrap();
    assert_eq!(std::fs::read(folder.path("x.npy")).unwrap(), std::fs::read(path).unwrap());
}
