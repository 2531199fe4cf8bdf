# shellcheck shell=bash
# The same few image operations with Docker, Podman or Buildah.

# Sets BUILDER.
choose_builder() {
  BUILDER=${SHUNTER_BUILDER:-}
  if [[ -z $BUILDER ]]; then
    for BUILDER in docker podman buildah; do "$BUILDER" info &>/dev/null && return; done
  fi
  [[ $BUILDER == @(docker|podman|buildah) ]] || die "SHUNTER_BUILDER is $BUILDER; use docker, podman or buildah"
  if [[ $BUILDER == buildah ]] && ! have buildah; then install_packages buildah; fi
  "$BUILDER" info >/dev/null || die "$BUILDER does not work here"
}

has_image() { "$BUILDER" inspect --type image "$1" &>/dev/null; }

pull_image() { timeout 120 "$BUILDER" pull --quiet "$1" >/dev/null; }

# usage: build_image TAG CONTEXT [BUILD ARGUMENT...]
build_image() {
  # A chroot also works inside a container, where no runtime may start another.
  local flags=(--layers --isolation chroot)
  [[ $BUILDER != docker ]] || flags=()
  DOCKER_BUILDKIT=1 "$BUILDER" build "${flags[@]}" --network host --tag "$1" "${@:3}" "$2" >&2
}

# usage: save_image TAG FILE
save_image() {
  rm -f "$2"
  if [[ $BUILDER == buildah ]]; then
    buildah push --quiet "$1" "docker-archive:$2:$1"
  else
    "$BUILDER" save --output "$2" "$1"
  fi
}
