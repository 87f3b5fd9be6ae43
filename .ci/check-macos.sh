#!/usr/bin/env bash
# Type-checks the crate for macOS, with what .ci/install/macos-target.sh installs. Its arguments go
# to `cargo check`.
set -euo pipefail
cd "$(dirname "$0")/.."

export PATH="${SPECORCH_TOOLS:?names the folder that holds the test tools}/macos/rust/bin:$PATH"
# Nothing is linked, so the dependencies' C code need not be compiled.
export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true SDKROOT=/
export CARGO_TARGET_AARCH64_APPLE_DARWIN_RUSTFLAGS='-D warnings'
exec cargo check --locked --target aarch64-apple-darwin --target-dir target/macos "$@"
