#!/usr/bin/env bash
# Installs a compiler with the standard library for macOS under $SPECORCH_TOOLS/macos/rust. A
# standard library fits only the compiler that built it, so the machine's own cannot be used.
set -euo pipefail

: "${SPECORCH_TOOLS:?names the folder that holds the test tools}"
group=macos
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

# Its dependencies are a C toolchain, which the machine has.
install_rust() {
    install_conda "$@" --no-deps
}

provide rust rust=1.96.0 rust-std-x86_64-unknown-linux-gnu=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
