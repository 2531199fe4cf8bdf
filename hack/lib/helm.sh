# shellcheck shell=bash
# Finds Helm and actionlint, and fetches those that are missing into the cache.
# shellcheck source=hack/lib/fetch.sh
source "$ROOT/hack/lib/fetch.sh"

readonly HELM_VERSIONS=([3]=3.19.0 [4]=4.2.0)
readonly HELM_URL=${SHUNTER_HELM_URL:-https://get.helm.sh}
readonly ACTIONLINT_VERSION=1.7.12
readonly ACTIONLINT_URL=${SHUNTER_ACTIONLINT_URL:-https://github.com/rhysd/actionlint/releases/download}

# fetch_tool FOLDER MEMBER PACKAGE URL CHECKSUM_URL leaves the archive's MEMBER, or conda's build of it, in FOLDER.
fetch_tool() {
  local dir=$1 member=$2 program=${2##*/}
  [[ -x $dir/$program ]] && return
  if ! install_with_conda "$dir/fetched" "$3"; then
    download_checked "$4" "$5" "$dir/archive.tar.gz"
    mkdir -p "$dir/fetched/bin"
    tar -xzOf "$dir/archive.tar.gz" "$member" >"$dir/fetched/bin/$program"
    chmod +x "$dir/fetched/bin/$program"
    rm "$dir/archive.tar.gz"
  fi
  # Only the link goes on PATH, which keeps conda's other programs off it.
  ln -sf "fetched/bin/$program" "$dir/$program"
}

# install_helm [3|4]. Afterwards that major version is `helm` on PATH. With no argument either will do.
install_helm() {
  local version=${HELM_VERSIONS[${1:-4}]} platform url
  [[ $(helm version --short 2>/dev/null) == v${1:-[34]}.* ]] && return
  platform=linux-$(release_arch)
  url=$HELM_URL/helm-v$version-$platform.tar.gz
  with_cache_lock fetch_tool "$CACHE_DIR/helm-$version" "$platform/helm" "kubernetes-helm=$version" \
    "$url" "$url.sha256sum"
  PATH=$CACHE_DIR/helm-$version:$PATH
}

# Afterwards actionlint is on PATH.
install_actionlint() {
  local dir=$CACHE_DIR/actionlint-$ACTIONLINT_VERSION
  local stem=$ACTIONLINT_URL/v$ACTIONLINT_VERSION/actionlint_$ACTIONLINT_VERSION
  have actionlint && return
  with_cache_lock fetch_tool "$dir" actionlint "actionlint=$ACTIONLINT_VERSION" \
    "${stem}_linux_$(release_arch).tar.gz" "${stem}_checksums.txt"
  PATH=$dir:$PATH
}
