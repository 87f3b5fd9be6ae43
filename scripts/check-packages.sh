#!/usr/bin/env bash
# Packages PROGRAM as a release would, installs it from the archive, with npm, with pip and with
# cargo-binstall if that is installed, and has each installed program run the demo.
set -euo pipefail

program=$(realpath "${1:?names a built specorch}")
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'kill "${server_pid:-}" 2>/dev/null || true; rm -rf "$scratch"' EXIT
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
installed=(archive/specorch npm/bin/specorch venv/bin/specorch)

# A server on loopback stands in for the repository's releases.
if command -v cargo-binstall >/dev/null; then
  mkdir -p site/releases/download crate
  ln -s "$scratch/dist" "site/releases/download/v$version"
  exec {server}< <(exec python3 -u -m http.server --bind 127.0.0.1 --directory site 0 2>/dev/null)
  server_pid=$!
  read -r -t 10 -u "$server" _ _ _ _ _ port _
  sed "/^repository = /d; /^license = /a repository = \"http://127.0.0.1:$port\"" "$checkout/Cargo.toml" >crate/Cargo.toml
  CARGO_HOME=$scratch/cargo cargo-binstall spec-orchestrator --manifest-path crate --root binstall --no-confirm \
    --strategies crate-meta-data --allow-insecure-http --disable-telemetry --no-discover-github-token
  installed+=(binstall/bin/specorch)
fi

for specorch in "${installed[@]}"; do
  echo "== $specorch"
  TMPDIR=$scratch "$specorch" demo 2>&1 | tail -n 3
  code=0
  "$specorch" check no-such-spec 2>/dev/null || code=$?
  ((code == 2))
done
du -h dist/*
