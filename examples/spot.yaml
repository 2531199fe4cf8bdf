# Borrows idle H100s, reserved or not. When a Guaranteed job needs them, it gets its grace period to save, and is queued
# again at no cost.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: sweep}
spec:
  trainer: {image: "example.com/train:1", command: [torchrun, train.py], numNodes: 2}
  placement:
    tier: Spot
    accelerators: [{type: h100, count: 8}]
