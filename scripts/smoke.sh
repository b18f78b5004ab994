#!/usr/bin/env bash
# Checks a running toolbooth with curl: both dialects, and the error codes. It changes nothing.
# Usage: [TOOLBOOTH_KEY=...] smoke.sh [URL]      The default URL is http://127.0.0.1:8080.
set -uo pipefail

url=${1:-http://127.0.0.1:8080}
url=${url%/}
url=${url%/mcp}/mcp
key=${TOOLBOOTH_KEY:-}
passed=0 failed=0

# check NAME STATUS TEXT BODY [HEADER...]: posts BODY, and expects that status and text in return.
check() {
  local header reply arguments=()
  for header in 'Content-Type: application/json' "${@:5}"; do arguments+=(-H "$header"); done
  # The key goes by standard input, since other users can read a command line.
  reply=$(echo "${key:+Authorization: Bearer $key}" |
    curl -sS --max-time 30 -w ' %{http_code}' -H @- "${arguments[@]}" --data-binary "$4" "$url" 2>&1)
  if [[ $reply == *"$3"*" $2" ]]; then
    echo "ok    $1"
    passed=$((passed + 1))
  else
    printf 'FAIL  %s: expected HTTP %s with %s, got %s: %.300q\n' "$1" "$2" "$3" "${reply##* }" "${reply% *}"
    failed=$((failed + 1))
  fi
}

# request METHOD PARAMS
request() {
  printf '{"jsonrpc":"2.0","id":7,"method":"%s","params":{%s}}' "$1" "${2:-}"
}

check 'plain: list_tools' 200 '"identifier":"server_clock"' "$(request list_tools)"
lists_search=$(check '' 200 '"identifier":"docs_search"' "$(request list_tools)")
check 'plain: server_clock' 200 '"id":7,"result":{"utc":"2' "$(request call_tool '"toolId":"server_clock"')"
if [[ $lists_search == ok* ]]; then
  check 'plain: docs_search' 200 '"hits":[' "$(request call_tool '"toolId":"docs_search","inputs":{"keyword":"how to start"}')"
fi
check 'plain: a batch' 200 '},{"jsonrpc":"2.0","id":7,"result"' "[$(request list_tools),$(request list_tools)]"
check 'plain: a notification' 202 '' '{"jsonrpc":"2.0","method":"list_tools"}'

check 'error: not JSON' 400 '"code":-32700' '{"jsonrpc":'
check 'error: not a request' 400 '"code":-32600' '{"id":7}'
check 'error: unknown method' 400 '"code":-32601' "$(request no_such_method)"
check 'error: unknown tool' 400 '"code":-32602' "$(request call_tool '"toolId":"no_such_tool"')"
check 'error: bad inputs' 400 '"code":-32602' "$(request call_tool '"toolId":"server_clock","inputs":{"timezone":"Mars"}')"

old='MCP-Protocol-Version: 2025-11-25'
hello='"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"smoke","version":"1"}'
check 'MCP 2025-11-25: initialize' 200 '"protocolVersion":"2025-11-25"' "$(request initialize "$hello")"
check 'MCP 2025-11-25: tools/list' 200 '"name":"server_clock"' "$(request tools/list)" "$old"
check 'MCP 2025-11-25: tools/call' 200 '"structuredContent":{"utc"' "$(request tools/call '"name":"server_clock"')" "$old"

new='MCP-Protocol-Version: 2026-07-28'
meta='"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}'
call=$(request tools/call "\"name\":\"server_clock\",$meta")
check 'MCP 2026-07-28: server/discover' 200 '"supportedVersions"' "$(request server/discover "$meta")" "$new" 'Mcp-Method: server/discover'
check 'MCP 2026-07-28: tools/call' 200 '"structuredContent":{"utc"' "$call" "$new" 'Mcp-Method: tools/call' 'Mcp-Name: server_clock'
check 'MCP 2026-07-28: a missing header' 400 '"code":-32020' "$call" "$new"
check 'MCP: an unknown revision' 400 '"code":-32022' "$(request tools/list)" 'MCP-Protocol-Version: 1999-01-01'

check 'guard: a foreign Origin' 403 'allowed_origins' "$(request list_tools)" 'Origin: https://foreign.invalid'
if [ -n "$key" ]; then
  key='' check 'guard: no key' 401 'Bearer' "$(request list_tools)"
fi

echo "smoke: $passed passed, $failed failed"
[ "$failed" = 0 ]
