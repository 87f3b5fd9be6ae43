#!/usr/bin/env bash
# Runs the action's example workflows with the real act, on this machine, against a Gitea on
# loopback. The action installs PROGRAM from a release on that Gitea. The tools are installed under
# $SPECORCH_TOOLS, with micromamba.
set -euo pipefail

program=$(realpath "${1:?names a built specorch}")
checkout=$(realpath "$(dirname "$0")/..")
export SPECORCH_TOOLS=${SPECORCH_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/specorch-tools}
group=action
# shellcheck source=.ci/provide.sh
source "$checkout/.ci/provide.sh"
provide conda act=0.2.87 gitea=1.25.5 tea=0.12.0 jq
provide venv wheel

scratch=$(mktemp -d)
trap 'kill "${gitea:-}" 2>/dev/null; rm -rf "$scratch"' EXIT
cd "$scratch"
"$SPECORCH_TOOLS/action/venv/bin/python" "$checkout/packaging/package.py" dist "$(rustc --print host-tuple)=$program"
export HOME=$scratch/home PATH=$SPECORCH_TOOLS/action/conda/bin:$PATH
unset XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME
mkdir "$HOME"

expect() {
  [[ $2 == "$3" ]] || { echo "FAILED: $1 is '$2', not '$3'" && tail -n 60 "$scratch/act.log" && exit 1; }
  echo "ok: $1 is $2"
}

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
server=http://127.0.0.1:$port
cat >app.ini <<END
WORK_PATH = $scratch/gitea
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
RUN_USER = $(id -un)
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = $server/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
END
admin() { gitea --config "$scratch/app.ini" "$@"; }
admin migrate >gitea.log
admin admin user create --username dev --email dev@example.invalid --random-password --must-change-password=false >>gitea.log
token=$(admin admin user generate-access-token --username dev --scopes all --raw | tail -n 1)
gitea --config "$scratch/app.ini" web >>gitea.log 2>&1 &
gitea=$!
api() {
  curl --silent --show-error --fail-with-body --header "Authorization: token $token" "$server/api/v1/$1" "${@:2}"
}
api version --retry 60 --retry-delay 1 --retry-connrefused >/dev/null 2>&1
tea login add --name trial --url "$server" --token "$token" >/dev/null
git config --global credential.helper "!echo username=dev; echo password=$token; :"

api user/repos --json '{"name": "specorch", "auto_init": true}' >/dev/null
release=$(api repos/dev/specorch/releases --json '{"tag_name": "v0.1.0"}' | jq .id)
for file in dist/*.tar.gz*; do
  api "repos/dev/specorch/releases/$release/assets" --form "attachment=@$file" >/dev/null
done
mkdir action && cp -r "$checkout/action.yml" "$checkout/deploy" action

api user/repos --json '{"name": "app"}' >/dev/null
git init --quiet --initial-branch=main app && cd app
mkdir -p .kiro/specs/{quick,slow,finished} .github/workflows
printf -- '- [ ] 1. Build a\n' >.kiro/specs/quick/tasks.md
printf -- '- [ ] 1. Build a\n- [ ] 2. Build b\n' >.kiro/specs/slow/tasks.md
printf -- '- [x] 1. Build a\n' >.kiro/specs/finished/tasks.md
cat >specorch.toml <<'END'
agent = { kind = "command", command = ["sh", "agent.sh"] }
suite = [{ runner = "command", command = ["sh", "suite.sh"] }]
gate.review = "off"
git.forge = "tea"
END
cat >suite.sh <<'END'
{
  echo '<testsuite name="shell">'
  for file in tests/*_test.sh; do
    [ -e "$file" ] || continue
    if sh "$file"; then result=; else result='<failure/>' failed=1; fi
    echo "<testcase name='${file#tests/}' file='$file'>$result</testcase>"
  done
  echo '</testsuite>'
} >"$SPECORCH_JUNIT"
exit "${failed:-0}"
END
cat >agent.sh <<END
echo '::set-output name=outcome::forged'
[ "\$SPECORCH_SPEC \$SPECORCH_TASK_ID" != "slow 2" ] || [ -e "$scratch/go" ] || sleep 600
name=\$SPECORCH_SPEC-\$SPECORCH_TASK_ID
mkdir -p src tests
echo right >"src/\$name.txt"
echo "grep -q right src/\$name.txt" >"tests/\${name}_test.sh"
END
# The example as it is, but for the owner, a short time limit, and the step that installs a real agent.
for workflow in specs verify; do
  sed -e 's/OWNER/dev/; s/time-limit: .*/time-limit: 12/; /name: Install the agent/,/sysctl/d' \
    "$checkout/deploy/github/workflows/$workflow.yml" >".github/workflows/$workflow.yml"
done
commit() { git add . && git -c user.name=Trial -c user.email=trial@example.invalid commit --quiet --message "$1"; }
commit 'Add the specs'
git push --quiet "$server/dev/app.git" main

# workflow BRANCH EVENT FILE [OPTION...]: runs it from a new clone, and gives act's exit code.
workflow() {
  rm -rf "$scratch/clone" && git clone --quiet --branch "$1" "$server/dev/app.git" "$scratch/clone"
  act "$2" --directory "$scratch/clone" --workflows "$scratch/clone/.github/workflows/$3" "${@:4}" \
    --platform ubuntu-latest=-self-hosted --no-cache-server --action-offline-mode --container-daemon-socket - \
    --local-repository "dev/specorch@v0.1.0=$scratch/action" --secret "GITHUB_TOKEN=$token" \
    --env "GITHUB_SERVER_URL=$server" --env "GITHUB_API_URL=$server/api/v1" --env GITHUB_REPOSITORY=dev/app \
    >"$scratch/act.log" 2>&1 && echo 0 || echo $?
}
requests() { api 'repos/dev/app/pulls?sort=oldest' | jq --raw-output '[.[].title] | join(", ")'; }

expect "the first run's exit code" "$(workflow main workflow_dispatch specs.yml)" 0
expect 'the pull requests' "$(requests)" 'Implement quick'
expect 'the summaries' "$(sed -n 's/^## Evidence for //p' "$scratch/act.log" | sort -u | xargs)" 'quick slow'
expect 'the forged outputs' "$(grep -c '::set-output:: outcome=forged' "$scratch/act.log")" 0
expect 'the jobs that were asked for' "$(api 'repos/dev/app/actions/runs?event=workflow_dispatch' | jq .total_count)" 1

touch "$scratch/go"
expect "the next run's exit code" "$(workflow main workflow_dispatch specs.yml --input spec=slow)" 0
expect 'the pull requests' "$(requests)" 'Implement quick, Implement slow'
git fetch --quiet "$server/dev/app.git" specorch/slow:specorch/slow
expect 'the commits of slow' "$(git rev-list --count main..specorch/slow)" 2

expect "verify's exit code" "$(workflow specorch/slow pull_request verify.yml)" 0
git switch --quiet specorch/slow && echo wrong >src/slow-1.txt && commit 'Break it'
git push --quiet "$server/dev/app.git" specorch/slow
expect "verify's exit code once it is broken" "$(workflow specorch/slow pull_request verify.yml)" 1
