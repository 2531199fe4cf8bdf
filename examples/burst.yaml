# Walks from the cluster's own GPUs to spot machines, then to those on demand. The pools are in pools/.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: burst}
spec:
  trainer: {image: "example.com/train:1", command: [torchrun, train.py], numNodes: 2}
  placement:
    accelerators:
      - {type: h100, count: 8, pools: [on-prem], waitSeconds: 300}
      - {type: h100, count: 8, pools: [gke-spot], tier: Spot}
      - {type: h100, count: 8, pools: [gke-on-demand]}
