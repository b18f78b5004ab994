#!/usr/bin/env bash
# Deploys the base and then the overlay to a real API server, with deploy.sh and warnings as errors.
# No Pod runs: this script plays the kubelet, with a local process that has the Pod's config and key.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=scripts/sandbox/control-plane.sh
. "$root/scripts/sandbox/control-plane.sh"

need_debian jq openssl
need_binary
start_control_plane
kube() { kubectl --namespace toolbooth "$@"; }
key() { kube get secret toolbooth -o 'go-template={{.data.key | base64decode}}'; }
pods() { kube get pods -o json | jq --arg image "$image" '[.items[] | select(.spec.containers[0].image == $image)]'; }
is_admitted() { pods | jq -e 'length > 0'; }

# Starts the server on the config that the Pod mounts, and expects each probe to succeed.
run_pod() {
  local name path
  name=$(pods | jq -r '.[0].spec.volumes[] | select(.name == "config").configMap.name')
  kube get configmap "$name" -o json | jq -r '.data["toolbooth.toml"]' | sed "s|\"/git/|\"$scratch/git/|" >"$scratch/pod.toml"
  TOOLBOOTH_KEY=$(key) TOOLBOOTH_CONFIG=$scratch/pod.toml start_server "$port"
  # The API server does not notice a probe that names a port which is not there.
  pods | jq -e '.[0].spec.containers[0] | [.ports[] | select(.containerPort == 8080).name] ==
    ([(.startupProbe, .readinessProbe, .livenessProbe).httpGet.port] | unique)' >/dev/null || fail "a probe names no port"
  for path in $(pods | jq -r '.[0].spec.containers[0] | (.startupProbe, .readinessProbe, .livenessProbe).httpGet.path'); do
    curl -fsS -o /dev/null -H 'Host: pod.test' "http://127.0.0.1:$port$path"
  done
}

# deploy IMAGE KUSTOMIZATION
deploy() {
  local pod deploying ready='{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}'
  image=$1 port=$(free_ports 1)
  TOOLBOOTH_URL=http://127.0.0.1:$port "$root/scripts/deploy.sh" "$1" "$root/$2" >"$scratch/deploy.log" &
  deploying=$!
  await 60 is_admitted
  run_pod
  while kill -0 "$deploying" 2>/dev/null; do
    for pod in $(pods | jq -r '.[] | select(.status.phase == "Pending").metadata.name'); do
      kube patch pod "$pod" --subresource status -p "$ready" >/dev/null
    done
    sleep 0.3
  done
  wait "$deploying" || fail "deploy.sh failed: $(cat "$scratch/deploy.log")"
  grep -q 'ok    plain: docs_search' "$scratch/deploy.log" || fail "$2 serves no documents"
  [ "$(pods | jq length)" = 2 ] || fail "$2 does not have two Pods"
  echo "ok    $2: accepted, two Pods admitted, rolled out, smoke script passed"
}

deploy registry.test/toolbooth:1 k8s
first_key=$(key)
mkdir -p "$scratch/git/sync/.worktrees/1"
echo 'How to start' >"$scratch/git/sync/.worktrees/1/start.md"
ln -s .worktrees/1 "$scratch/git/sync/current"
deploy registry.test/toolbooth:2 k8s/overlays/production
[ "$(key)" = "$first_key" ] || fail "the second deployment replaced the key"

await 30 kube wait --timeout 1s --for 'jsonpath={.status.currentHealthy}=2' poddisruptionbudget/toolbooth
echo "ok    the disruption budget covers both Pods"
kube run control --image unrestricted --dry-run=server 2>"$scratch/control.log" && fail "Pod Security is not enforced"
grep -q 'violates PodSecurity' "$scratch/control.log"
echo "ok    control: a Pod that is not restricted is refused"
