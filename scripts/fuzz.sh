#!/usr/bin/env bash
# Fuzzes the spec formats for SECONDS (default 600), starting from the plans in the fixtures and the
# demo's spec. It needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")/.."

corpus=fuzz/corpus/spec
mkdir -p "$corpus"
for project in tests/fixtures/plans/* config/demo/spec; do
  # The layout that `check_specs` reads.
  (cd "$project" && find . -type f | sort -r) | while read -r file; do
    printf '%s\n' "${file#./}"
    cat "$project/$file"
    printf '\1'
  done >"$corpus/$(basename "$project")"
  printf '\2off its shelf\2off its own shelf' >>"$corpus/$(basename "$project")"
done
cargo fuzz run --sanitizer none spec -- -max_total_time="${1:-600}" -timeout=10
