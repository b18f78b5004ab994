#!/usr/bin/env bash
# Runs the official MCP conformance suite on examples/conformance, and prints each revision's score.
# Needs micromamba (for Node.js 24). With TOOLBOOTH_BINARY, it uses the example built beside that.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

need_debian curl jq
need_binary
need_node_packages

cd "$scratch"
unset TOOLBOOTH_KEY
port=$(free_ports 1)
"$(dirname "$binary")/examples/conformance" "127.0.0.1:$port" 2>server.log &
await 60 curl -fs "http://127.0.0.1:$port/readyz"

# passes REVISION SCENARIO: a warning counts as a failure, and so does a scenario that checked nothing.
passes() {
  jq -e 'any(.status == "SUCCESS") and all(.status != "FAILURE" and .status != "WARNING")' \
    "$1/server-$2"-2???-*/checks.json >/dev/null
}

# check REVISION LEAST [SCENARIO...]: runs the required scenarios. The suite also runs some that it
# does not score, and those named here have to pass too.
check() {
  local scenario required passed=0
  conformance server --url "http://127.0.0.1:$port/mcp" --output-dir "$1" --requirements "$1" \
    --expected-failures "$root/scripts/conformance/$1.yaml" >suite.log 2>&1 ||
    fail "conformance $1: $(sed -n '/=== SUMMARY/,$p' suite.log | grep . || cat suite.log)"
  mapfile -t required < <(sed -n '/^server:/,/^$/s/^  - //p' \
    "node_modules/@modelcontextprotocol/conformance/requirements/$1.yaml")
  for scenario in "${required[@]}"; do
    if passes "$1" "$scenario"; then passed=$((passed + 1)); fi
  done
  [ "$passed" -ge "$2" ] || fail "conformance $1: only $passed of ${#required[@]} required scenarios pass"
  echo "ok    conformance $1: $passed of ${#required[@]} required scenarios"
  for scenario in "${@:3}"; do
    passes "$1" "$scenario" || fail "conformance $1: $(cat "$1/server-$scenario"-2???-*/checks.json)"
    echo "ok    conformance $1: $scenario"
  done
}

check 2025-11-25 27
check 2026-07-28 33 http-header-validation http-custom-header-server-validation
