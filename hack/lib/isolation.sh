# shellcheck shell=bash
# Private mount, network and process namespaces with no route out. A kubelet must never start outside them, as it
# changes kernel settings for the whole machine.

readonly HOST_ADDRESS=10.88.0.1 API_ADDRESS=10.96.0.1
readonly PRIVATE_FOLDERS=(/run /var/log /var/lib)

# Runs a command as the first process of new namespaces. When it ends, the kernel kills all that it started.
# The command must call `isolate` before anything else.
run_isolated() {
  local status=0
  # The two death signals take the namespaces down even when this script is killed outright.
  setpriv --pdeathsig KILL unshare --mount --net --pid --fork --mount-proc --kill-child "$@" &
  UNSHARE_PID=$!
  trap 'pkill -KILL --parent "$UNSHARE_PID" || kill -KILL "$UNSHARE_PID"; wait; exit 130' INT TERM HUP
  wait "$UNSHARE_PID" || status=$?
  trap - INT TERM HUP
  return "$status"
}

# The kubelet sets these. It gets private copies that already hold its values.
shield_kernel_settings() {
  local setting copy
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p /run)
    echo "${setting#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${setting%=*}"
  done
}

# Control groups belong to no namespace, so those of containers that die with the test would stay behind.
shield_control_groups() {
  local hierarchy
  for hierarchy in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
    mount -o remount,bind,ro "$hierarchy"
  done
}

make_bridge() {
  ip link set lo up
  # A bridge would otherwise take its address from its ports, which come and go with the pods.
  ip link add br0 address 02:00:0a:58:00:01 type bridge
  ip addr add $HOST_ADDRESS/16 dev br0
  ip addr add $API_ADDRESS/32 dev br0 # Pods reach the API server at its Service address, with no kube-proxy.
  ip link set br0 up
}

# Leaves the caller in an empty folder that ends with the namespaces.
isolate() {
  local folder
  [[ $$ == 1 && -z $(ip -oneline address) ]] || die "this must run in namespaces of its own; use hack/e2e"
  for folder in "${PRIVATE_FOLDERS[@]}"; do mount -t tmpfs tmpfs "$folder"; done
  shield_kernel_settings
  shield_control_groups
  make_bridge
  mkdir /var/lib/cluster
  cd /var/lib/cluster || exit
  ISOLATED=true
}

require_isolation() { [[ ${ISOLATED:-} == true && $$ == 1 ]] || die "a node may start only after isolate"; }
