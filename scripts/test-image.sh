#!/usr/bin/env bash
# Builds the Dockerfile, runs the image locked down, and runs the smoke script against it. With no
# container engine, it builds with buildah and runs under bubblewrap, which needs root on Debian.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

most_bytes=40000000
image=localhost/toolbooth:test
port=$(free_ports 1)
export TOOLBOOTH_KEY=key-of-the-image-test
chmod 755 "$scratch"
cp -r "$root/docs" "$scratch/docs"

# Each way sets $bytes and $container, a process that passes SIGTERM on, and defines is_healthy.
with_engine() {
  "$root/scripts/build-image.sh" "$image"
  bytes=$("$engine" image inspect --format '{{.Size}}' "$image")
  "$engine" run --rm --name "toolbooth-test-$port" --read-only --cap-drop ALL --security-opt no-new-privileges \
    -p "127.0.0.1:$port:8080" -e TOOLBOOTH_KEY -v "$scratch/docs:/docs:ro" "$image" serve --docs /docs 2>"$scratch/log" &
  container=$!
  is_healthy() { "$engine" exec "toolbooth-test-$port" /toolbooth health; }
}

with_sandbox() {
  local work=${TOOLBOOTH_IMAGE_WORK:-/var/tmp/toolbooth-image} name
  local buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)
  need_debian buildah debootstrap bubblewrap
  mkdir -p "$work"/{cargo,tmp}
  "$root/scripts/sandbox/builder.sh" "$work"
  # The crates are mounted in, so that the build needs no network and the Dockerfile no change.
  (cd "$work/cargo" && cargo vendor --locked --manifest-path "$root/Cargo.toml" vendor 2>/dev/null) |
    sed 's|^directory = .*|directory = "/usr/local/cargo/vendor"|' >"$work/cargo/config.toml"
  describe_build
  TMPDIR=$work/tmp "${buildah[@]}" build --isolation chroot --pull-never --format docker "${build_arguments[@]}" \
    --build-arg BUILDER=localhost/toolbooth-builder -v "$work/cargo:/usr/local/cargo" -t "$image" "$root"
  name=$("${buildah[@]}" from --pull-never "$image")
  cp -a "$("${buildah[@]}" mount "$name")" "$scratch/root"
  "${buildah[@]}" rm "$name" >/dev/null
  "${buildah[@]}" inspect --type image "$image" >"$scratch/image.json"
  bytes=$(du -sb "$scratch/root" | cut -f1)
  mkdir "$scratch"/root/{proc,dev,docs}
  # It shares this machine's network, so it must keep to loopback.
  export TOOLBOOTH_LISTEN=127.0.0.1:$port
  "$root/scripts/sandbox/run_image.py" "$scratch" serve --docs /docs 2>"$scratch/log" &
  container=$!
  is_healthy() { "$root/scripts/sandbox/run_image.py" "$scratch" --healthcheck; }
}

if engine=$(container_engine); then with_engine; else with_sandbox; fi
[ "$bytes" -le $most_bytes ] || fail "the image has $bytes bytes, over $most_bytes"
await 60 is_healthy
"$root/scripts/smoke.sh" "http://127.0.0.1:$port"
kill -TERM "$container"
wait "$container" || fail "it exited with status $?: $(cat "$scratch/log")"
if grep -v '"level":"INFO"' "$scratch/log"; then fail "the log has more than information"; fi
echo "ok    the image has $bytes bytes unpacked, is healthy on a read-only root, and exits 0 on SIGTERM"
