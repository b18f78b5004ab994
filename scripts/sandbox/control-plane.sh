# shellcheck shell=bash disable=SC2154 # $scratch comes from lib.sh
# A throw-away etcd, API server and controller manager on loopback. There is no kubelet, so Pods are
# admitted and never run. Source it after lib.sh.

start_control_plane() {
  local home=$scratch/kube api etcd peer token
  need_conda kube kubernetes-server=1.34 kubernetes-client=1.34 etcd
  read -r api etcd peer < <(free_ports 3)
  mkdir "$home"
  token=$(openssl rand -hex 16)
  echo "$token,tester,tester,system:masters" >"$home/tokens"
  openssl genrsa -out "$home/signing.pem" 2048 2>/dev/null

  # From here on, kubectl can reach no other cluster.
  unset KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT
  export KUBECONFIG=$home/config KUBECACHEDIR=$home/cache
  {
    kubectl config set-cluster test --server "https://127.0.0.1:$api" --certificate-authority "$home/tls/apiserver.crt"
    kubectl config set-credentials test --token "$token"
    kubectl config set-context test --cluster test --user test
    kubectl config use-context test
  } >/dev/null

  etcd --name test --data-dir "$home/etcd" --unsafe-no-fsync \
    --{listen,advertise}-client-urls="http://127.0.0.1:$etcd" \
    --{listen,initial-advertise}-peer-urls="http://127.0.0.1:$peer" \
    --initial-cluster "test=http://127.0.0.1:$peer" &>"$home/etcd.log" &
  kube-apiserver --etcd-servers "http://127.0.0.1:$etcd" --cert-dir "$home/tls" \
    --{bind,advertise}-address=127.0.0.1 --secure-port "$api" --endpoint-reconciler-type none \
    --authorization-mode RBAC --token-auth-file "$home/tokens" --service-cluster-ip-range 10.96.0.0/24 \
    --service-account-issuer https://127.0.0.1 --service-account-{key,signing-key}-file="$home/signing.pem" \
    &>"$home/api.log" &
  await 120 kubectl get --request-timeout 3s --raw /readyz
  kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --controllers deployment,replicaset,serviceaccount,disruption \
    --flex-volume-plugin-dir "$home/plugins" &>"$home/controllers.log" &
  await 120 kubectl get --request-timeout 3s serviceaccount default
}
