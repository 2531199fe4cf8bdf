# Takes an H100 on each of two nodes, or else an A100.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: ddp}
spec:
  runtimeRef: {kind: TrainingRuntime, name: ddp}
  trainer:
    command: [torchrun, /code/train.py, --checkpoint=/checkpoints/$(JOB_UID).pt]
    numNodes: 2
  placement:
    accelerators:
      - {type: h100, count: 1}
      - {type: a100, count: 1}
  recovery: {maxRestarts: 3}
