//! What the tests share: seeded random operands in random layouts, and plain scalar references.

pub mod cases;
pub mod lanes;
pub mod moves;
pub mod networks;
pub mod random;
pub mod reference;
pub mod values;

/// The Rust in the README and the manual runs as doctests.
macro_rules! pages {
    ($($page:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $page {}
    )*};
}

pages! {
    readme = "README.md",
    adding_an_op = "docs/adding-an-op.md",
    coming_from_pytorch = "docs/coming-from-pytorch.md",
    declarations = "docs/declarations.md",
    embedding = "docs/embedding.md",
    gpu = "docs/gpu.md",
    graphs = "docs/graphs.md",
    onnx = "docs/onnx.md",
    quantization = "docs/quantization.md",
}
