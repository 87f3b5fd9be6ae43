#!/usr/bin/env bash
# Installs the linter of GitHub's workflows under $SPECORCH_TOOLS/workflows.
set -euo pipefail

: "${SPECORCH_TOOLS:?names the folder that holds the test tools}"
group=workflows
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

provide conda actionlint=1.7.12
