#!/usr/bin/env bash
# Where the Kubernetes programs come from. The release site is a loopback server with scripts in their place.
# shellcheck source=hack/lib/common.sh
source "$(dirname "$(realpath "$0")")/../../hack/lib/common.sh"
source "$ROOT/hack/lib/daemons.sh"

readonly PROGRAMS=(kube-apiserver kube-controller-manager kube-scheduler kubectl)
scratch=$(realpath "$(mktemp -d)")
cd "$scratch"
trap 'stop_daemon server; rm -rf "$scratch"' EXIT

make_programs() {
  local dir=$1 version=$2 program
  mkdir -p "$dir"
  for program in "${PROGRAMS[@]}"; do
    printf '#!/bin/sh\necho Kubernetes %s\n' "$version" >"$dir/$program"
    chmod +x "$dir/$program"
    sha256sum <"$dir/$program" | head -c 64 >"$dir/$program.sha256"
  done
}

serve_releases() {
  local platform
  for platform in {good,corrupt}/v1.34.3/bin/linux/{amd64,arm64}; do make_programs "$platform" v1.34.3; done
  echo tampered | tee -a corrupt/*/bin/linux/*/kube-apiserver >/dev/null
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout server.key -out server.crt \
    -subj /CN=releases -addext subjectAltName=IP:127.0.0.1 2>/dev/null
  start_daemon server openssl s_server -WWW -accept 127.0.0.1:0 -cert server.crt -key server.key
  await_daemon server grep -q ^ACCEPT server.log || die_with_log server
  address=$(sed -n 's/^ACCEPT //p' server.log)
}

# A PATH of only these hides the machine's own Kubernetes and conda.
link_tools() {
  local tool
  mkdir tools
  for tool in bash chmod curl dirname flock mkdir mv realpath rm sed sha256sum uname; do
    ln -s "$(command -v "$tool")" tools/
  done
}

# Prints the paths that a machine with the given release site and variables ends up with.
resolve() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  env -i PATH="$scratch/tools" XDG_CACHE_HOME="$scratch/cache" CURL_CA_BUNDLE="$scratch/server.crt" \
    SHUNTER_KUBERNETES_URL="https://$address/$1" "${@:2}" bash -c \
    'source "$1/common.sh"; source "$1/kubernetes.sh"; install_kubernetes; echo "${KUBERNETES_PATHS[*]}"' \
    resolve "$ROOT/hack/lib" 2>stderr
}

expect_in() {
  local expected="${PROGRAMS[*]/#/$scratch/$1/}" actual
  actual=$(resolve "${@:2}") || die "$(<stderr)"
  [[ $actual == "$expected" ]] || die "expected $expected, got $actual"
}

test_downloads_once() {
  expect_in cache/shunter/kubernetes-1.34.3/release good
  expect_in cache/shunter/kubernetes-1.34.3/release corrupt
  [[ ! -s stderr ]] || die "fetched again: $(<stderr)"
}

test_refuses_a_wrong_checksum() {
  if resolve corrupt; then die "accepted a corrupt download"; fi
  grep -q 'kube-apiserver does not match its checksum' stderr || die "$(<stderr)"
  [[ -z $(find cache -name 'kube-apiserver*') ]] || die "kept a corrupt download"
}

test_prefers_programs_on_the_machine() {
  make_programs local v1.34.1
  expect_in local corrupt PATH="$scratch/tools:$scratch/local"
  expect_in local corrupt KUBEBUILDER_ASSETS="$scratch/local"
}

test_passes_over_another_minor_version() {
  make_programs old v1.29.0
  expect_in cache/shunter/kubernetes-1.34.3/release good PATH="$scratch/tools:$scratch/old"
}

test_downloads_when_conda_fails() {
  mkdir broken
  ln -s "$(type -P false)" broken/conda
  expect_in cache/shunter/kubernetes-1.34.3/release good PATH="$scratch/tools:$scratch/broken"
  grep -q 'with conda' stderr || die "conda was not tried"
}

serve_releases
link_tools
for test in $(compgen -A function test_); do
  say "$test"
  rm -rf cache
  "$test"
done
