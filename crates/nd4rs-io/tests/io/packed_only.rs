//! Weights that are held only in packed form have no values to save.

use nd4rs_array::{DType, Placeholder, View};
use nd4rs_io::save;

use crate::support::{Folder, assert_refused};

#[test]
fn no_format_saves_a_placeholder() {
    let (folder, placeholder) = (Folder::new(), Placeholder::new(DType::F32, [2, 3]).unwrap());
    let w = View::of_placeholder(&placeholder);
    for name in ["w.npy", "w.npz", "w.safetensors", "w.json"] {
        assert_refused(save(folder.path(name), &w), &[name, "`w` is held only in packed form"]);
    }
    assert!(folder.listing().is_empty());
    assert!(serde_json::to_string(&w).unwrap_err().to_string().contains("only in packed form"));
}
