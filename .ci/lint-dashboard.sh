#!/usr/bin/env bash
# Checks the dashboard's JavaScript, with the tools that .ci/install/dashboard.sh installs.
set -euo pipefail

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
export NODE_PATH="$tools/dashboard/js/node_modules"
export PATH="$NODE_PATH/.bin:$tools/node/bin:$PATH"

cd "$(dirname "$0")/../src/control/http/dashboard"
tsc --project tsconfig.json
eslint --max-warnings 0 page
