#!/usr/bin/env bash
# The life of a release of the packaged chart, on a real control plane with simulated nodes. Each step builds on the
# one before.
#
# usage: tests/chart/install_test.sh HELM_MAJOR_VERSION SHUNTER SHUNTER_SIM
readonly MAJOR=$1
SHUNTER=$(realpath "$2") SIMULATOR=$(realpath "$3")
# shellcheck source=tests/chart/cluster.sh
source "$(dirname "$(realpath "$0")")/cluster.sh"

readonly JOB_CRD=crd/trainjobs.trainer.kubeflow.org
readonly EVERYTHING=(--namespace "$NS" --values "$ROOT/tests/chart/everything.yaml")

# Pods that break the restricted level are never created, so a finished rollout shows that these keep to it.
await_rollout() { quietly kubectl -n $NS rollout status deployment/shunter --timeout=120s; }

# Every object that must outlive the release, by UID.
survivors() {
  kubectl get crd,trainjobs,clustertrainingruntimes,acceleratorpools,acceleratorreservations,pods -n default \
    -o 'jsonpath={range .items[*]}{.kind} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}'
}

short_names() { kubectl get $JOB_CRD -o 'jsonpath={.spec.names.shortNames}'; }

test_takes_over_crds_that_kubectl_applied() {
  local flags=(--take-ownership)
  if ((MAJOR == 4)); then flags+=(--force-conflicts); fi
  expect_refusal 'cannot be imported into the current release' helm install shunter chart.tgz -n $NS
  quietly helm install shunter chart.tgz -n $NS "${flags[@]}"
  expect_equal "$(kubectl get $JOB_CRD -o 'jsonpath={.metadata.annotations.meta\.helm\.sh/release-name}')" shunter
  quietly helm uninstall shunter -n $NS --wait
  quietly kubectl delete -f "$ROOT/crds"
}

test_installs_on_an_empty_cluster() {
  quietly helm install shunter chart.tgz "${EVERYTHING[@]}" --wait
  await_rollout
  expect_equal "$(kubectl -n $NS get deployment shunter -o 'jsonpath={.status.readyReplicas}')" 2
  eventually kubectl -n $NS wait pdb/shunter --for='jsonpath={.status.disruptionsAllowed}=1' --timeout=0
  kubectl -n $NS get configmap shunter-dashboard -o 'jsonpath={.data.shunter\.json}' |
    jq -e --slurpfile source "$ROOT/charts/shunter/dashboards/shunter.json" '. == $source[0]' >/dev/null
  # The specs went through Helm's YAML functions, and must have come out unchanged.
  diff <(kubectl get -f "$ROOT/crds" -o json | jq '.items[].spec') \
    <(kubectl replace --dry-run=server -f "$ROOT/crds" -o json | jq '.items[]? // . | .spec')
}

test_an_editor_runs_a_job() {
  quietly kubectl create rolebinding editor --clusterrole edit --user editor
  eventually as_user editor create -f "$ROOT/examples/fallback.yaml"
  start_operator
  eventually kubectl wait trainjob/llama --for='jsonpath={.status.phase}=Running' --timeout=0
  stop_daemon operator
  quietly as_user editor annotate trainjob llama note=mine
  quietly as_user editor delete trainjob llama --dry-run=server
  quietly as_user editor get clustertrainingruntime torch-distributed
}

test_users_can_do_no_more() {
  quietly kubectl create rolebinding viewer --clusterrole view --user viewer
  eventually as_user viewer get trainjobs,trainingruntimes
  expect_refusal Forbidden as_user viewer delete trainjob llama
  eventually as_user stranger get configmap kubeflow-trainer-public -n kubeflow-system
  expect_refusal Forbidden as_user stranger get configmaps -n kubeflow-system
  expect_refusal Forbidden as_user stranger get trainjobs
  expect_refusal Forbidden as_user editor get trainjobs -n $NS
  expect_refusal Forbidden as_user editor delete clustertrainingruntime torch-distributed
  expect_refusal 'cannot patch resource "trainjobs/status"' as_user editor patch \
    -f "$ROOT/examples/fallback.yaml" --subresource status --type merge -p '{"status": {"phase": "Complete"}}'
}

