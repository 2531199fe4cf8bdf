# The same training on one node or two, whichever there is room for, with its progress in `kubectl get trainjobs`.
# Apply the kustomization first, for the runtime and the script.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: elastic
  annotations: {shunter.dev/progress: "true"}
spec:
  runtimeRef: {kind: TrainingRuntime, name: ddp}
  trainer:
    command: [torchrun, /code/train.py, --checkpoint=/checkpoints/$(JOB_UID).pt]
    elasticPolicy: {minNodes: 1, maxNodes: 2}
  placement:
    accelerators:
      - {type: h100, count: 1}
      - {type: a100, count: 1}
    moveUp: true
