# shellcheck shell=bash
# A real control plane with simulated nodes. No kubelet runs the operator's pods, so the operator runs here, with the
# release's account and ConfigMap. SHUNTER and SIMULATOR name the two programs.
# shellcheck source=tests/chart/common.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/common.sh"
source "$ROOT/hack/lib/daemons.sh"

readonly NS=shunter-system

clean_up() {
  stop_daemon operator
  stop_daemon simulator
  if [[ -d cluster ]]; then "$ROOT/hack/cluster" down cluster; fi
  rm -rf "$scratch"
}

eventually() { await_daemon simulator "$@" || die "never succeeded: $*: $("$@" 2>&1; cat operator.log 2>/dev/null)"; }

start_cluster() {
  "$ROOT/hack/cluster" up cluster --owner $$
  PATH=$scratch/cluster/bin:$PATH
  start_daemon simulator "$SIMULATOR" --kubeconfig "$KUBECONFIG" --nodes cpu=1,h100=2
  quietly kubectl create namespace $NS
  quietly kubectl label namespace $NS pod-security.kubernetes.io/enforce=restricted
}

start_operator() {
  cp "$KUBECONFIG" operator.kubeconfig
  quietly kubectl --kubeconfig operator.kubeconfig config set-credentials operator \
    --token "$(kubectl -n $NS create token shunter)"
  quietly kubectl --kubeconfig operator.kubeconfig config set-context --current --user operator --namespace $NS
  kubectl -n $NS get configmap shunter -o 'jsonpath={.data.config\.yaml}' >config.yaml
  start_daemon operator "$SHUNTER" run --kubeconfig operator.kubeconfig --config config.yaml \
    --metrics-bind-address=0 --health-probe-bind-address=0
}

as_user() { kubectl --as "$@"; }

trap clean_up EXIT
