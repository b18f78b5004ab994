#!/usr/bin/env bash
# Builds the container image with docker or podman, and with --push sends it to its registry.
# Usage: build-image.sh [--push] [IMAGE]      The default name is toolbooth:VERSION.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

push=
if [ "${1:-}" = --push ]; then push=yes && shift; fi
engine=$(container_engine) || fail "neither docker nor podman can run containers here"
describe_build
image=${1:-toolbooth:$version}

# podman's own format has no place for the health check.
BUILDAH_FORMAT=docker "$engine" build "${build_arguments[@]}" -t "$image" "$root"
[ -z "$push" ] || "$engine" push "$image"
echo "$image"
