# shellcheck shell=bash
# An image of this machine's BusyBox and C library, since none can be pulled. It is the pods' sandbox, and can run any
# conda environment that a pod mounts.

readonly NODE_IMAGE=localhost/busybox:1

# Writes the archive at the given path. It reads the package database, so it runs before `isolate` hides that.
make_node_image() (
  local archive=$1 scratch
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" || exit
  mkdir -p root/{bin,etc,home/mpiuser,root,tmp}
  chmod 1777 root/tmp
  cp "$(command -v busybox)" "$(command -v getent)" root/bin/
  dpkg-query --listfiles libc6 | grep -E '/(ld-|lib)[^/]*\.so\.[0-9]+$' | xargs cp -L --parents -t root
  chroot root /bin/busybox --install -s /bin
  printf '%s:/bin/sh\n' root:x:0:0::/root mpiuser:x:1000:1000::/home/mpiuser >root/etc/passwd
  chmod -R a+rX root
  tar -C root -cf layer.tar .
  jq -n --arg architecture "$(dpkg --print-architecture)" --arg layer "sha256:$(sha256sum layer.tar | cut -c-64)" '{
    architecture: $architecture, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
    config: {Cmd: ["sleep", "2147483647"], Env: ["PATH=/bin"]}}' >config.json
  jq -n --arg tag $NODE_IMAGE '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >manifest.json
  tar -cf "$archive" manifest.json config.json layer.tar
)
