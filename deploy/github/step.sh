#!/usr/bin/env bash
# The action's own step. The inputs come as variables, so that none is ever read as shell code.
set -euo pipefail

# What a job's summary may hold.
readonly MAX_SUMMARY_BYTES=1000000
read -r -d '' -a args <<<"$INPUT_ARGS" || true

# names CONDITION: the specs that meet it, as a JSON array.
names() {
  specorch specs --json | jq --compact-output "[.specs[] | select($1) | .name]"
}

summarise() {
  specorch report --markdown -- ${1:+"$1"} | head -c "$MAX_SUMMARY_BYTES" >>"$GITHUB_STEP_SUMMARY" || true
}

# An agent's words in the log must not be taken for commands to the runner.
stop_commands() {
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  trap 'echo "::$token::"' EXIT
}

run() {
  if [[ ! $INPUT_TIME_LIMIT =~ ^[0-9]+$ ]]; then
    echo "time-limit must be a number of seconds" && exit 2
  fi
  if ! git config user.email >/dev/null; then
    git config user.name specorch
    git config user.email specorch@localhost
  fi
  specorch run --unattended --sync "$INPUT_REMOTE" ${args[@]+"${args[@]}"} -- ${INPUT_SPEC:+"$INPUT_SPEC"} &
  local run=$! deadline=$((SECONDS + 10#$INPUT_TIME_LIMIT)) cancelled='' code=0 outcome
  trap 'cancelled=1' INT TERM
  while kill -0 "$run" 2>/dev/null && [[ -z $cancelled ]] && ((SECONDS < deadline)); do
    sleep 1 || true
  done
  trap '' INT TERM
  kill -TERM "$run" 2>/dev/null || true
  wait "$run" || code=$?
  case $code$cancelled in
    0) outcome=completed ;;
    1) outcome=blocked ;;
    3) outcome=waiting code=0 ;;
    143) outcome=unfinished code=0 ;;
    *) outcome=failed ;;
  esac
  echo "outcome=$outcome" >>"$GITHUB_OUTPUT"
  summarise "$INPUT_SPEC"
  return "$code"
}

verify() {
  local specs=$INPUT_SPEC spec code=0
  [[ -n $specs ]] || specs=$(names '.completedCount > 0' | jq --raw-output '.[]')
  while IFS= read -r spec; do
    [[ -n $spec ]] || continue
    specorch verify ${args[@]+"${args[@]}"} -- "$spec" </dev/null || code=$?
    summarise "$spec"
  done <<<"$specs"
  return "$code"
}

stop_commands
case $INPUT_COMMAND in
  run) run ;;
  verify) verify ;;
  specs)
    specorch specs
    specs=$(names '.completedCount < .totalCount')
    echo "specs=$specs" >>"$GITHUB_OUTPUT"
    ;;
  *) echo "command must be run, verify or specs" && exit 2 ;;
esac
