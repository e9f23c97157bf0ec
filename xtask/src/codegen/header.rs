//! The header of nd4rs-c.

use std::path::Path;

use anyhow::{Error, Result};
use cbindgen::{Builder, Config, ExportConfig, Language};

use super::Folder;

pub(super) fn folder() -> Result<Folder> {
    let source = crate::workspace().join("crates/nd4rs-c");
    let mut config = Config::from_file(source.join("cbindgen.toml")).map_err(Error::msg)?;

    let mut of_dlpack = Config::default();
    (of_dlpack.language, of_dlpack.no_includes) = (Language::C, true);
    of_dlpack.export =
        ExportConfig { include: config.export.exclude.clone(), ..Default::default() };
    let dlpack = generate(of_dlpack, &source.join("src/dlpack.rs"))?;
    config.after_includes =
        Some(format!("\n#ifndef DLPACK_DLPACK_H_\n{dlpack}#endif  // DLPACK_DLPACK_H_"));

    let files = [("nd4rs.h".to_owned(), generate(config, &source.join("src/lib.rs"))?)].into();
    Ok(Folder { path: "crates/nd4rs-c/include", files })
}

fn generate(config: Config, module: &Path) -> Result<String> {
    let mut text = Vec::new();
    Builder::new().with_config(config).with_src(module).generate()?.write(&mut text);
    Ok(String::from_utf8(text)?)
}
