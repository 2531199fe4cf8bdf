# shellcheck shell=bash
# Steps, assertions, and what a failure prints.

# Only a failing test waits this long.
readonly PATIENCE=300

step() {
  STEP=${1//_/ }
  say "[$SECONDS s] $STEP"
  "$1"
}

# usage: expect_equal WHAT ACTUAL EXPECTED
expect_equal() { [[ $2 == "$3" ]] || die "$1 is '$2', and should be '$3'"; }

# usage: expect_text WHAT ACTUAL PART...
expect_text() {
  local part
  for part in "${@:3}"; do [[ $2 == *"$part"* ]] || die "$1 lacks '$part':"$'\n'"$2"; done
}

# Repeats a command until it succeeds.
eventually() {
  local deadline=$((SECONDS + PATIENCE))
  until "$@" &>last-attempt; do
    ((SECONDS < deadline)) || die "waited $PATIENCE s in vain for: $*"$'\n'"$(<last-attempt)"
    sleep 0.5
  done
}

print_logs() {
  local log
  for log in *.log node-*/logs/*/*/*.log; do
    [[ -s $log ]] || continue
    say "$log"
    if [[ $log == node-*/* || $log == operator.log ]]; then tail -n 40 "$log"; else tail -n 6 "$log"; fi | cut -c-300
  done
}

print_objects() {
  local get=(admin_kubectl --request-timeout=10s get)
  "${get[@]}" events --all-namespaces --sort-by=.lastTimestamp | tail -n 30 | cut -c-300
  "${get[@]}" pods --all-namespaces -o wide
  "${get[@]}" trainjobs -o json | jq '.items[] | {(.metadata.name): .status | del(.internal)}'
}

print_running_workers() {
  admin_kubectl --request-timeout=10s get pods --field-selector=status.phase=Running -o name |
    while read -r pod; do
      say "$pod still runs"
      admin_kubectl --request-timeout=10s logs "$pod" --timestamps --tail=10 | cut -c-300
    done
}

# A hung worker's log comes last, since a CI service may keep only the end of the output.
print_evidence() {
  set +e
  print_logs
  if is_running apiserver; then
    print_objects
    print_running_workers
  fi
  say "Failed in the step '$STEP'. The reason stands between that step's heading and the logs."
} >&2
