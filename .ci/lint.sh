#!/usr/bin/env bash
# Lints and type-checks all that is not Rust, with what .ci/install/linters.sh installs.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
export NODE_PATH="$tools/linters/node_modules"
export PATH="$NODE_PATH/.bin:$tools/linters/bin:$tools/node/bin:$PATH"
dashboard=src/control/http/dashboard
probes=src/adapters/suites/probes

shellcheck .ci/run .ci/*.sh .ci/install/*.sh deploy/github/*.sh scripts/*.sh src/adapters/worktree/*.sh
"$tools/workflows/conda/bin/actionlint" .github/workflows/*.yml deploy/github/workflows/*.yml

eslint --config .ci/eslint.config.mjs --max-warnings 0 "$dashboard" "$probes" packaging .ci/eslint.config.mjs
tsc --project "$dashboard"
tsc --project "$probes" --typeRoots "$NODE_PATH/@types"
tsc --project packaging --typeRoots "$NODE_PATH/@types"

ruff check --no-cache "$probes" src/adapters/python packaging scripts
mypy --strict --cache-dir /dev/null "$probes" src/adapters/python packaging scripts/*.py
