#!/usr/bin/env bash
# hack/cluster leaves nothing running, however it ends.
# shellcheck source=hack/lib/common.sh
source "$(dirname "$(realpath "$0")")/../../hack/lib/common.sh"
source "$ROOT/hack/lib/daemons.sh"

readonly CLUSTER=$ROOT/hack/cluster
scratch=$(realpath "$(mktemp -d)")
cd "$scratch"
trap 'stop_daemon owner; "$CLUSTER" down cluster; rm -rf "$scratch"' EXIT

eventually() {
  for _ in {1..600}; do
    "$@" && return
    sleep 0.1
  done
  die "timed out: $*"
}

# Every daemon works in the cluster's folder, so this does not rely on the script's own records.
nothing_is_left() {
  [[ ! -L cluster/etcd-data && -z $(find /proc/[0-9]*/cwd -maxdepth 0 -lname "$scratch/cluster" 2>/dev/null) ]]
}

test_down() {
  "$CLUSTER" up cluster --owner $$
  if nothing_is_left; then die "no daemon was found"; fi
  if "$CLUSTER" up cluster 2>/dev/null; then die "started twice in one folder"; fi
  cluster/bin/kubectl --kubeconfig=cluster/kubeconfig --cache-dir=cache get serviceaccount default >/dev/null
  "$CLUSTER" down cluster
}

test_interrupt_while_starting() {
  # Job control gives it a process group and lets it see SIGINT, as at a terminal.
  set -m
  "$CLUSTER" up cluster &
  set +m
  eventually is_running cluster/apiserver
  kill -INT -- -$!
  if wait $!; then die "an interrupted start succeeded"; fi
}

test_owner_killed() {
  start_daemon owner sleep 300
  "$CLUSTER" up cluster --owner $!
  stop_daemon owner
}

for test in $(compgen -A function test_); do
  say "$test"
  "$test"
  eventually nothing_is_left
done
