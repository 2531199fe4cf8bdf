# The short form of a list of choices, for tools that cannot set spec.placement.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: mistral
  annotations: {shunter.dev/accelerators: "h100:8, a100:8, any:4"}
spec:
  trainer: {image: "example.com/train:1", command: [torchrun, train.py], numNodes: 2}
