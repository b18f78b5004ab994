#!/usr/bin/env bash
# Installs other MCP servers at pinned versions, measures them beside toolbooth on loopback, and
# prints a Markdown table. See --help. Needs Linux, cargo, python3 and micromamba (for Node.js 24).
# TOOLBOOTH_BINARY names the build to measure, in place of a fresh release build.
# EARLIER_REVISION names the commit of this project to compare with.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

python_peers=(toolbox-server==1.15.0 mcp==2.4.1 uvicorn==0.58.0 uvloop==0.24.0 httptools==0.9.0)
node_peers=(@modelcontextprotocol/server@2.6.0 @modelcontextprotocol/node@2.1.2)
earlier=$(git -C "$root" rev-parse --short "${EARLIER_REVISION:-81101e6}^{commit}")

build_earlier() {
  mkdir "$scratch/earlier" "$tools/earlier"
  git -C "$root" archive "$earlier" | tar -x -C "$scratch/earlier"
  cargo build --release --locked --manifest-path "$scratch/earlier/Cargo.toml" --target-dir "$scratch/target"
  cp "$scratch/target/release/toolbooth" "$tools/earlier"
}

install_python_peers() {
  python3 -m venv "$tools/python-peers"
  "$tools/python-peers/bin/pip" install -q "${python_peers[@]}"
}

release_profile() {
  python3 -c 'import sys, tomllib
print(sorted((tomllib.load(sys.stdin.buffer)["profile"]["release"] | {"package": 0}).items()))' <"$1/Cargo.toml"
}

prepare() {
  [ "$(release_profile "$root")" = "$(release_profile "$root/bench")" ] ||
    fail "the baselines must be built as the product is: copy [profile.release] to bench/Cargo.toml"
  need_debian wrk
  need_conda node nodejs=24
  once python-peers "${python_peers[*]}" install_python_peers
  once node-peers "${node_peers[*]}" \
    npm install --silent --ignore-scripts --prefix "$tools/node-peers" "${node_peers[@]}"
  once earlier "$earlier" build_earlier
  cargo build --release --locked --manifest-path "$root/bench/Cargo.toml" --target-dir "$tools/baselines"
  [ -n "${TOOLBOOTH_BINARY:-}" ] || cargo build --release --locked --manifest-path "$root/Cargo.toml"
}

# Standard output is for the table alone.
databases=()
case " $* " in
*" --help "* | *" -h "*) ;;
*)
  prepare >&2
  databases=("$root/scripts/with-postgres.sh" "$root/scripts/with-mysql.sh")
  ;;
esac
binary=${TOOLBOOTH_BINARY:-${CARGO_TARGET_DIR:-$root/target}/release/toolbooth}
clean_up
PYTHONPATH=$root/scripts exec "${databases[@]}" python3 -P -m bench --binary "$binary" --tools "$tools" \
  --earlier "$earlier" "$@"
