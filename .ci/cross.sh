# A Rust toolchain with the standard libraries of other targets, for the scripts beside this file.

# Sets `cross` to a folder for their builds, and has `cargo` build for the target $1.
use_target() {
  cross=$(realpath -m "${CARGO_TARGET_DIR:-target}/cross")
  export CARGO_TARGET_DIR=$cross CARGO_BUILD_TARGET=$1
  [ -d "$(rustc --print target-libdir --target "$1")" ] && return
  # `rustup target add` would serve too. conda-forge has them where rustup reaches nothing.
  local version=1.93.1 prefix=$cross/rust
  [ -d "$prefix" ] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge \
    {rust,rust-std-aarch64-unknown-linux-gnu,rust-std-wasm32-unknown-unknown}=$version
  PATH=$prefix/bin:$PATH
}

# Installs the Debian packages that follow, unless the command $1 is there.
need() {
  command -v "$1" >/dev/null || { apt-get update -qq && apt-get install -qq --yes "${@:2}"; }
}
