#!/usr/bin/env bash
# Kills specorch with SIGKILL at seeded random times, and checks that nothing is lost and no
# process is left behind. Linux only.
#
#   scripts/soak.sh [KILLS] [SEED] [JOBS]        SPECORCH_BIN names the program
set -euo pipefail

kills=${1:-500}
RANDOM=${2:-1}
specorch=$(realpath "${SPECORCH_BIN:-target/release/specorch}")
jobs=${3:-1}
tasks=20
scratch=$(mktemp -d)
export GIT_CONFIG_GLOBAL=/dev/null XDG_DATA_HOME=$scratch/data SOAK_DIR=$scratch

fail() {
  echo "after $killed kills: $*; see $scratch" >&2
  exit 1
}

# The agent ticks its own box, leaves a process in a session of its own, and gets every fourth
# task wrong until it is told of the failure. Every fifth adds to one file, and so may conflict.
cat >"$scratch/agent.sh" <<'END'
task=$SPECORCH_TASK_ID prompt=$(cat)
case $SPECORCH_ROLE in
  analyze) echo '{"rootCause": "It said wrong", "cause": "code", "correction": "Say right"}' ;;
  review) echo '{"verdict": "pass"}' ;;
  implement)
    setsid sleep 600 >/dev/null 2>&1 &
    ticked=$SOAK_DIR/ticked-$task
    sed "s/^- \[.\] $task\./- [x] $task./" .kiro/specs/soak/tasks.md >"$ticked" && mv "$ticked" .kiro/specs/soak/tasks.md
    [ $((task % 5)) != 0 ] || grep -qsx "$task" shared.txt || echo "$task" >>shared.txt
    case $((task % 4))$prompt in 0*"last try failed"* | [123]*) word=right ;; *) word=wrong ;; esac
    echo "$word" >"part$task.txt"
    ;;
esac
END

new_project() {
  cd "$scratch"
  rm -rf project
  mkdir -p project/.kiro/specs/soak
  cd project
  seq -f '- [ ] %g. [P] Build a part' "$tasks" >.kiro/specs/soak/tasks.md
  cat >specorch.toml <<'END'
agent = { kind = "command", command = ["sh", "-c", '. "$SOAK_DIR/agent.sh"'] }
suite = [{ runner = "command", command = ["sh", "-c", "! cat part*.txt 2>/dev/null | grep wrong"] }]
sandbox.mode = "off"
END
  git init -q
  git config user.name Soak
  git config user.email soak@example.invalid
  git add -A
  git commit -qm start
}

# Every descendant inherits this mark, whatever session it moves to.
has_orphans() {
  grep -qsaF "SOAK_MARK=$scratch" /proc/[0-9]*/environ
}

expect() {
  [[ "$2" == "$3" ]] || fail "$1: expected $2, found $3"
}

check_finished_project() {
  expect "ticked tasks" "$tasks" "$(grep -c '^- \[x\]' .kiro/specs/soak/tasks.md)"
  local order=cat
  ((jobs == 1)) || order="sort -n"
  expect "commits" "$(seq "$tasks")" "$(git log --reverse --format=%s | sed -n 's/^feat: task \([0-9]*\) .*/\1/p' | $order)"
  expect "shared lines" "$(seq 5 5 "$tasks")" "$(sort -n shared.txt)"
  expect "right parts" "$tasks" "$(git grep -c right HEAD -- 'part*.txt' | wc -l)"
  expect "evidence" "$tasks" "$("$specorch" report | grep -c '^    reviewed (')"
  expect "DEVLOG entries" $((tasks / 4)) "$(grep -c 'It said wrong' DEVLOG.md)"
  expect "clarifications left" 0 "$(grep -c 'Say right' .kiro/specs/soak/tasks.md)"
  expect "worktrees" 1 "$(git worktree list | wc -l)"
  expect "refs" "" "$(git for-each-ref refs/specorch)"
  expect "git's locks" "" "$(find .git -name '*.lock')"
  expect "uncommitted files" "" "$(git status --porcelain)"
}

# Runs until the project is finished or, while kills remain, for a random time of up to 0.25 s a lane.
run_once() {
  SOAK_MARK=$scratch "$specorch" run --jobs="$jobs" >>"$scratch/output" 2>&1 &
  local pid=$!
  if ((killed < kills)); then
    sleep "$((RANDOM % (250 * jobs)))e-3"
    kill -9 "$pid" 2>/dev/null || true
  fi
  wait "$pid" 2>/dev/null
}

killed=0 finished=0 retried=0
new_project
while true; do
  status=0
  run_once 2>/dev/null || status=$?
  deadline=$((${EPOCHREALTIME/./} + 2000000))
  while has_orphans; do
    ((${EPOCHREALTIME/./} < deadline)) || fail "a process outlived specorch by 2 s"
    sleep 0.01
  done
  case $status in
    137) killed=$((killed + 1)) ;;
    0)
      check_finished_project
      finished=$((finished + 1))
      ((killed < kills)) || break
      new_project
      ;;
    1)
      # Kills that fall in one step five times in a row block its task, by design.
      "$specorch" status | grep -q 'times in a row' || fail "a task is blocked"
      for task in $("$specorch" status | sed -n 's/^ *\$ specorch retry \([0-9]*\) .*/\1/p'); do
        "$specorch" retry "$task" >/dev/null
      done
      retried=$((retried + 1))
      ;;
    *) fail "specorch exited with $status" ;;
  esac
done

rm -rf "$scratch"
echo "$killed kills over $finished runs of $tasks tasks: nothing lost, no orphan; $retried blocked by repeated kills and retried"
