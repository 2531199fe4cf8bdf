# Three GKE node pools that scale from zero. The prices are made up. Keep maxNodes at each node pool's own maximum.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: gke-spot}
spec:
  nodeSelector: {cloud.google.com/gke-accelerator: nvidia-h100-80gb, cloud.google.com/gke-spot: "true"}
  tolerations: [{key: cloud.google.com/gke-spot, operator: Exists}]
  tiers: [Spot]
  costPerDeviceHour: "2.10"
  autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 16, timeoutSeconds: 600}
---
# A selector cannot say "not spot", so this one names the node pool.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: gke-on-demand}
spec:
  nodeSelector: {cloud.google.com/gke-nodepool: h100-on-demand}
  costPerDeviceHour: "9.80"
  autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 4}
---
# One slice of 16 chips: four nodes that come and go together.
apiVersion: shunter.dev/v1alpha1
kind: AcceleratorPool
metadata: {name: gke-tpu}
spec:
  nodeSelector: {cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice, cloud.google.com/gke-tpu-topology: 4x4}
  costPerDeviceHour: "2.70"
  autoscaling: {accelerator: tpu-v6e, topology: 4x4, devicesPerNode: 4, maxNodes: 4}
