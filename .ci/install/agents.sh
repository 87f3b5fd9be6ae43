#!/usr/bin/env bash
# Installs the coding agents that the second tier drives into $SPECORCH_TOOLS/agents.
# Gemini CLI and opencode also serve as the real ACP agents.
set -euo pipefail

packages=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.5
  @github/copilot@1.0.102
)
prefix="${SPECORCH_TOOLS:?}/agents"
stamp="$prefix/.installed"

bash "$(dirname "$0")/node.sh"
[[ -f $stamp && $(<"$stamp") == "${packages[*]}" ]] && exit 0

export PATH="$SPECORCH_TOOLS/node/bin:$PATH"
rm -rf "$prefix"
npm install --prefix "$prefix" --ignore-scripts --save-exact --no-audit --no-fund "${packages[@]}"
# These two scripts only put each package's native program in its place.
(cd "$prefix/node_modules/@anthropic-ai/claude-code" && node install.cjs)
(cd "$prefix/node_modules/opencode-ai" && node postinstall.mjs)
echo "${packages[*]}" >"$stamp"
