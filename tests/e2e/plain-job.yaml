# Uses the default runtime, which outlives the chart.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: plain}
spec:
  trainer:
    image: localhost/busybox:1
    command: [sh, -c, echo rank $PET_NODE_RANK of $PET_NNODES]
    numNodes: 2
  placement:
    accelerators: [{type: a100}]
