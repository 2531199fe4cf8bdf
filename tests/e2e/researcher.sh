# shellcheck shell=bash
# The packaged command line, for someone who has only the role edit in one namespace.

as_researcher() { KUBECONFIG=$PWD/researcher.kubeconfig "$@"; }

# Their connections go through a relay, so that the test can cut them.
become_a_researcher() {
  "$PYTORCH_PREFIX/bin/python" programs/relay.py "$(<apiserver.port)" >relay.port &
  RELAY=$!
  eventually test -s relay.port
  kubectl create rolebinding ada --clusterrole=edit --user=ada >/dev/null
  kubectl config view --raw -o json | jq --arg server "https://127.0.0.1:$(<relay.port)" \
    '.clusters[].cluster.server = $server | .users[].user.as = "ada"' >researcher.kubeconfig
  eventually as_researcher kubectl get trainjobs
  expect_equal "their right to nodes" "$(as_researcher kubectl auth can-i list nodes 2>/dev/null)" no
}

has_printed() { (($(grep -c '^\[rank 1\] line ' followed.out) >= $1)); }

follow_a_script_through_a_crash() {
  local follower cut lines rank
  mkdir -p script/helpers
  cp programs/count.py script/
  echo 'GREETING = "hello"' >script/helpers/greeting.py
  # shellcheck disable=SC2016
  expect_text "what submit prints" "$(as_researcher shunter submit count --runtime ddp --gpus h100:1,a100:1 --nodes 2 \
    --time 1h --code script --env RATE=1 -- torchrun count.py '$(RATE)' 'two words')" '2 workers with 1 x a100-80gb each'
  as_researcher shunter logs count -f >followed.out 2>followed.log &
  follower=$!
  for cut in 1 2 3; do
    eventually has_printed $((cut * 100))
    kill -USR1 "$RELAY"
  done
  expect_text "what submit prints" "$(as_researcher shunter rerun count --env RATE=2)" '1 of 1' 'It should start by'
  expect_text "the pools" "$(as_researcher shunter pools)" a100-80gb 'last published'
  expect_text "the explanation" "$(as_researcher shunter explain count-r2)" InsufficientCapacity '1 of 1' 'by 20' ago

  touch checkpoints/crash
  as_researcher shunter wait count count-r2 --timeout "${PATIENCE}s" >/dev/null
  wait "$follower"
  lines=$(sed -n 's/.*RuntimeError: crashed after \([0-9]*\) lines.*/\1/p' followed.out | head -n 1)
  expect_equal "rank 1's lines" "$(sed -n 's/^\[rank 1\] line //p' followed.out | sort -n | xargs)" "$(seq "$lines" | xargs)"
  for rank in 0 1; do expect_text "the log" "$(<followed.out)" "[rank $rank] attempt 2 counts 2 ranks"; done
  expect_text "the remarks" "$(<followed.log)" 'attempt 1 has ended (WorkerFailed)'
  expect_text "the saved log" "$(as_researcher shunter logs count --previous 2>&1)" "crashed after $lines lines"
  expect_text "the rerun's log" "$(as_researcher shunter logs count-r2 --rank 1)" "[rank 1] hello ['\$(RATE)', 'two words'] 2"
}

train_a_converted_job() {
  sed "s|PYTORCH_PREFIX|$PYTORCH_PREFIX|g" pytorch-job.yaml | shunter convert -f - |
    as_researcher kubectl apply -f - >/dev/null
  as_researcher shunter wait converted --timeout "${PATIENCE}s" >/dev/null
  expect_equal "the final loss" "$(loss_of converted final)" "$UNDISTURBED_LOSS"
}

replay_the_history() {
  as_researcher shunter queue --all -o csv >history.csv
  printf '%s\n' accelerator,nodes,gpus_per_node a100-80gb,2,1 >nodes.csv
  expect_text "the replay" "$(shunter simulate --jobs history.csv --nodes nodes.csv -o csv)" count-r2, converted,
  kill "$RELAY"
}
