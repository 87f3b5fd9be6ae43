#!/usr/bin/env bash
# Puts specorch on the job's PATH: the one that is there, the release that the action's version
# names, or else a build of the action's own checkout.
set -euo pipefail

command -v specorch && exit
prefix=$RUNNER_TEMP/specorch
mkdir -p "$prefix/bin"
if [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
  case $(uname -s) in
    Linux) system=unknown-linux-gnu ;;
    Darwin) system=apple-darwin ;;
    *) echo "::error::specorch needs a Linux or macOS runner" && exit 1 ;;
  esac
  archive=specorch-$(uname -m | sed s/arm64/aarch64/)-$system.tar.gz
  release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF
  cd "$prefix"
  curl --fail --silent --show-error --location --retry 3 --max-time 300 \
    --remote-name-all "$release/$archive" "$release/$archive.sha256"
  shasum --algorithm 256 --check "$archive.sha256"
  tar -xzf "$archive" -C bin specorch
else
  cargo install --locked --root "$prefix" --path "$GITHUB_ACTION_PATH"
fi
echo "$prefix/bin" >>"$GITHUB_PATH"
