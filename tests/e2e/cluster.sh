# shellcheck shell=bash
# The cluster that the test runs on, and ways to look into it.

# Copies what a user would download, then hides the rest, so that nothing can work only inside the checkout.
leave_the_checkout() {
  cp "$BUILD_DIR"/{image,busybox}.tar .
  cp "$BUILD_DIR"/packages/shunter-*.tgz chart.tgz
  cp "$BUILD_DIR"/packages/shunter_*.deb shunter.deb
  cp -r "$ROOT/examples/pytorch-ddp" "$ROOT"/tests/e2e/{overlay,programs,fit-runtime.jq,*.yaml} .
  mount -t tmpfs tmpfs "$BUILD_DIR"
  mount -t tmpfs tmpfs "$ROOT"
}

# Only the GPUs are simulated: each node has one A100, so two workers need both.
start_cluster() {
  local node
  install_kubernetes
  start_whole_cluster busybox.tar image.tar
  export PATH=$PWD/bin:$PATH KUBECONFIG=$PWD/kubeconfig HOME=$PWD
  for node in "${NODES[@]}"; do
    kubectl label node "$node" nvidia.com/gpu.product=NVIDIA-A100-SXM4-80GB
    kubectl patch node "$node" --subresource=status --type=merge \
      --patch '{"status": {"capacity": {"nvidia.com/gpu": "1"}, "allocatable": {"nvidia.com/gpu": "1"}}}'
  done >/dev/null
}

# usage: main_process NAMESPACE POD. Prints the ID of its container's first process, as this script sees it.
main_process() {
  local pod container
  pod=$(kubectl get pod -n "$1" "$2" -o json)
  container=$(jq -r '.status.containerStatuses[0].containerID | ltrimstr("containerd://")' <<<"$pod")
  node_ctr "$(jq -r .spec.nodeName <<<"$pod")" tasks list | awk -v id="$container" '$1 == id {print $2}' | grep .
}

# usage: job_status JOB FILTER
job_status() { kubectl get trainjob "$1" -o json | jq -rc ".status | $2"; }

has_finished() { [[ $(job_status "$1" .phase) == @(Complete|Failed) ]]; }

await_completion() {
  eventually has_finished "$1"
  expect_equal "the phase of $1" "$(job_status "$1" .phase)" Complete
}

# usage: worker_of JOB RANK. Prints its newest pod.
worker_of() {
  kubectl get pods --sort-by=.metadata.creationTimestamp -o 'jsonpath={.items[-1].metadata.name}' \
    -l "jobset.sigs.k8s.io/jobset-name=$1,batch.kubernetes.io/job-completion-index=$2"
}

# usage: worker_log JOB RANK
worker_log() { kubectl logs "$(worker_of "$1" "$2")"; }
