#!/usr/bin/env bash
# Replaces two replicas one by one behind haproxy, under tools/call load, with no retries and no
# affinity. No request may fail. A control that does not drain must lose some.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

enough=20000
need_debian haproxy wrk
need_binary
cd "$scratch"
export TOOLBOOTH_KEY=key-of-the-rollout-test RUST_LOG=warn
read -r front first second < <(free_ports 3)
declare -A replicas

cat >haproxy.cfg <<CONFIG
global
  maxconn 100
frontend front
  mode http
  bind 127.0.0.1:$front
  timeout client 60s
  default_backend replicas
backend replicas
  mode http
  balance roundrobin
  retries 0
  timeout connect 5s
  timeout server 60s
  timeout check 5s
  option httpchk GET /readyz
  server first 127.0.0.1:$first check inter 250ms fall 1 rise 1
  server second 127.0.0.1:$second check inter 250ms fall 1 rise 1
CONFIG

# The session was opened on one replica. Only an answer shaped for its revision counts as served.
cat >load.lua <<'LUA'
wrk.method = "POST"
wrk.body = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"server_clock"}}'
wrk.headers["Authorization"] = "Bearer " .. os.getenv("TOOLBOOTH_KEY")
wrk.headers["Mcp-Session-Id"] = os.getenv("SESSION")
local only
wrong = 0
function setup(thread) only = thread end
function response(status, _, body)
  if status ~= 200 or not body:find('"structuredContent":{"utc"', 1, true) then wrong = wrong + 1 end
end
function done(summary)
  local e = summary.errors
  print(("result %d %d"):format(summary.requests, only:get("wrong") + e.connect + e.read + e.write + e.timeout))
end
LUA

start_replica() {
  start_server "$1" --workers 1 --drain-seconds "$drain"
  replicas[$1]=$server
}

has_served() {
  curl -fs -H "Authorization: Bearer $TOOLBOOTH_KEY" "http://127.0.0.1:$1/metrics" |
    awk -v enough="$2" '/^toolbooth_calls_total/ { sum += $2 } END { exit sum < enough }'
}

# roll DRAIN_SECONDS CALLS: each of four processes serves CALLS. Sets $requests and $failures.
roll() {
  local port load proxy hello='{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}'
  drain=$1
  start_replica "$first"
  start_replica "$second"
  haproxy -db -f haproxy.cfg 2>haproxy.log &
  proxy=$!
  await 30 curl -fs "http://127.0.0.1:$front/readyz"
  SESSION=$(curl -fs -o /dev/null -w '%header{mcp-session-id}' -H "Authorization: Bearer $TOOLBOOTH_KEY" \
    -d "$hello" "http://127.0.0.1:$first/mcp") \
    wrk -t1 -c8 -d180s --timeout 20s -s load.lua "http://127.0.0.1:$front/mcp" >wrk.log &
  load=$!
  for port in "$first" "$second"; do
    await 60 has_served "$port" "$2"
    kill -TERM "${replicas[$port]}"
    wait "${replicas[$port]}" || fail "a replica exited with status $?"
    start_replica "$port"
    await 60 has_served "$port" "$2"
  done
  kill -INT "$load" || fail "the load ended before the rollout"
  wait "$load"
  { kill -KILL "$proxy" "${replicas[@]}" && wait; } 2>/dev/null
  read -r _ requests failures < <(grep '^result' wrk.log)
}

roll 2 $((enough / 4))
if [ "$failures" != 0 ] || [ "$requests" -lt $enough ]; then fail "$failures of $requests requests failed"; fi
echo "ok    with the drain: 0 of $requests requests failed"
roll 0 1000
[ "$failures" -gt 0 ] || fail "the control lost no request, so this test proves nothing"
echo "ok    control, with no drain: $failures of $requests requests failed"
