# Waits up to ten minutes for H100s before it takes A100s. Its checkpoints are sharded, so once it has run it keeps
# its choice.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: pretrain}
spec:
  trainer: {image: "example.com/train:1", command: [torchrun, train.py], numNodes: 2}
  placement:
    accelerators:
      - {type: h100, count: 8, waitSeconds: 600}
      - {type: a100-80gb, count: 8}
    keepChoice: true
  recovery: {maxRestarts: 5, resetAfterSeconds: 86400, failOnExitCodes: [42]}
