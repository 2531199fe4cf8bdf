# Says how long it needs its GPUs, so it can start in a gap. Past the limit it runs on as Spot.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: evaluate}
spec:
  trainer: {image: "example.com/train:1", command: [python, evaluate.py]}
  placement:
    timeLimitSeconds: 1800
    accelerators: [{type: h100, count: 8}]
