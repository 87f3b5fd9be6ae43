#!/usr/bin/env bash
# Installs Node.js and npm in $SPECORCH_TOOLS/node/bin.
set -euo pipefail

version=24.16.0
prefix="${SPECORCH_TOOLS:?names the folder that holds the test tools}/node"

# Several install scripts call this one, perhaps at the same time.
mkdir -p "$SPECORCH_TOOLS"
exec 9>"$prefix.lock"
flock 9

[[ "$(cat "$prefix/.installed" 2>/dev/null)" == "$version" ]] && exit 0
rm -rf "$prefix"
micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "nodejs=$version"
echo "$version" >"$prefix/.installed"
