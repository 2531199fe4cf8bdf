{kind: TrainingRuntime, spec: {mlPolicy: {torch: {}}, template: {spec: {replicatedJobs: [
  {name: node, template: {spec: {template: {spec: {containers: [{name: node, image: a}]}}}}}]}}}}
---
{kind: Node, metadata: {name: a, labels: {zone: z, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.memory: "81559"}},
 spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]},
 status: {capacity: {cpu: 64, memory: 1Ti, pods: 110, nvidia.com/gpu: 8, nvidia.com/mig-1g.10gb: 7}}}
---
{kind: AcceleratorPool, metadata: {name: p}, spec: {nodeSelector: {zone: z}, costPerDeviceHour: "2.1",
 limits: [{namespaces: [ns], maxDevices: 8}], autoscaling: {accelerator: h100, devicesPerNode: 8, maxNodes: 2}}}
---
{kind: AcceleratorReservation, metadata: {name: r, uid: r},
 spec: {pool: p, accelerator: h100, count: 4, namespaces: [ns], end: "2031-01-01T00:00:00Z"}}
---
kind: TrainJob
metadata: {name: job, namespace: ns}
spec:
  trainer: {numNodes: 2, numProcPerNode: auto, env: [{name: A, value: b}], resourcesPerNode: {limits: {cpu: 1}}}
  placement:
    sameTopology: zone
    accelerators: [{type: h100, count: 4, minMemory: 80Gi}, {mig: 1g.10gb, tier: Spot}, {type: tpu-v6e, topology: 2x4}]
  podTemplateOverrides:
    - targetJobs: [{name: node}]
      spec: {volumes: [{name: v, emptyDir: {}}], containers: [{name: node, volumeMounts: [{name: v, mountPath: /v}]}]}
