# Fits the example to the test's cluster, where PyTorch and the checkpoints are folders of the host.
# training.sh copies this beside the example, and fills in the two names in capitals.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../pytorch-ddp, volume.yaml]
configMapGenerator:
  - name: gate
    files: [gate.py]
    options: {disableNameSuffixHash: true}
patches:
  - {target: {kind: TrainingRuntime}, path: runtime-patch.yaml}
