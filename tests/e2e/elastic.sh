# shellcheck shell=bash
# examples/pytorch-ddp/elastic.yaml under the gate, which holds each of its three attempts after 25 steps.

# usage: is_held_at_size ATTEMPT WORKERS
is_held_at_size() {
  local rank
  [[ $(job_status elastic '[.phase, .attempt, .ready]') == "[\"Running\",$1,\"$2/$2\"]" ]] || return 1
  for ((rank = 0; rank < $2; ++rank)); do [[ $(worker_log elastic $rank) == *'held at the gate'* ]] || return 1; done
}

shows_progress() { [[ $(kubectl get trainjob elastic | awk '{print $NF}' | xargs) == "PROGRESS $1" ]]; }

shrink_for_a_guaranteed_job() {
  rm -f checkpoints/open
  kubectl create -f pytorch-ddp/elastic.yaml --dry-run=client -o json |
    jq '.spec.trainer.command |= .[:1] + ["/gate/gate.py"] + .[1:] | .spec.placement.settleSeconds = 5' |
    kubectl create -f - >/dev/null
  eventually is_held_at_size 1 2
  eventually shows_progress 20
  shunter submit guest --runtime ddp --gpus a100:1 -- sh -c 'until [ -e /checkpoints/leave ]; do sleep 0.1; done' >/dev/null
  eventually is_held_at_size 2 1
  expect_text "the log" "$(worker_log elastic 0)" "resumed from step 25"
  echo "    $(job_status elastic '.history[-1].message')"
}

grow_back_and_finish() {
  local loss
  touch checkpoints/leave
  await_completion guest
  eventually is_held_at_size 3 2
  expect_text "the log" "$(worker_log elastic 1)" "resumed from step 50"
  expect_text "the queue" "$(shunter queue)" PROGRESS %
  expect_text "the explanation" "$(shunter explain elastic)" Progress: step= Goodput:
  touch checkpoints/open
  await_completion elastic
  expect_equal "the history" "$(job_status elastic '[.restarts, .history[].cause]')" '[0,"Resized","Resized","Completed"]'
  shows_progress 100 || die "the progress is not 100"
  # One rank adds the gradients up in another order than two do.
  loss=$(loss_of elastic final)
  awk "BEGIN {exit !(($loss / $UNDISTURBED_LOSS - 1) ^ 2 < 1e-8)}" || die "the final loss is $loss, not $UNDISTURBED_LOSS"
  echo "    the final loss is $loss, with a goodput of $(job_status elastic .goodput)"
}

report_progress_from_transformers() {
  mkdir finetune
  cp programs/finetune.py finetune/
  shunter submit finetune --runtime ddp --gpus a100:1 --code finetune --progress -- python finetune.py >/dev/null
  await_completion finetune
  expect_equal "the progress" "$(job_status finetune .trainerStatus.progressPercentage)" 100
  expect_text "the metrics" "$(job_status finetune '[.trainerStatus.metrics[].name]')" train_loss
}
