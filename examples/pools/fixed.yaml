# A cluster with no autoscaler, whose nodes its administrator has labelled by fabric.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: on-prem}
spec:
  nodeSelector: {example.com/fabric: infiniband}
  podAnnotations: {k8s.v1.cni.cncf.io/networks: rdma}
  limits:
    - {namespaces: [vision, speech], maxDevices: 32}
---
# Inference owns these nodes. Training may borrow what is idle, and is promised nothing.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: serving}
spec:
  nodeSelector: {example.com/fabric: ethernet}
  tolerations: [{key: dedicated, value: serving, effect: NoSchedule}]
  tiers: [Spot]
