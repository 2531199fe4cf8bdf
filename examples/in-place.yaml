# After a crash, or 15 minutes in which no worker writes anything, the trainers start again in the pods that they have.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: steady}
spec:
  trainer:
    image: "example.com/train:1"
    command: [torchrun, train.py]
    numNodes: 2
    env: [{name: PYTHONUNBUFFERED, value: "1"}]
  placement:
    accelerators: [{type: h100, count: 8}]
  recovery: {strategy: InPlace, stallSeconds: 900}
