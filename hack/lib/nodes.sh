# shellcheck shell=bash
# A whole cluster: the control plane, DNS, and nodes with a real kubelet and containerd. It has no kube-proxy, and
# enforces no resource limits. Every function but the first runs in the folder that `isolate` made.

readonly NODES=(node-1 node-2)

install_node_packages() {
  local program
  install_packages runc containernetworking-plugins iproute2 procps jq
  install_packages busybox-static
  for program in containerd containerd-shim-runc-v2 ctr; do
    have $program || with_cache_lock unpack_program $program containerd
  done
}

node_ctr() { ctr --address "$PWD/$1/containerd.sock" --namespace k8s.io "${@:2}"; }

launch_dns() {
  cat >Corefile <<END
.:53 {
  bind $HOST_ADDRESS
  kubernetes cluster.local {
    kubeconfig $PWD/kubeconfig local
  }
}
END
  start_daemon coredns "$NODE_PREFIX/bin/coredns" -conf Corefile
}

# The default route ends at the bridge. XGBoost needs one to learn its own address.
write_network_config() {
  local node=$1 range=${HOST_ADDRESS%.*.*}.${1#node-}
  mkdir -p "$node/cni"
  cat >"$node/cni/10-bridge.conflist" <<END
{"cniVersion": "1.0.0", "name": "$node", "plugins": [{"type": "bridge", "bridge": "br0", "ipam": {
  "type": "host-local", "routes": [{"dst": "0.0.0.0/0"}],
  "ranges": [[{"subnet": "${HOST_ADDRESS%.*}.0/16", "gateway": "$HOST_ADDRESS",
               "rangeStart": "$range.2", "rangeEnd": "$range.250"}]]}}]}
END
}

# In this mode runc does without control groups, which are read-only here.
write_runc_wrapper() {
  printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' >bin/rootless-runc
  chmod +x bin/rootless-runc
}

launch_containerd() {
  local node=$1 dir=$PWD/$1
  cat >"$node/containerd.toml" <<END
version = 2
root = "$dir/root"
state = "$dir/state"
grpc.address = "$dir/containerd.sock"
plugins."io.containerd.internal.v1.opt".path = "$dir/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$NODE_IMAGE"
disable_cgroup = true
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni"}
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {BinaryName = "$PWD/bin/rootless-runc"}}
END
  start_daemon "$node-containerd" containerd --config "$dir/containerd.toml"
  await_daemon "$node-containerd" node_ctr "$node" version || die_with_log "$node-containerd"
}

launch_kubelet() {
  local node=$1 dir=$PWD/$1
  require_isolation
  cat >"$node/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
port: $((10250 + ${node#node-}))
healthzPort: 0
containerRuntimeEndpoint: unix://$dir/containerd.sock
podLogsDir: $dir/logs
volumePluginDir: $dir/volumes
authentication: {x509: {clientCAFile: $PWD/ca.crt}}
clusterDNS: [$HOST_ADDRESS]
clusterDomain: cluster.local
resolvConf: ""
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
END
  start_daemon "$node-kubelet" "$NODE_PREFIX/bin/kubelet" --config="$dir/kubelet.yaml" --kubeconfig="$PWD/kubeconfig" \
    --hostname-override="$node" --node-ip="$HOST_ADDRESS" --root-dir="$dir/kubelet" --cert-dir="$dir/pki"
}

# Loads the given image archives on every node; one must hold NODE_IMAGE. The cluster gets no CRDs.
start_whole_cluster() {
  local node archive
  require_isolation
  mkdir bin
  ln -s "${KUBERNETES_PATHS[@]}" "$(command -v etcd)" bin/
  make_credentials "IP:$API_ADDRESS"
  launch_etcd || die_with_log etcd
  echo 443 >apiserver.port
  launch_apiserver --bind-address=0.0.0.0 --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key || die_with_log apiserver
  write_kubeconfig
  launch_scheduler
  launch_dns
  write_runc_wrapper
  for node in "${NODES[@]}"; do
    write_network_config "$node"
    launch_containerd "$node"
    for archive; do node_ctr "$node" images import "$archive" >/dev/null; done
    launch_kubelet "$node"
  done
  launch_controller_manager || die_with_log controller-manager
  for node in "${NODES[@]}"; do
    await_daemon "$node-kubelet" admin_kubectl wait "node/$node" --for=condition=Ready --timeout=5s ||
      die_with_log "$node-kubelet"
  done
}
