# shellcheck shell=bash
# Finds the Kubernetes programs, and fetches those that are missing into the cache.
# shellcheck source=hack/lib/fetch.sh
source "$ROOT/hack/lib/fetch.sh"

readonly KUBERNETES_VERSION=1.34.3
readonly KUBERNETES_PROGRAMS=(kube-apiserver kube-controller-manager kube-scheduler kubectl)
readonly KUBERNETES_CACHE=$CACHE_DIR/kubernetes-$KUBERNETES_VERSION
readonly KUBERNETES_URL=${SHUNTER_KUBERNETES_URL:-https://dl.k8s.io/release}

# Any patch release will do, but the flags that the cluster uses change between minor ones.
is_usable_release() {
  local flags=(--version)
  [[ $1 == */kubectl ]] && flags=(version --client)
  [[ -x $1 && $("$1" "${flags[@]}" 2>/dev/null) == *" v${KUBERNETES_VERSION%.*}."* ]]
}

# Prints the path of a program, or fails.
find_kubernetes_program() {
  local path
  for path in "$(command -v "$1")" "${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS/$1}"; do
    if is_usable_release "$path"; then
      realpath "$path"
      return
    fi
  done
  for path in "$KUBERNETES_CACHE"/{conda/bin,release}/"$1"; do
    if [[ -x $path ]]; then
      realpath "$path"
      return
    fi
  done
  return 1
}

install_kubernetes_with_conda() {
  install_with_conda "$KUBERNETES_CACHE/conda" kubernetes-{server,client}="$KUBERNETES_VERSION"
}

download_kubernetes_program() {
  local file=$KUBERNETES_CACHE/release/$1 url
  url=$KUBERNETES_URL/v$KUBERNETES_VERSION/bin/linux/$(release_arch)/$1
  download_checked "$url" "$url.sha256" "$file"
  chmod +x "$file"
}

fetch_kubernetes_program() {
  # Another script may have fetched it while this one waited for the lock.
  find_kubernetes_program "$1" >/dev/null || install_kubernetes_with_conda || download_kubernetes_program "$1"
}

# Fills the array KUBERNETES_PATHS with one path for each program.
install_kubernetes() {
  local program path
  KUBERNETES_PATHS=()
  for program in "${KUBERNETES_PROGRAMS[@]}"; do
    if ! path=$(find_kubernetes_program "$program"); then
      with_cache_lock fetch_kubernetes_program "$program"
      path=$(find_kubernetes_program "$program")
    fi
    KUBERNETES_PATHS+=("$path")
  done
}
