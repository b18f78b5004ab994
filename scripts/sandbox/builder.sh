#!/usr/bin/env bash
# Makes localhost/toolbooth-builder, a stand-in for the official Rust image on a machine that can
# reach no image registry: a minimal Debian, a C compiler and this machine's Rust. Needs root.
# Usage: builder.sh FOLDER      FOLDER holds buildah's storage.
set -euo pipefail

work=$1 system=$1/system
buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)
if "${buildah[@]}" inspect --type image localhost/toolbooth-builder >/dev/null 2>&1; then exit 0; fi

# shellcheck source=/dev/null
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016 # a field of apt's
mirrors=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $release")
debootstrap --variant=minbase --include=ca-certificates,gcc,libc6-dev "$release" "$system" "${mirrors%%$'\n'*}" >/dev/null
toolchain=$(rustc --print sysroot)
cp -a "$toolchain/bin" "$toolchain/lib" "$system/usr/local/"

container=$("${buildah[@]}" from scratch)
"${buildah[@]}" copy -q "$container" "$system" /
"${buildah[@]}" config --env PATH=/usr/local/bin:/usr/bin:/bin --env CARGO_HOME=/usr/local/cargo "$container"
"${buildah[@]}" commit -q --rm "$container" localhost/toolbooth-builder
rm -rf "$system"
