#!/usr/bin/env bash
# Installs the official MCP clients at pinned versions, and with them searches, reads, cancels an
# order and hears of a reload.
# Needs python3 and micromamba (for Node.js 24). TOOLBOOTH_BINARY names the build to test.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

need_binary
need_python
need_node_packages

# In an empty folder, the server has no config and serves its manual.
cd "$scratch"
unset TOOLBOOTH_KEY
read -r port shop_port < <(free_ports 2)
url=http://127.0.0.1:$port/mcp
start_server "$port"

python "$root/scripts/interop/python_client.py" "$url" "$binary"
node node_clients.mjs "$url" "$binary"

HOME=$scratch mcp-inspector --cli "$url" --method tools/list --strict >inspector.json
grep -q docs_search inspector.json
echo "ok    Inspector: the schemas are portable"

# The servers on stdio share this config and its database.
mkdir shop
cd shop
cp "$root"/examples/orders/{toolbooth.toml,shop.sql} .
url=http://127.0.0.1:$shop_port/mcp
start_server "$shop_port"

python "$root/scripts/interop/python_orders.py" "$url" "$binary"
node --disable-warning=ExperimentalWarning ../node_orders.mjs "$url" "$binary"
