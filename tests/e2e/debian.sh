# shellcheck shell=bash
# The Debian package, unpacked beside the cluster so that the machine's own packages stay as they are.

check_kubectl_plugin() {
  local file
  dpkg-deb --extract shunter.deb package
  PATH=$PWD/package/usr/bin:$PATH
  expect_text "the package's dependencies" "$(dpkg-deb --field shunter.deb Depends)" libc6 libcpprest libre2
  for file in doc/shunter/copyright bash-completion/completions/shunter zsh/vendor-completions/_shunter \
    fish/vendor_completions.d/shunter.fish; do
    [[ -s package/usr/share/$file ]] || die "the package lacks /usr/share/$file"
  done
  expect_text "kubectl's completion" "$(kubectl __complete shunter ex 2>&1)" explain
  expect_text "the explanation" "$(kubectl shunter explain gated)" Running h100 a100-80gb 'the test broke this worker'
  expect_text "the list of pools" "$(kubectl shunter pools)" a100-80gb
}

run_job_with_packaged_binary() {
  start_daemon operator package/usr/bin/shunter run --metrics-bind-address=0 --health-probe-bind-address=0
  kubectl create -f plain-job.yaml >/dev/null
  await_completion plain
  expect_equal "the log of rank 1" "$(worker_log plain 1)" 'rank 1 of 2'
}
