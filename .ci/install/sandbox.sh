#!/usr/bin/env bash
# Installs bubblewrap, and links it as $SPECORCH_TOOLS/sandbox/bin/bwrap.
# It is the distribution's build, because security profiles allow user namespaces by program path.
set -euo pipefail

link="$SPECORCH_TOOLS/sandbox/bin/bwrap"
[[ -x $link ]] && exit 0

if ! command -v bwrap >/dev/null; then
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends bubblewrap
fi
mkdir -p "$(dirname "$link")"
ln -sf "$(command -v bwrap)" "$link"
