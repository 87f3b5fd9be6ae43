#!/usr/bin/env bash
# Installs specorch from a `cargo package` archive and from a git URL, and has each installed
# program run the demo and a spec outside the checkout. Arguments, such as --debug, go to
# `cargo install`.
set -euo pipefail

checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Shared, so that the dependencies are built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}

try() {
  local specorch=$1/bin/specorch
  mkdir -p "$1/project/.kiro/specs/greet"
  cd "$1/project"
  TMPDIR=$1 "$specorch" demo | tail -n 4

  echo '- [ ] 1. Write greeting.txt' >.kiro/specs/greet/tasks.md
  cat >specorch.toml <<'END'
agent = { kind = "command", command = ["sh", "-c", "echo hello > greeting.txt"] }
suite = [{ runner = "command", command = ["true"] }]
gate.review = "off"
END
  "$specorch" run | tail -n 1
  grep -q '^- \[x\] 1' .kiro/specs/greet/tasks.md
}

cd "$checkout"
cargo package --quiet --locked --no-verify
name=spec-orchestrator-$(cargo pkgid | sed 's/.*[#@]//')
tar -xzf "$CARGO_TARGET_DIR/package/$name.crate" -C "$scratch"

echo "== from the package"
cargo install --quiet --locked --root "$scratch/from-package" --path "$scratch/$name" "$@"
try "$scratch/from-package"

echo "== from git"
cargo install --quiet --locked --root "$scratch/from-git" --git "file://$checkout" spec-orchestrator "$@"
try "$scratch/from-git"
