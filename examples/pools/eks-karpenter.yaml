# One Karpenter NodePool that allows p5.48xlarge as spot and on demand, seen as two pools. The prices are made up.
# Select only on labels that Karpenter knows before a node exists, which those of GPU Feature Discovery are not.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: eks-spot}
spec:
  nodeSelector: {node.kubernetes.io/instance-type: p5.48xlarge, karpenter.sh/capacity-type: spot}
  tiers: [Spot]
  costPerDeviceHour: "2.50"
  autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 8, timeoutSeconds: 600}
---
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: eks-on-demand}
spec:
  nodeSelector: {node.kubernetes.io/instance-type: p5.48xlarge, karpenter.sh/capacity-type: on-demand}
  limits:
    - {namespaces: [vision], maxDevices: 16}
  costPerDeviceHour: "6.90"
  autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 4}
