# A small trial on one MIG slice, of any model and under any MIG layout.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: trial}
spec:
  trainer:
    image: example.com/train:1
    command: [torchrun, train.py]
    resourcesPerNode:
      requests: {cpu: 4, memory: 16Gi}
  placement:
    accelerators: [{mig: 1g.10gb}, {mig: 2g.20gb}]
  ttlSecondsAfterFinished: 86400
