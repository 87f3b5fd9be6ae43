#!/usr/bin/env bash
# Installs a forge, the forges' clients and the hook managers under $SPECORCH_TOOLS/git:
#   conda/bin         Gitea, tea, gh, glab and Git LFS
#   js/node_modules   husky, lint-staged and Prettier
#   venv/bin          pre-commit, and the programs of its standard hooks
set -euo pipefail

tools="${SPECORCH_TOOLS:?names the folder that holds the test tools}"
"$(dirname "$0")/node.sh"
export PATH="$tools/node/bin:$PATH"
group=git
# shellcheck source=.ci/provide.sh
source "$(dirname "$0")/../provide.sh"

provide conda gitea=1.25.5 tea=0.12.0 gh=2.102.0 glab=1.91.0 git-lfs=3.7.1
provide js husky@9.1.7 lint-staged@17.7.1 prettier@3.10.3
provide venv pre-commit==4.7.0 pre-commit-hooks==6.0.0
