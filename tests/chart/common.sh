# shellcheck shell=bash
# What the chart's tests share. They run in a scratch folder, with none of the user's Helm settings.
# shellcheck source=hack/lib/common.sh
source "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../hack/lib/common.sh"
source "$ROOT/hack/lib/packages.sh"
source "$ROOT/hack/lib/helm.sh"

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
unset "${!HELM_KUBE@}" HELM_NAMESPACE HELM_DRIVER
export KUBECONFIG=$scratch/cluster/kubeconfig KUBECACHEDIR=$scratch/kubectl-cache
export HELM_{CACHE,CONFIG,DATA}_HOME="$scratch/helm"

# Leaves chart.tgz, which has no link into the checkout.
package_chart() {
  quietly helm package "$ROOT/charts/shunter"
  mv shunter-*.tgz chart.tgz
}

# Shows a command's output only if it fails.
quietly() { "$@" &>output || die "$* failed: $(<output)"; }

# expect_refusal TEXT COMMAND...
expect_refusal() {
  if "${@:2}" &>output; then die "${*:2} succeeded"; fi
  grep -qE -- "$1" output || die "${*:2} did not say \"$1\": $(<output)"
}

expect_equal() { [[ $1 == "$2" ]] || die "line ${BASH_LINENO[0]}: expected \"$2\", got \"$1\""; }

run_tests() {
  local test
  for test; do
    say "$test"
    "$test"
  done
}
