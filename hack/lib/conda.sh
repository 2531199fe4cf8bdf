# shellcheck shell=bash
# What the end-to-end test takes from conda-forge. Needs kubernetes.sh and fetch.sh.

readonly NODE_PREFIX=$CACHE_DIR/node-$KUBERNETES_VERSION
readonly PYTORCH_VERSION=2.10
readonly PYTORCH_PREFIX=$CACHE_DIR/pytorch-$PYTORCH_VERSION-transformers
readonly FRAMEWORKS_PREFIX=$CACHE_DIR/frameworks-1

# usage: create_environment PREFIX PACKAGE...
create_environment() {
  [[ ! -e $1/.complete ]] || return 0
  install_with_conda "$@" || die "cannot install ${*:2}, which needs micromamba or conda on PATH"
  touch "$1/.complete"
}

install_conda_packages() {
  with_cache_lock create_environment "$NODE_PREFIX" "kubernetes-node=$KUBERNETES_VERSION" coredns
  with_cache_lock create_environment "$PYTORCH_PREFIX" "pytorch-cpu=$PYTORCH_VERSION" numpy \
    'transformers>=5.9,<6' accelerate
  # The builds of Open MPI whose names start otherwise are empty, and stand for the machine's own.
  with_cache_lock create_environment "$FRAMEWORKS_PREFIX" 'openmpi=4.1.*=h*' mpi4py openssh 'py-xgboost=3.4.*=cpu*'
}
