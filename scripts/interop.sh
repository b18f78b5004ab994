#!/usr/bin/env bash
# Installs the official MCP clients at pinned versions, and searches and reads with each.
# Needs python3 and micromamba (for Node.js 24). TOOLBOOTH_BINARY names the build to test.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

packages=(
  @modelcontextprotocol/client@2.6.0
  sdk-1.32@npm:@modelcontextprotocol/sdk@1.32.3
  sdk-1.17@npm:@modelcontextprotocol/sdk@1.17.5
  sdk-1.12@npm:@modelcontextprotocol/sdk@1.12.3
  sdk-1.7@npm:@modelcontextprotocol/sdk@1.7.0
  @modelcontextprotocol/inspector@2.19.0
  @modelcontextprotocol/conformance@0.2.0-alpha.12
)
need_binary
need_python
need_conda node nodejs=24
once clients "${packages[*]}" npm install --silent --ignore-scripts --prefix "$tools/clients" "${packages[@]}"
PATH=$tools/clients/node_modules/.bin:$PATH

# In an empty folder, the server has no config and serves its manual.
cd "$scratch"
unset TOOLBOOTH_KEY
port=$(free_ports 1)
url=http://127.0.0.1:$port/mcp
start_server "$port"

python "$root/scripts/interop/python_client.py" "$url" "$binary"

ln -s "$tools/clients/node_modules" .
cp "$root/scripts/interop/node_clients.mjs" .
node node_clients.mjs "$url" "$binary"

HOME=$scratch mcp-inspector --cli "$url" --method tools/list --strict >inspector.json
grep -q docs_search inspector.json
echo "ok    Inspector: the schemas are portable"

for run in 2025-11-25:{server-initialize,ping,tools-list,resources-list,dns-rebinding-protection} \
  2026-07-28:{tools-list,resources-list,http-header-validation,dns-rebinding-protection}; do
  conformance server --url "$url" --spec-version "${run%:*}" --scenario "${run#*:}" >suite.log 2>&1 ||
    fail "conformance $run: $(cat suite.log)"
  echo "ok    conformance $run: $(grep '^Passed' suite.log)"
done
