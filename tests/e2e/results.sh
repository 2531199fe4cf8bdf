# shellcheck shell=bash
# Failures that a real kubelet or a real torchrun reports in a misleading way.

await_failure() {
  eventually has_finished "$1"
  expect_equal "the phase of $1" "$(job_status "$1" .phase)" Failed
  echo "    $(job_status "$1" .message)"
}

# The kubelet looks at volumes about once a minute, so this job runs beside the next steps.
start_filling_a_volume() { kubectl create -f full-volume.yaml >/dev/null; }

fail_for_the_full_volume() {
  await_failure full-volume
  expect_equal "the cause" "$(job_status full-volume '.history[-1] | [.cause, .counted]')" '["WorkerFailed",true]'
  expect_text "the message" "$(job_status full-volume .message)" 'exceeds the limit "1Mi"'
}

# usage: fail_rank_1 JOB STATEMENT. Rank 0 is in a collective meanwhile. The script does not use torch's `record`.
fail_rank_1() {
  local script="
import sys, torch.distributed as dist
dist.init_process_group('gloo')
dist.barrier()
if dist.get_rank() == 1: $2
dist.barrier()"
  kubectl get trainjob ddp -o json |
    jq --arg name "$1" --arg script "$script" '{apiVersion, kind, spec, metadata: {$name}}
      | .spec.trainer.command |= .[:1] + ["--no-python", "python", "-c", $script]
      | .spec.trainer.args = [] | .spec.recovery = {maxRestarts: 0, failOnExitCodes: [3]}' |
    kubectl create -f - >/dev/null
  await_failure "$1"
}

blame_the_script_that_exits() {
  fail_rank_1 exits 'sys.exit(3)'
  expect_equal "the reason" "$(job_status exits .reason)" FatalExitCode
  expect_equal "the rank and code" "$(job_status exits '.history[-1].failures[0] | [.rank, .exitCode]')" '[1,3]'
}

blame_the_script_that_raises() {
  fail_rank_1 raises 'raise KeyError("no such column")'
  expect_text "the message" "$(job_status raises .message)" 'rank 1 on' "KeyError: 'no such column'"
}
