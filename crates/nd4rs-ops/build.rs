//! Reads `ND4RS_OPS`, the ops that a build registers.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=ND4RS_OPS");
    let list = env::var_os("ND4RS_OPS").unwrap_or_default().to_string_lossy().into_owned();
    let names: Vec<_> =
        list.split([',', ' ']).map(str::trim).filter(|name| !name.is_empty()).collect();
    if !names.is_empty() {
        // The declaration macros read this, and only this crate is given it.
        println!("cargo::rustc-env=ND4RS_SELECTED_OPS={},", names.join(","));
    }

    let mut checks = String::new();
    for name in names {
        if name.starts_with(char::is_alphabetic)
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        {
            checks += &format!("require_op!({} {name:?});\n", name.to_uppercase());
        } else {
            println!("cargo::error=ND4RS_OPS names {name:?}, which is no op");
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("selection.rs"), checks)
}
