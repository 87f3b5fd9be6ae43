#!/usr/bin/env bash
# Tries the workflows in config/n8n against the real n8n and a real `specorch serve`.
#
# Usage: scripts/try-n8n.sh [PATH-TO-SPECORCH]
#
# The first run installs n8n under $SPECORCH_TOOLS, which takes 3 GB and ten minutes or more.
# The trial has a loopback network of its own, so nothing leaves the machine and no port is in use.
set -euo pipefail

n8n_version=2.40.7
repository=$(cd "$(dirname "$0")/.." && pwd)
export SPECORCH_TOOLS=${SPECORCH_TOOLS:-$HOME/.cache/specorch-tools}
node=$SPECORCH_TOOLS/node
n8n=$SPECORCH_TOOLS/n8n

webhooks=http://127.0.0.1:5678/webhook
api=http://127.0.0.1:7878/v1
token=the-token-of-this-trial
secret=the-secret-of-this-trial

install_n8n() {
    "$repository/.ci/install/node.sh"
    [[ "$(cat "$n8n/.installed" 2>/dev/null)" == "$n8n_version" ]] && return
    rm -rf "$n8n"
    mkdir -p "$n8n"
    echo '{"private": true}' >"$n8n/package.json"
    PATH="$node/bin:$PATH" npm install --prefix "$n8n" --ignore-scripts --no-audit --no-fund --loglevel=error \
        "n8n@$n8n_version"
    # Of the native modules only SQLite is needed. This Node keeps uv.h outside include/node.
    PATH="$node/bin:$PATH" CPLUS_INCLUDE_PATH="$node/include" \
        node "$node/lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js" rebuild --silent \
        --directory "$n8n/node_modules/sqlite3" --nodedir="$node" --jobs 2
    echo "$n8n_version" >"$n8n/.installed"
}

fail() {
    echo "FAILED: $1. The logs are in $HOME" >&2
    exit 1
}

# expect WHAT WANTED GOT
expect() {
    [[ $3 == "$2" ]] || fail "$1: wanted '$2', got '$3'"
    echo "ok: $1"
}

# await WHAT COMMAND...
await() {
    local deadline=$((SECONDS + 300))
    until "${@:2}" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "gave up waiting until $1"
        sleep 0.5
    done
    echo "ok: $1"
}

# post URL AUTHORIZATION JSON: prints the status, and leaves the body in ~/reply.
post() {
    curl --silent --max-time 120 --output ~/reply --write-out '%{http_code}' \
        --header "Authorization: $2" --header 'Content-Type: application/json' --data "$3" "$1"
}

# n8n can say that it is ready before its webhooks are, and until then they are 404.
is_guarded() {
    [[ $(post "$1" guess '{}') == 403 ]]
}

# start_spec NAME TASKS [RUN]
start_spec() {
    post "$webhooks/specorch-start" "$secret" "$(jq --null-input --arg name "$1" --arg tasks "$2" \
        --argjson more "${3:-null}" '{$name, requirements: "", design: "", $tasks} + $more')"
}

# has_run TIMES NODE: whether n8n has run this node just so often.
has_run() {
    local times
    times=$(cat ~/.n8n/n8nEventLog*.log | jq --slurp --arg node "$2" \
        'map(select(.eventName == "n8n.node.finished" and .payload.nodeName == $node)) | length')
    ((times == $1))
}

# A workflow that stands in for the search service.
search_workflow() {
    jq --null-input '{
        id: "search", name: "search", settings: {executionOrder: "v1"},
        nodes: [
            {id: "query", name: "Query", type: "n8n-nodes-base.webhook", typeVersion: 2, position: [0, 0],
             webhookId: "search", parameters: {path: "search", responseMode: "responseNode", options: {}}},
            {id: "results", name: "Results", type: "n8n-nodes-base.respondToWebhook", typeVersion: 1.1,
             position: [240, 0], parameters: {respondWith: "json", options: {}, responseBody:
             "={{ { results: [{ title: $json.query.q, content: \"Turn it off and on\", url: \"https://example.com/fix\" }] } }}"}}
        ],
        connections: {Query: {main: [[{node: "Results", type: "main", index: 0}]]}}
    }'
}

# Its output goes to a file: n8n can spin for ever on a closed pipe.
n8n_command() {
    timeout 600 "$n8n/node_modules/.bin/n8n" "$@" >>~/n8n.log 2>&1 || fail "n8n $*"
}

