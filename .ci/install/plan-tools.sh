#!/usr/bin/env bash
# Installs the tools whose plans we read, under $SPECORCH_TOOLS/plans:
#   backlog/node_modules   Backlog.md
#   others/node_modules    GSD and Task Master
set -euo pipefail

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
"$(dirname "$0")/node.sh"
export PATH="$tools/node/bin:$PATH"
group=plans
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

install_backlog() {
    install_js "$@"
}

# Their optional packages are whole agents, which reading a plan does not need.
install_others() {
    install_js "$@" --omit=optional --ignore-scripts
}

provide backlog backlog.md@1.52.0
provide others get-shit-done-cc@1.42.3 task-master-ai@0.43.1
