# shellcheck shell=bash
# examples/pytorch-ddp: once as it is, and once under overlay/gate.py, which holds each attempt at its 25th step.

# usage: loss_of JOB first|final
loss_of() { worker_log "$1" 0 | sed -n "s/^$2 loss //p" | grep .; }

train_undisturbed() {
  local first
  mkdir checkpoints
  sed -i "s|PYTORCH_PREFIX|$PYTORCH_PREFIX|g; s|CHECKPOINT_FOLDER|$PWD/checkpoints|" overlay/*.yaml
  kubectl apply -k overlay >/dev/null
  await_completion ddp
  expect_equal "the placement" "$(job_status ddp '.placement | [.choice, .accelerator]')" '[1,"a100-80gb"]'
  expect_equal "the number of attempts" "$(job_status ddp .attempt)" 1
  expect_equal "the workers' nodes" "$(workers_of ddp .spec.nodeName | xargs)" "${NODES[*]}"
  first=$(loss_of ddp first)
  UNDISTURBED_LOSS=$(loss_of ddp final)
  echo "    the loss fell from $first to $UNDISTURBED_LOSS"
  awk "BEGIN {exit !($UNDISTURBED_LOSS < $first / 2)}" || die "the model did not learn"
}

# usage: workers_of JOB FILTER
workers_of() { kubectl get pods -l "jobset.sigs.k8s.io/jobset-name=$1" -o json | jq -rc ".items[] | $2" | sort; }

# usage: is_held_in_attempt JOB ATTEMPT
is_held_in_attempt() {
  local rank
  [[ $(job_status "$1" '[.phase, .attempt]') == "[\"Running\",$2]" ]] || return 1
  for rank in 0 1; do [[ $(worker_log "$1" $rank) == *'held at the gate'* ]] || return 1; done
}

# usage: run_to_the_gate JOB RECOVERY. The second is JSON, and is merged into the example's spec.recovery.
run_to_the_gate() {
  rm -f checkpoints/open
  kubectl get trainjob ddp -o json |
    jq --arg name "$1" --argjson recovery "$2" '{apiVersion, kind, spec, metadata: {$name}}
      | .spec.trainer.command |= .[:1] + ["/gate/gate.py"] + .[1:] | .spec.recovery += $recovery' |
    kubectl create -f - >/dev/null
  eventually is_held_in_attempt "$1" 1
}

start_gated_job() { run_to_the_gate gated '{}'; }

# usage: fail_attempt ATTEMPT SIGNAL RESUMED_STEP EVIDENCE... The signal goes to rank 1's trainer, not to its torchrun.
fail_attempt() {
  local attempt=$1 rank
  pkill --signal "$2" --parent "$(main_process default "$(worker_of gated 1)")" --full gate.py
  eventually is_held_in_attempt gated $((attempt + 1))
  for rank in 0 1; do expect_text "the log of rank $rank" "$(worker_log gated $rank)" "resumed from step $3"; done
  expect_equal "the number of restarts" "$(job_status gated .restarts)" "$attempt"
  expect_equal "the cause" "$(job_status gated '.history[-1] | [.cause, .counted, .failures[0].rank]')" \
    '["WorkerFailed",true,1]'
  expect_text "the log in the status" "$(job_status gated '.history[-1].failures[0].logTail')" "${@:4}"
  echo "    $(job_status gated '.history[-1].message')"
}

kill_a_worker() { fail_attempt 1 KILL 20 ChildFailedError SIGKILL; }

describe_workers() {
  workers_of gated '[.metadata.uid, .metadata.deletionTimestamp, (.status.containerStatuses[] | .containerID, .state)]'
}

crash_a_worker() {
  fail_attempt 2 USR1 40 'File "/code/train.py"' 'optimizer.step()' 'RuntimeError: the test broke this worker'
  LAST_WORKERS=$(describe_workers)
}

expect_same_workers() { expect_equal "the set of workers" "$(describe_workers)" "$LAST_WORKERS"; }

finish_gated_job() {
  expect_same_workers
  touch checkpoints/open
  await_completion gated
  expect_equal "the attempts and restarts" "$(job_status gated '[.attempt, .restarts]')" '[3,2]'
  expect_equal "the final loss" "$(loss_of gated final)" "$UNDISTURBED_LOSS"
}