start_n8n() {
    export N8N_LISTEN_ADDRESS=127.0.0.1 N8N_DIAGNOSTICS_ENABLED=false N8N_TEMPLATES_ENABLED=false \
        N8N_VERSION_NOTIFICATIONS_ENABLED=false N8N_COMMUNITY_PACKAGES_ENABLED=false \
        N8N_DYNAMIC_BANNERS_ENABLED=false N8N_LICENSE_AUTO_RENEW_ENABLED=false N8N_DISABLED_MODULES=mcp-registry
    jq --null-input --arg token "Bearer $token" --arg secret "$secret" '[
        {id: "specorchToken", name: "specorch token", data: {value: $token}},
        {id: "specorchWebhooks", name: "specorch webhooks", data: {value: $secret}}
    ] | map(.type = "httpHeaderAuth" | .data.name = "Authorization")' >~/credentials.json
    { cat "$repository"/config/n8n/*.json && search_workflow; } |
        sed "s|http://127.0.0.1:8888/search|$webhooks/search|" | jq --slurp . >~/workflows.json

    n8n_command import:credentials --input="$HOME/credentials.json"
    n8n_command import:workflow --input="$HOME/workflows.json"
    for id in $(jq --raw-output '.[].id' ~/workflows.json); do
        n8n_command publish:workflow --id="$id"
    done
    "$n8n/node_modules/.bin/n8n" start >>~/n8n.log 2>&1 &
    await "n8n $n8n_version is ready" curl --fail --max-time 10 http://127.0.0.1:5678/healthz/readiness
}

# The agent does every task but those of the spec `hard`, which it gets wrong.
start_specorch() {
    mkdir ~/project
    cd ~/project
    cat >~/agent.sh <<'END'
cat >>~/prompts.log
[ "$SPECORCH_ROLE" = implement ] || exit 0
if [ "$SPECORCH_SPEC" = hard ]; then echo wrong; else echo right; fi >"$SPECORCH_SPEC.txt"
END
    cat >specorch.toml <<END
agent = { kind = "command", command = ["sh", "$HOME/agent.sh"] }
suite = [{ runner = "command", command = ["sh", "-c", "! grep -s wrong hard.txt"] }]
gate.review = "off"
ralph.max_attempts = 0
sandbox.mode = "off"
http = { listen = "127.0.0.1:7878", rate_limit = 1000 }

[webhooks]
callback = "$webhooks/specorch-callback"
research = "$webhooks/specorch-research"
headers = { Authorization = "N8N_AUTHORIZATION" }
END
    SPECORCH_TOKEN=$token N8N_AUTHORIZATION=$secret "$1" serve >~/specorch.log 2>&1 &
    await "specorch is ready" curl --fail --max-time 10 http://127.0.0.1:7878/healthz
}

get() {
    curl --silent --fail --max-time 60 --header "Authorization: Bearer $token" "$api/$1"
}

trial() {
    start_n8n
    start_specorch "$1"
    local task=$'- [ ] 1. Build it\n' checkpoint=$'- [ ] 2. Checkpoint - Ensure all tests pass\n'

    for path in start callback research; do
        await "specorch-$path is up, and refuses a stranger" is_guarded "$webhooks/specorch-$path"
    done
    expect "an invalid spec is refused" "422 invalid_spec" "$(start_spec easy prose) $(jq -r .error.code ~/reply)"
    expect "a spec is started" "202 easy" "$(start_spec easy "$task$checkpoint") $(jq -r .spec ~/reply)"
    await "its callback reaches 'Done'" has_run 1 Done
    expect "its tasks are ticked" 2 "$(grep -c '\[x\]' .kiro/specs/easy/tasks.md)"
    expect "its name is taken" "409 conflict" "$(start_spec easy "$task") $(jq -r .error.code ~/reply)"

    expect "an attended spec is started" 202 "$(start_spec asks "$task$checkpoint" '{"run": {"unattended": false}}')"
    await "its callback reaches 'Waits for a person'" has_run 1 'Waits for a person'
    expect "its decision is answered" 200 \
        "$(post "$api/decisions/$(get status | jq -r '.decisions[0].id')" "Bearer $token" '{"answer": "proceed"}')"
    await "its next callback reaches 'Done'" has_run 2 Done

    expect "a spec that fails is started" 202 "$(start_spec hard "$task")"
    await "its callback reaches 'Blocked or failed'" has_run 1 'Blocked or failed'
    await "the research has reached the agent" grep 'Turn it off and on' ~/prompts.log

    post "$webhooks/specorch-callback" "$secret" '{"deliveryId": "twice", "state": "completed"}' >/dev/null
    await "a delivery reaches 'Done'" has_run 3 Done
    post "$webhooks/specorch-callback" "$secret" '{"deliveryId": "twice", "state": "completed"}' >/dev/null
    await "its repeat is received" has_run 6 'Drop repeats'
    post "$webhooks/specorch-callback" "$secret" '{"deliveryId": "last", "state": "waiting"}' >/dev/null
    await "a later delivery is through" has_run 2 'Waits for a person'
    await "the repeat was dropped" has_run 3 Done
}

if [[ ${1:-} == --inside ]]; then
    trial "$2"
    exit
fi

for program in bwrap curl jq; do
    command -v "$program" >/dev/null || { echo "$program is needed" >&2 && exit 1; }
done
install_n8n
[[ $# -gt 0 ]] || cargo build --manifest-path "$repository/Cargo.toml"
specorch=$(realpath "${1:-${CARGO_TARGET_DIR:-$repository/target}/debug/specorch}")
home=$(mktemp -d)
# When the trial ends, so does every process in its namespace.
bwrap --dev-bind / / --proc /proc --unshare-net --unshare-pid --die-with-parent --clearenv \
    --setenv HOME "$home" --setenv PATH "$node/bin:$PATH" --setenv SPECORCH_TOOLS "$SPECORCH_TOOLS" \
    "$repository/scripts/try-n8n.sh" --inside "$specorch"
rm -rf "$home"
echo "All three workflows work with n8n $n8n_version."
