#!/usr/bin/env bash
# Installs bubblewrap, and links it as $SPECORCH_TOOLS/sandbox/bin/bwrap.
# It is the distribution's build, because security profiles allow user namespaces by program path.
# Claude Code's own sandbox needs it too, and socat.
set -euo pipefail
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

link="$SPECORCH_TOOLS/sandbox/bin/bwrap"
[[ -x $link ]] && command -v socat >/dev/null && exit 0

if ! command -v bwrap >/dev/null || ! command -v socat >/dev/null; then
    provide_debian bubblewrap socat
fi
mkdir -p "$(dirname "$link")"
ln -sf "$(command -v bwrap)" "$link"
