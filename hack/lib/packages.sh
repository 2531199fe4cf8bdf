# shellcheck shell=bash
# Debian packages. Each function installs only what is missing.

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    have sudo || die "run this as root, or install sudo: $*"
    sudo "$@"
  fi
}

# apt fails if another holds its lock, so scripts that run side by side take turns.
apt_get() {
  mkdir -p "$CACHE_DIR"
  as_root env DEBIAN_FRONTEND=noninteractive flock --close "$CACHE_DIR/apt.lock" apt-get "$@"
}

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }

install_packages() {
  local package missing=()
  if ! have apt-get; then
    say "This is not Debian, so these are assumed to be installed: $*"
    return
  fi
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  apt_get update -qq
  apt_get install -qq --no-install-recommends "${missing[@]}" >&2
}

# Copies one program out of a package into the cache. Installing the package would start and enable a system service.
unpack_program() (
  local program=$1 package=$2 scratch
  have "$program" && return
  have apt-get || die "install $program and put it on PATH"
  say "Unpacking $program from the package $package into $CACHE_DIR/bin"
  scratch=$(mktemp -d -p "$CACHE_DIR")
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || return
  if ! apt-get download -qq "$package" 2>/dev/null; then
    apt_get update -qq
    apt-get download -qq "$package"
  fi
  dpkg-deb --extract ./*.deb .
  mkdir -p "$CACHE_DIR/bin"
  mv "usr/bin/$program" "$CACHE_DIR/bin/"
)

install_build_packages() {
  install_packages g++ cmake ninja-build ccache libcpprest-dev libyaml-cpp-dev nlohmann-json3-dev prometheus-cpp-dev \
    libcivetweb-dev libgtest-dev libgmock-dev libcli11-dev libspdlog-dev libfmt-dev librapidcheck-dev libssl-dev \
    zlib1g-dev libcurl4-openssl-dev libre2-dev libsodium-dev libbenchmark-dev libutfcpp-dev libyaml-dev \
    libcsv-dev libboost-dev git
}

# Afterwards etcd and promtool are on PATH.
install_cluster_packages() {
  PATH=$PATH:$CACHE_DIR/bin
  if ! have openssl || ! have curl; then install_packages openssl curl ca-certificates; fi
  have etcd || with_cache_lock unpack_program etcd etcd-server
  have promtool || with_cache_lock unpack_program promtool prometheus
}

# Unlike 19, clang-tidy 22 keeps its checks out of library headers, and so takes a third of the time.
install_lint_packages() { install_packages clang-format-19 clang-tidy-22 shellcheck jq; }
