#!/usr/bin/env bash
# Links Chromium and ChromeDriver into $SPECORCH_TOOLS/dashboard/bin, installing them if need be.
set -euo pipefail

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
bin="$tools/dashboard/bin"

[[ -x $bin/chromium && -x $bin/chromedriver ]] && exit 0
if ! command -v chromium >/dev/null || ! command -v chromedriver >/dev/null; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends chromium chromium-driver fonts-dejavu-core
fi
mkdir -p "$bin"
ln -sf "$(command -v chromium)" "$(command -v chromedriver)" "$bin"
