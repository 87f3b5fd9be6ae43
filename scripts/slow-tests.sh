#!/usr/bin/env bash
# Runs the tests that .ci/run leaves out or only samples, with the tools that it has installed.
set -euo pipefail
cd "$(dirname "$0")/.."

export SPECORCH_TOOLS="${SPECORCH_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/specorch-tools}"
SPECORCH_THOROUGH=1 cargo test --locked --tests -- write_boundary the_median_prompt
xargs cargo test --locked --tests -- --ignored <.ci/slow-tests
