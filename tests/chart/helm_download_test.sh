#!/usr/bin/env bash
# Where Helm and actionlint come from on a machine without conda. The release sites are a loopback server.
# shellcheck source=tests/chart/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
source "$ROOT/hack/lib/daemons.sh"

trap 'stop_daemon server; rm -rf "$scratch"' EXIT

make_program() { printf '#!/bin/sh\necho %s\n' "$2" | install -D /dev/stdin "$1"; }

make_releases() (
  local platform version stem=actionlint_$ACTIONLINT_VERSION
  platform=linux-$(release_arch)
  mkdir -p "$1/v$ACTIONLINT_VERSION"
  cd "$1"
  for version in "${HELM_VERSIONS[@]}"; do
    make_program "$platform/helm" "v$version"
    tar -czf "helm-v$version-$platform.tar.gz" "$platform"
    sha256sum "helm-v$version-$platform.tar.gz" >"helm-v$version-$platform.tar.gz.sha256sum"
  done
  cd "v$ACTIONLINT_VERSION"
  make_program actionlint released
  tar -czf "${stem}_linux_$(release_arch).tar.gz" actionlint
  echo other >"${stem}_darwin_arm64.tar.gz"
  sha256sum -- *.tar.gz >"${stem}_checksums.txt"
)

serve_releases() {
  make_releases good
  make_releases corrupt
  echo tampered | tee -a corrupt/*.tar.gz >/dev/null
  quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout server.key -out server.crt \
    -subj /CN=releases -addext subjectAltName=IP:127.0.0.1
  start_daemon server openssl s_server -WWW -accept 127.0.0.1:0 -cert server.crt -key server.key
  await_daemon server grep -q ^ACCEPT server.log || die_with_log server
  address=$(sed -n 's/^ACCEPT //p' server.log)
}

# on_bare_machine SITE COMMANDS. Its PATH has no Helm and no conda.
on_bare_machine() {
  env -i PATH="$scratch/tools" XDG_CACHE_HOME="$scratch/cache" CURL_CA_BUNDLE="$scratch/server.crt" \
    SHUNTER_{HELM,ACTIONLINT}_URL="https://$address/$1" bash -c \
    "source \"\$1/common.sh\"; source \"\$1/helm.sh\"; $2" machine "$ROOT/hack/lib"
}

test_refuses_a_wrong_checksum() {
  expect_refusal 'does not match its checksum' on_bare_machine corrupt install_helm
}

test_downloads_once() {
  expect_equal "$(on_bare_machine good 'install_helm; helm')" "v${HELM_VERSIONS[4]}"
  expect_equal "$(on_bare_machine corrupt 'install_helm; helm')" "v${HELM_VERSIONS[4]}"
  expect_equal "$(on_bare_machine good 'install_actionlint; actionlint')" released
}

test_keeps_the_machines_helm_if_its_version_will_do() {
  make_program tools/helm v3.17.0
  expect_equal "$(on_bare_machine corrupt 'install_helm; helm')" v3.17.0
  expect_equal "$(on_bare_machine good 'install_helm 4; helm')" "v${HELM_VERSIONS[4]}"
}

mkdir tools
for tool in bash chmod curl dirname flock gzip ln mkdir mv realpath rm sed sha256sum tar uname; do
  ln -s "$(command -v "$tool")" tools/
done
serve_releases
run_tests test_refuses_a_wrong_checksum test_downloads_once test_keeps_the_machines_helm_if_its_version_will_do
