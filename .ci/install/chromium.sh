#!/usr/bin/env bash
# Links Chromium and ChromeDriver into $SPECORCH_TOOLS/dashboard/bin, installing them if need be.
set -euo pipefail
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
bin="$tools/dashboard/bin"

[[ -x $bin/chromium && -x $bin/chromedriver ]] && exit 0
if ! command -v chromium >/dev/null || ! command -v chromedriver >/dev/null; then
    provide_debian chromium chromium-driver fonts-dejavu-core
fi
mkdir -p "$bin"
ln -sf "$(command -v chromium)" "$(command -v chromedriver)" "$bin"
