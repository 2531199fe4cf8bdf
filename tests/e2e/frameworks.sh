# shellcheck shell=bash
# The chart's other runtimes, with real Open MPI and XGBoost. Each worker takes a GPU, so two need both nodes.

upload_programs() {
  sed -i "s|FRAMEWORKS_PREFIX|$FRAMEWORKS_PREFIX|" programs/sshd_config
  kubectl create configmap programs --from-file=programs >/dev/null
}

# usage: run_to_completion JOB RUNTIME SPEC_LINE...
run_to_completion() {
  kubectl get clustertrainingruntime "$2" -o json |
    jq --arg image "$NODE_IMAGE" --arg prefix "$FRAMEWORKS_PREFIX" --from-file fit-runtime.jq |
    kubectl create -f - >/dev/null
  kubectl create -f - >/dev/null <<END
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: $1}
spec:
  runtimeRef: {kind: TrainingRuntime, name: $2}
  placement: {accelerators: [{type: a100, count: 1}]}
$(printf '  %s\n' "${@:3}")
END
  await_completion "$1"
  expect_equal "the restarts of $1" "$(job_status "$1" .restarts)" 0
}

# usage: log_of JOB ROLE INDEX
log_of() {
  local prefix=jobset.sigs.k8s.io
  kubectl logs --tail=-1 \
    -l "$prefix/jobset-name=$1,$prefix/replicatedjob-name=$2,batch.kubernetes.io/job-completion-index=$3"
}

train_with_xgboost() {
  local rank
  run_to_completion boost xgboost-distributed 'trainer: {numNodes: 2, command: [python, /programs/boost.py]}'
  for rank in 0 1; do
    expect_text "the log of rank $rank" "$(log_of boost node $rank)" "rank $rank of 2 predicts [0, 1]"
  done
}

has_only_pod() { [[ $(workers_of "$1" .spec.hostname) == "$2" ]]; }

run_mpi_over_ssh() {
  run_to_completion ring mpi-distributed \
    'trainer: {numNodes: 2, command: [mpirun, --bind-to, none, python, /programs/gather.py]}'
  expect_text "the launcher's log" "$(log_of ring launcher 0)" 'ring-launcher-0-0 ring-node-0-0 sum to 3'
  # Nothing but the operator ends the other node's sshd.
  eventually has_only_pod ring ring-launcher-0-0
}

read_what_initializers_wrote() {
  mkdir workspace
  kubectl create -f - >/dev/null <<END
apiVersion: v1
kind: PersistentVolume
metadata: {name: workspace}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 20Gi}, hostPath: {path: $PWD/workspace}}
END
  run_to_completion tune torchtune-llama3.2-1b \
    'initializer: {dataset: {storageUri: "s3://test/rows"}, model: {storageUri: "s3://test/weights"}}' \
    'trainer: {command: [cat, /workspace/dataset-initializer, /workspace/model-initializer]}'
  expect_equal "what the trainer read" "$(log_of tune node 0 | xargs)" 's3://test/rows s3://test/weights'
}
