//! The header of nd4rs-c.

use std::path::Path;

use anyhow::{Error, Result};
use cbindgen::{Builder, Config, Language};

use super::Folder;

/// DLPack's types, each after a macro that came to dlpack.h with them. Its older versions lack the last.
const DLPACK: [(&str, &[&str]); 2] = [
    ("DLPACK_DLPACK_H_", &["DLDeviceType", "DLDataTypeCode", "DLDevice", "DLDataType", "DLTensor"]),
    ("DLPACK_FLAG_BITMASK_READ_ONLY", &["DLPackVersion", "DLManagedTensorVersioned"]),
];

pub(super) fn folder() -> Result<Folder> {
    let source = crate::workspace().join("crates/nd4rs-c");
    let mut config = Config::from_file(source.join("cbindgen.toml")).map_err(Error::msg)?;

    let mut declarations = String::new();
    for (guard, names) in DLPACK {
        let names = names.iter().map(|&name| name.to_owned());
        let mut part = Config::default();
        (part.language, part.no_includes) = (Language::C, true);
        part.export.include.extend(names.clone());
        part.export.exclude = config.export.exclude.clone();
        let text = generate(part, &source.join("src/dlpack.rs"))?;
        declarations += &format!("\n#ifndef {guard}\n{text}#endif  // {guard}\n");
        config.export.exclude.extend(names);
    }
    config.after_includes = Some(declarations.trim_end().to_owned());

    let files = [("nd4rs.h".to_owned(), generate(config, &source.join("src/lib.rs"))?)].into();
    Ok(Folder { path: "crates/nd4rs-c/include", files })
}

fn generate(config: Config, module: &Path) -> Result<String> {
    let mut text = Vec::new();
    Builder::new().with_config(config).with_src(module).generate()?.write(&mut text);
    Ok(String::from_utf8(text)?)
}
