#!/usr/bin/env bash
# Packages PROGRAM as a release would, installs it from the archive, with npm and with pip, and has
# each installed program run the demo.
set -euo pipefail

program=$(realpath "${1:?names a built specorch}")
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
target=$(rustc --print host-tuple)
version=$("$program" --version | cut -d ' ' -f 2)
cd "$scratch"

python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check wheel
venv/bin/python "$checkout/packaging/package.py" dist "$target=$program"

# The archive is where `cargo binstall` looks for it.
archive=$(sed -n 's|^pkg-url = ".*/\(.*\)"|\1|p' "$checkout/Cargo.toml" | sed "s/{ target }/$target/")
(cd dist && shasum --algorithm 256 --check "$archive.sha256")
mkdir archive && tar -xzf "dist/$archive" -C archive
npm install --loglevel=error --offline --global --prefix npm ./dist/*.tgz
venv/bin/pip install --quiet --disable-pip-version-check --no-index --find-links dist "specorch==$version"

for specorch in archive/specorch npm/bin/specorch venv/bin/specorch; do
  echo "== $specorch"
  TMPDIR=$scratch "$specorch" demo 2>&1 | tail -n 3
  code=0
  "$specorch" check no-such-spec 2>/dev/null || code=$?
  ((code == 2))
done
du -h dist/*
