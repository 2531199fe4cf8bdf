# Prefers H100s, then A100s, then a MIG slice. Each choice carries what goes with its GPUs.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: llama}
spec:
  trainer:
    image: example.com/train:1
    command: [torchrun, train.py]
    numNodes: 2
  placement:
    accelerators:
      - {type: h100, count: 8}
      - {type: a100-80gb, count: 8, numNodes: 4, env: [{name: MICRO_BATCH, value: "4"}]}
      - {mig: 3g.40gb, numNodes: 1}
  recovery: {maxRestarts: 3}
