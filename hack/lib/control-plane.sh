# shellcheck shell=bash
# The four programs of a control plane. Every function runs in the cluster's folder.
# shellcheck disable=SC2119,SC2120 # Only a cluster with real nodes passes the optional arguments.

# Trades memory for start-up time.
readonly GO_TUNING=(env GOGC=400)

make_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365 -config /dev/null \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}"
}

# An argument, such as IP:10.96.0.1, is one more name of the API server.
make_credentials() {
  local signed=(-CA ca.crt -CAkey ca.key) names=IP:127.0.0.1,DNS:localhost${1:+,$1}
  make_certificate ca /CN=shunter-local-ca -addext basicConstraints=critical,CA:TRUE -addext keyUsage=keyCertSign
  make_certificate apiserver /CN=kube-apiserver "${signed[@]}" -addext "subjectAltName=$names"
  make_certificate admin /O=system:masters/CN=admin "${signed[@]}" -addext extendedKeyUsage=clientAuth
  # The API server follows changes to this file, so a test can add an authority for clients and take it away.
  cp ca.crt client-ca.crt
  openssl ecparam -name prime256v1 -genkey -noout -out tokens.key
} &>credentials.log

# For MIG on demand. It is on by default from Kubernetes 1.36.
readonly FEATURE_GATES=--feature-gates=DRAPartitionableDevices=true

write_kubeconfig() {
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: local
contexts:
  - name: local
    context: {cluster: local, user: admin}
clusters:
  - name: local
    cluster:
      server: https://127.0.0.1:$(<apiserver.port)
      certificate-authority-data: $(base64 -w0 ca.crt)
users:
  - name: admin
    user:
      client-certificate-data: $(base64 -w0 admin.crt)
      client-key-data: $(base64 -w0 admin.key)
END
}

api_get() {
  curl -fsS --noproxy '*' --max-time 5 --cacert ca.crt --cert admin.crt --key admin.key \
    "https://127.0.0.1:$(<apiserver.port)$1"
}

admin_kubectl() { bin/kubectl --kubeconfig=kubeconfig --cache-dir=kubectl-cache "$@"; }

# etcd syncs every write, which costs nothing in memory.
make_etcd_folder() {
  local parent=$PWD
  [[ -w /dev/shm && $(stat -f -c %T /dev/shm) == tmpfs ]] &&
    (($(df --output=avail -m /dev/shm | tail -n 1) >= 1024)) && parent=/dev/shm
  ln -s "$(mktemp -d -p "$parent" shunter-etcd.XXXXXX)" etcd-data
}

remove_etcd_folder() {
  if [[ -L etcd-data ]]; then rm -rf "$(readlink etcd-data)" etcd-data; fi
}

launch_etcd() {
  local client peer
  pick_port >etcd.port
  client=http://127.0.0.1:$(<etcd.port)
  peer=http://127.0.0.1:$(pick_port)
  # The variable matters on Arm, where etcd 3.4 otherwise refuses to run.
  start_daemon etcd "${GO_TUNING[@]}" ETCD_UNSUPPORTED_ARCH=arm64 bin/etcd --data-dir=etcd-data/ --logger=zap \
    --listen-client-urls="$client" --advertise-client-urls="$client" --listen-peer-urls="$peer" \
    --initial-advertise-peer-urls="$peer" --initial-cluster="default=$peer" \
    --heartbeat-interval=50 --election-timeout=250
  # An answer on the port could come from another cluster's etcd; the log cannot.
  await_daemon etcd grep -q 'serving client traffic' etcd.log
}

etcd_call() { curl -fsS --noproxy '*' --max-time 60 --data "$2" "http://127.0.0.1:$(<etcd.port)/v3/$1"; }

compact_etcd() {
  [[ $(etcd_call maintenance/status '{}') =~ \"revision\":\"([0-9]+) ]] || die "etcd did not tell its revision"
  etcd_call kv/compaction "{\"revision\": ${BASH_REMATCH[1]}, \"physical\": true}" >/dev/null
}

# Simulated nodes have no controller that would lift the not-ready taint, so none is set. Arguments override flags.
launch_apiserver() {
  start_daemon apiserver "${GO_TUNING[@]}" bin/kube-apiserver --etcd-servers="http://127.0.0.1:$(<etcd.port)" \
    --bind-address=127.0.0.1 --secure-port="$(<apiserver.port)" --advertise-address=127.0.0.1 \
    --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16 \
    --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key --client-ca-file=client-ca.crt \
    --authorization-mode=RBAC --service-account-issuer=https://kubernetes.default.svc \
    --service-account-key-file=tokens.key --service-account-signing-key-file=tokens.key \
    --disable-admission-plugins=TaintNodesByCondition --profiling=false "$FEATURE_GATES" "$@"
  await_daemon apiserver api_get /readyz
}

launch_apiserver_on_new_port() {
  pick_port >apiserver.port
  launch_apiserver
}

# The default client limit would bind only 50 pods a second.
launch_scheduler() {
  cat >scheduler.yaml <<END
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: kubeconfig, qps: 5000, burst: 5000}
END
  start_daemon scheduler "${GO_TUNING[@]}" bin/kube-scheduler --config=scheduler.yaml --secure-port=0 "$FEATURE_GATES"
}

apply_crds() {
  compgen -G "$ROOT/crds/*.yaml" >/dev/null || return 0
  admin_kubectl apply -f "$ROOT/crds" >/dev/null
  await_daemon apiserver admin_kubectl wait --for=condition=Established --timeout=0 crd --all ||
    die "the CRDs were not established"
}

# The node lifecycle controller would declare simulated nodes lost, as they send no heartbeat.
launch_controller_manager() {
  start_daemon controller-manager "${GO_TUNING[@]}" bin/kube-controller-manager --kubeconfig=kubeconfig \
    --controllers='*,-node-lifecycle-controller' --leader-elect=false --secure-port=0 \
    --kube-api-qps=2000 --kube-api-burst=2000 --root-ca-file=ca.crt --service-account-private-key-file=tokens.key
  await_daemon controller-manager api_get /api/v1/namespaces/default/serviceaccounts/default
}

start_control_plane() {
  make_credentials
  make_etcd_folder
  retry_port_race etcd launch_etcd
  retry_port_race apiserver launch_apiserver_on_new_port
  write_kubeconfig
  launch_scheduler
  # The garbage collector takes 30 s to notice a kind that appears after it has started.
  apply_crds
  launch_controller_manager || die_with_log controller-manager
  is_running scheduler || die_with_log scheduler
}

stop_control_plane() {
  local daemon
  for daemon in controller-manager scheduler apiserver etcd; do stop_daemon "$daemon"; done
  remove_etcd_folder
}
