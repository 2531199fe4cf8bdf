# shellcheck shell=bash
# The Debian image that the operator is compiled in: pulled, or made from this machine's apt sources.

readonly BASE_RELEASE=bookworm
readonly LOCAL_BASE=localhost/shunter-base:$BASE_RELEASE

# Prints a sources.list of the release, its updates and its security fixes.
list_debian_sources() {
  # shellcheck disable=SC2016 # apt expands them.
  apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' 'Origin: Debian' 'Component: main' |
    awk -v release="^$BASE_RELEASE(-updates|-security)?\$" '$3 ~ release && !seen[$3]++'
}

make_local_base() (
  local sources mirror scratch
  have apt-get || die "a local base image needs Debian's apt; set SHUNTER_BASE to an image that can be pulled"
  install_packages debootstrap
  apt_get update -qq
  sources=$(list_debian_sources)
  mirror=$(awk -v release=$BASE_RELEASE '$3 == release {print $2}' <<<"$sources")
  [[ -n $mirror ]] || die "this machine's apt sources lack Debian $BASE_RELEASE"
  say "Making $LOCAL_BASE with debootstrap"
  scratch=$(mktemp -d)
  trap 'as_root rm -rf --one-file-system "$scratch"' EXIT
  # In a mount namespace, so that an interrupted run leaves nothing mounted.
  as_root unshare --mount debootstrap --variant=minbase $BASE_RELEASE "$scratch/root" "$mirror" >"$scratch/log" ||
    die "debootstrap failed: $(tail -n 5 "$scratch/log")"
  as_root tee "$scratch/root/etc/apt/sources.list" <<<"$sources" >/dev/null
  mkdir "$scratch/context"
  as_root tar -C "$scratch/root" -c --exclude='./dev/*' --exclude='*.deb' . >"$scratch/context/root.tar"
  printf 'FROM scratch\nADD root.tar /\n' >"$scratch/context/Dockerfile"
  build_image $LOCAL_BASE "$scratch/context"
)

# Sets BASE to an image that the builder holds.
choose_base() {
  BASE=${SHUNTER_BASE:-debian:$BASE_RELEASE-slim}
  if [[ $BASE != local ]]; then
    if has_image "$BASE" || pull_image "$BASE"; then return; fi
    say "Cannot pull $BASE, so using a local base. SHUNTER_BASE=local goes straight to it."
  fi
  BASE=$LOCAL_BASE
  has_image $BASE || make_local_base
}