test_only_an_administrator_writes_pools_and_reservations() {
  local file
  cat >pool.yaml <<'END'
{apiVersion: shunter.dev/v1alpha1, kind: AcceleratorPool, metadata: {name: lab}, spec: {nodeSelector: {room: lab}}}
END
  cat >reservation.yaml <<'END'
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorReservation
metadata: {name: mine}
spec: {pool: lab, count: 8, namespaces: [default]}
END
  cat >team.yaml <<'END'
apiVersion: shunter.dev/v1alpha1
kind: Team
metadata: {name: mine}
spec: {namespaces: [default], weight: 100}
END
  quietly kubectl create clusterrolebinding owner --clusterrole admin --user owner
  quietly kubectl create clusterrolebinding planner --clusterrole shunter-manage-pools --user planner
  eventually as_user owner get trainjobs --all-namespaces
  for file in pool.yaml reservation.yaml team.yaml; do
    expect_refusal Forbidden as_user editor create -f $file
    expect_refusal Forbidden as_user owner create -f $file
    eventually as_user planner create -f $file
    quietly as_user viewer get -f $file
    expect_refusal Forbidden as_user owner label -f $file team=mine
    expect_refusal Forbidden as_user owner delete -f $file
    expect_refusal 'cannot patch resource "[a-z]*/status"' as_user planner patch -f $file \
      --subresource status --type merge -p '{"status": {"reason": "Ready"}}'
  done
  for user in editor owner planner; do
    expect_refusal Forbidden as_user $user delete deviceusage shunter
    expect_refusal Forbidden as_user $user delete schedulerreport shunter
    expect_refusal Forbidden as_user $user replace --raw /apis/shunter.dev/v1alpha1/deviceusages/shunter -f - <<<'{}'
  done
}

test_an_upgrade_changes_the_crds() {
  tar -xzf chart.tgz
  sed -i 's/^    singular: trainjob$/&\n    shortNames: [upgraded]/' shunter/files/crds/trainjobs.yaml
  quietly helm upgrade shunter ./shunter "${EVERYTHING[@]}"
  expect_equal "$(short_names)" '["upgraded"]'
}

test_the_work_outlives_the_release() {
  local before
  before=$(survivors)
  expect_equal "$(grep -c '^Pod ' <<<"$before")" 2
  quietly helm upgrade shunter chart.tgz "${EVERYTHING[@]}" --set crds.enabled=false
  expect_equal "$(survivors)" "$before"
  quietly helm upgrade shunter chart.tgz "${EVERYTHING[@]}"
  quietly helm uninstall shunter -n $NS --wait
  expect_equal "$(kubectl get deployments,clusterroles -A -l app.kubernetes.io/name=shunter -o name)" ""
  expect_equal "$(survivors)" "$before"
  quietly helm install shunter chart.tgz "${EVERYTHING[@]}" --wait
  expect_equal "$(survivors)" "$before"
  quietly helm uninstall shunter -n $NS --wait
}

test_kubectl_applies_the_rendered_chart() {
  quietly kubectl delete -f "$ROOT/crds"
  helm template shunter chart.tgz "${EVERYTHING[@]}" | quietly kubectl apply -f -
  await_rollout
  expect_equal "$(kubectl get $JOB_CRD -o 'jsonpath={.metadata.annotations.argocd\.argoproj\.io/sync-options}')" \
    Prune=false,Delete=false
}

have jq || install_packages jq
install_helm "$MAJOR"
package_chart
start_cluster
run_tests test_takes_over_crds_that_kubectl_applied test_installs_on_an_empty_cluster test_an_editor_runs_a_job \
  test_users_can_do_no_more test_only_an_administrator_writes_pools_and_reservations \
  test_an_upgrade_changes_the_crds test_the_work_outlives_the_release test_kubectl_applies_the_rendered_chart
