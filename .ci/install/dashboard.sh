#!/usr/bin/env bash
# Installs what checks the dashboard under $SPECORCH_TOOLS/dashboard:
#   js/node_modules   TypeScript and ESLint
#   bin               links to the distribution's Chromium and ChromeDriver, which must match
set -euo pipefail

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
js="$tools/dashboard/js"
bin="$tools/dashboard/bin"
pins=(typescript@7.1.2 eslint@10.17.0 @eslint/js@10.0.1)

"$(dirname "$0")/node.sh"
if [[ "$(cat "$js/.installed" 2>/dev/null)" != "${pins[*]}" ]]; then
    rm -rf "$js"
    mkdir -p "$js"
    echo '{"private": true}' >"$js/package.json"
    PATH="$tools/node/bin:$PATH" \
        npm install --prefix "$js" --save-exact --no-audit --no-fund --loglevel=error "${pins[@]}"
    echo "${pins[*]}" >"$js/.installed"
fi

[[ -x $bin/chromium && -x $bin/chromedriver ]] && exit 0
if ! command -v chromium >/dev/null || ! command -v chromedriver >/dev/null; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends chromium chromium-driver fonts-dejavu-core
fi
mkdir -p "$bin"
ln -sf "$(command -v chromium)" "$(command -v chromedriver)" "$bin"
