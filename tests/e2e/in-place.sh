# shellcheck shell=bash
# The gated example under recovery.strategy InPlace: one job for each fault, which strikes at the gate.

agent_of() { main_process default "$(worker_of "$1" "$2")"; }

# usage: signal_trainer JOB RANK SIGNAL. It goes to the child of torchrun, which is the child of the agent.
signal_trainer() { pkill --signal "$3" --parent "$(pgrep --parent "$(agent_of "$1" "$2")")" --full gate.py; }

uid_of() { kubectl get pod "$(worker_of "$1" "$2")" -o 'jsonpath={.metadata.uid}'; }

# usage: start_in_place JOB [MORE RECOVERY]
start_in_place() {
  run_to_the_gate "$1" "{\"strategy\": \"InPlace\"${2:+, $2}}"
  FIRST_UIDS=("$(uid_of "$1" 0)" "$(uid_of "$1" 1)")
  expect_equal "the agent's process ID in its container" \
    "$(awk '$1 == "NSpid:" {print $NF}' "/proc/$(agent_of "$1" 0)/status")" 1
}

# usage: finish_in_place JOB CAUSE FATES. FATES has "kept" or "replaced" for each rank's pod.
finish_in_place() {
  local rank fates=()
  touch checkpoints/open
  await_completion "$1"
  expect_equal "the history" "$(job_status "$1" '[.restarts, .history[].cause]')" "[1,\"$2\",\"Completed\"]"
  for rank in 0 1; do
    if [[ $(uid_of "$1" $rank) == "${FIRST_UIDS[rank]}" ]]; then fates+=(kept); else fates+=(replaced); fi
    expect_text "the log of rank $rank" "$(worker_log "$1" $rank)" "resumed from step 20"
  done
  expect_equal "what became of the pods" "${fates[*]}" "$3"
  expect_equal "the final loss" "$(loss_of "$1" final)" "$UNDISTURBED_LOSS"
  echo "    $(job_status "$1" '.history[0].message')"
}

is_in_attempt() { [[ $(job_status "$1" .attempt) == "$2" ]]; }

survive_a_crash_in_place() {
  start_in_place crashing
  signal_trainer crashing 1 USR1
  eventually is_in_attempt crashing 2
  finish_in_place crashing WorkerFailed 'kept kept'
  expect_text "the log in the status" "$(job_status crashing '.history[0].failures[0].logTail')" \
    'File "/code/train.py"' 'RuntimeError: the test broke this worker'
}

# Past the gate, rank 0 waits for its stopped peer. The limit leaves a slow machine time to import PyTorch.
survive_a_hang_in_place() {
  start_in_place hanging '"stallSeconds": 40'
  signal_trainer hanging 1 STOP
  finish_in_place hanging Stalled 'kept kept'
}

survive_a_frozen_agent() {
  start_in_place frozen
  kill -STOP "$(agent_of frozen 1)"
  signal_trainer frozen 0 KILL
  eventually is_in_attempt frozen 2
  finish_in_place frozen WorkerFailed 'kept replaced'
}
