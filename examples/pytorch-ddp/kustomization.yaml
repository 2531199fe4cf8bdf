# PyTorch DDP on two nodes, with a checkpoint to resume from.
#
#   kubectl apply -k examples/pytorch-ddp
#   kubectl get trainjob ddp --watch
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [checkpoints.yaml, runtime.yaml, job.yaml]
configMapGenerator:
  - name: ddp-code
    files: [train.py]
    options: {disableNameSuffixHash: true}
