# shellcheck shell=bash
# The packaged chart, and the operator in its pods.

readonly SYSTEM=shunter-system
readonly IDLE_SECONDS=20

operator_pods() { kubectl get pods -n $SYSTEM -l app.kubernetes.io/name=shunter -o json | jq -r ".items[] | $1"; }

lease_holder() { kubectl get lease -n $SYSTEM shunter -o 'jsonpath={.spec.holderIdentity}'; }

# An identity is the pod's name, then a suffix that is new for each process.
leader_pod() { lease_holder | cut -d_ -f1; }

# Succeeds once a process other than the given one holds the lease and says that it leads.
has_leader_other_than() {
  local holder address
  holder=$(lease_holder)
  [[ -n $holder && $holder != "$1" ]] || return 1
  address=$(kubectl get pod -n $SYSTEM "${holder%_*}" -o 'jsonpath={.status.podIP}')
  curl -fsS --noproxy '*' --max-time 5 "http://$address:8080/metrics" | grep -c '^leader_election_master_status.* 1$'
}

install_chart() {
  kubectl create namespace $SYSTEM >/dev/null
  kubectl label namespace $SYSTEM pod-security.kubernetes.io/enforce=restricted >/dev/null
  helm install shunter ./chart.tgz -n $SYSTEM --wait --timeout "${PATIENCE}s" >helm.log
  # Helm 3 waits for the ReplicaSet, whose count reaches the Deployment a moment later.
  kubectl rollout status -n $SYSTEM deployment/shunter --timeout "${PATIENCE}s" >/dev/null
  expect_equal "the ready replicas" "$(kubectl get deploy -n $SYSTEM shunter -o 'jsonpath={.status.readyReplicas}')" 2
  kubectl get clustertrainingruntime torch-distributed >/dev/null
  eventually has_leader_other_than nobody
}

# A thread may end between the listing and the read.
cpu_nanoseconds() { { cat "/proc/$1"/task/*/schedstat || true; } | awk '{sum += $1} END {printf "%.0f\n", sum}'; }

# Prints figures and asserts none. The window includes the kubelet's probes and the renewals of the lease.
report_idle_usage() {
  local pod role leader
  local -A process before
  leader=$(leader_pod)
  for pod in $(operator_pods .metadata.name); do
    process[$pod]=$(main_process $SYSTEM "$pod")
    before[$pod]=$(cpu_nanoseconds "${process[$pod]}")
  done
  sleep $IDLE_SECONDS
  for pod in "${!process[@]}"; do
    if [[ $pod == "$leader" ]]; then role=leader; else role=standby; fi
    awk -v role=$role -v window=$IDLE_SECONDS -v cpu=$(($(cpu_nanoseconds "${process[$pod]}") - ${before[$pod]})) '
      {mib[$1] = $2 / 1024}
      END {printf "    idle %s: %.1f MiB resident (%.1f MiB anonymous), %.1f ms of CPU in %d s\n",
           role, mib["VmRSS:"], mib["RssAnon:"], cpu / 1e6, window}' "/proc/${process[$pod]}/status"
  done
}

# It gets no chance to release the lease.
kill_the_leader() {
  local holder
  holder=$(lease_holder)
  kill -KILL "$(main_process $SYSTEM "${holder%_*}")"
  eventually has_leader_other_than "$holder"
  expect_same_workers
}

has_no_operator_pod_among() {
  local present
  present=$(operator_pods .metadata.uid) && ! grep -qxF "$1" <<<"$present"
}

upgrade_chart() {
  local holder old_pods
  holder=$(lease_holder)
  old_pods=$(operator_pods .metadata.uid)
  helm upgrade shunter ./chart.tgz -n $SYSTEM --set config.coolDownSeconds=120 --wait --timeout "${PATIENCE}s" >helm.log
  eventually has_no_operator_pod_among "$old_pods"
  eventually has_leader_other_than "$holder"
  expect_same_workers
}

uninstall_chart() {
  local pods
  pods=$(operator_pods .metadata.uid)
  helm uninstall shunter -n $SYSTEM --wait --timeout "${PATIENCE}s" >helm.log
  eventually has_no_operator_pod_among "$pods"
  expect_equal "the phase of a job after the uninstall" "$(job_status gated .phase)" Complete
}
