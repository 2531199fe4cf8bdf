#!/usr/bin/env bash
# The move that docs/kubeflow.md describes, from a release of stand-in/ that owns the CRDs. Each step builds on the one
# before.
#
# usage: tests/chart/handover_test.sh HELM_MAJOR_VERSION SHUNTER SHUNTER_SIM
readonly MAJOR=$1
SHUNTER=$(realpath "$2") SIMULATOR=$(realpath "$3")
# shellcheck source=tests/chart/cluster.sh
source "$(dirname "$(realpath "$0")")/cluster.sh"

readonly OLD_NS=kubeflow-system TRAINER=trainer.kubeflow.org/trainjob-controller
TAKE_OVER=(--take-ownership)
if ((MAJOR == 4)); then TAKE_OVER+=(--force-conflicts); fi

# usage: submit NAME MANAGER
submit() {
  kubectl create -f - <<END
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: $1}
spec: {managedBy: $2, runtimeRef: {name: torch-distributed}, trainer: {numNodes: 1}}
END
}

field_of() { kubectl get "$1" -o "jsonpath={$2}" "${@:3}"; }

await_phase() { eventually kubectl wait "trainjob/$1" --for="jsonpath={.status.phase}=$2" --timeout=0; }

expect_untouched() { expect_equal "$(field_of "trainjob/$1" .status)" ""; }

survivors() {
  kubectl get crd,trainjobs,jobsets,clustertrainingruntimes,pods \
    -o 'jsonpath={range .items[*]}{.kind} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}'
}

is_guarded() { [[ $(kubectl delete "$1" --dry-run=server 2>&1) == *hack/retire-release* ]]; }

install_earlier_release() {
  quietly kubectl delete -f "$ROOT/crds"
  quietly helm install trainer "$ROOT/tests/chart/stand-in" -n $OLD_NS --create-namespace
  eventually kubectl get trainjobs,clustertrainingruntimes,jobsets
  quietly helm upgrade trainer "$ROOT/tests/chart/stand-in" -n $OLD_NS
  for job in finished running waiting; do quietly submit $job $TRAINER; done
  quietly kubectl patch trainjob finished --subresource status --type merge --patch '{"status": {
    "conditions": [{"type": "Complete", "status": "True", "reason": "AllJobsCompleted", "message": "done",
                    "lastTransitionTime": "2026-01-02T03:04:05Z"}]}}'
  quietly kubectl create -f - <<END
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: running
  ownerReferences:
    - apiVersion: trainer.kubeflow.org/v1alpha1
      kind: TrainJob
      name: running
      uid: $(field_of trainjob/running .metadata.uid)
      controller: true
END
}

install_beside() {
  quietly helm install shunter chart.tgz -n $NS "${TAKE_OVER[@]}" --set manageAllJobs=false
  eventually is_guarded crd/trainjobs.trainer.kubeflow.org
}

test_runs_only_its_own_jobs_beside_the_earlier_release() {
  install_beside
  start_operator
  quietly submit trial shunter.dev/controller
  await_phase trial Running
  expect_equal "$(kubectl get pods -o 'jsonpath={.items[*].spec.containers[*].image}')" example.com/earlier
  expect_untouched running
  expect_untouched waiting
  expect_equal "$(field_of configmap/kubeflow-trainer-public .data.kubeflow_trainer_version -n $OLD_NS)" earlier
}

test_takes_the_rest_but_for_the_job_with_a_job_set() {
  stop_daemon operator
  quietly helm upgrade shunter chart.tgz -n $NS --set manageAllJobs=true
  start_operator
  await_phase waiting Running
  await_phase finished Complete
  expect_untouched running
  expect_equal "$(field_of trainjob/trial .status.attempt)" 1
  expect_equal "$(kubectl get pods -o name | wc -l)" 2
  is_guarded clustertrainingruntime/torch-distributed || die "the upgrade dropped the guard"
}

expect_retired() {
  expect_refusal 'not found' helm status trainer -n $OLD_NS
  expect_refusal NotFound kubectl get serviceaccount earlier-controller -n $OLD_NS
  eventually kubectl delete crd/trainjobs.trainer.kubeflow.org --dry-run=server
}

test_retiring_the_earlier_release_loses_nothing() {
  local before
  before=$(survivors)
  expect_refusal "Shunter's own release" "$ROOT/hack/retire-release" shunter $NS
  quietly "$ROOT/hack/retire-release" trainer $OLD_NS
  expect_retired
  expect_equal "$(survivors)" "$before"
  quietly as_user stranger get configmap kubeflow-trainer-public -n $OLD_NS
  quietly helm upgrade shunter chart.tgz -n $NS
  expect_equal "$(kubectl get validatingadmissionpolicies -o name)" ""
  quietly kubectl delete jobset running
  await_phase running Running
}

test_a_hasty_uninstall_loses_nothing_either() {
  local before
  stop_daemon operator
  quietly helm uninstall shunter -n $NS
  quietly kubectl delete configmap kubeflow-trainer-public -n $OLD_NS
  quietly kubectl delete pods --all --force
  install_earlier_release
  install_beside
  before=$(survivors)
  expect_refusal 'failed to delete release' helm uninstall trainer -n $OLD_NS
  expect_equal "$(survivors)" "$before"
  quietly "$ROOT/hack/retire-release" trainer $OLD_NS
  expect_retired
  expect_equal "$(survivors)" "$before"
}

install_helm "$MAJOR"
package_chart
start_cluster
install_earlier_release
run_tests test_runs_only_its_own_jobs_beside_the_earlier_release test_takes_the_rest_but_for_the_job_with_a_job_set \
  test_retiring_the_earlier_release_loses_nothing test_a_hasty_uninstall_loses_nothing_either
