{kind: TrainingRuntime, spec: {mlPolicy: {torch: {}}, template: {spec: {replicatedJobs: [
  {name: node, template: {spec: {template: {spec: {containers: [{name: node, image: a}]}}}}}]}}}}
---
{kind: Node, metadata: {name: a, labels: {zone: z, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3, nvidia.com/gpu.memory: "81559"}},
 spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]},
 status: {capacity: {cpu: 64, memory: 1Ti, pods: 110, nvidia.com/gpu: 8, nvidia.com/mig-1g.10gb: 7}}}
---
kind: Pod
metadata:
  ownerReferences: [{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: job, uid: uid, controller: true}]
  annotations: {batch.kubernetes.io/job-completion-index: "0", shunter.dev/pod-generation: "1"}
spec: {nodeName: a, containers: [{name: node, resources: {limits: {nvidia.com/gpu: 1}}}]}
status: {phase: Failed, containerStatuses: [{name: node, state: {terminated: {exitCode: 1, reason: Error}}}]}
---
kind: TrainJob
metadata: {name: job, annotations: {shunter.dev/accelerators: h100}}
spec: {trainer: {numNodes: 2}, recovery: {strategy: ReplaceWorker, maxRestarts: 2}}
status:
  phase: Running
  attempt: 1
  placement: {accelerator: h100, pool: h100, count: 1, numNodes: 2}
  internal: {version: 1, stage: Running, plan: a*2, generation: 1, succeeded: "1", replaced: "1:1",
             attemptStarted: "2029-12-31T00:00:00Z", runningSince: "2029-12-31T00:00:00Z"}
