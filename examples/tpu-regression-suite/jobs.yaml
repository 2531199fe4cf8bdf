apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: xla-matmul, labels: {suite: xla}}
spec:
  runtimeRef: {kind: TrainingRuntime, name: xla-test}
  trainer: {args: [matmul]}
  concurrency: {group: xla-slice, limit: 1}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: xla-all-reduce, labels: {suite: xla}}
spec:
  runtimeRef: {kind: TrainingRuntime, name: xla-test}
  trainer: {args: [all-reduce]}
  concurrency: {group: xla-slice, limit: 1}
---
# Training rests on all-reduce. If that test fails, this one fails too, without taking the slice.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: xla-training, labels: {suite: xla}}
spec:
  runtimeRef: {kind: TrainingRuntime, name: xla-test}
  trainer: {args: [training]}
  concurrency: {group: xla-slice, limit: 1}
  after: [{name: xla-all-reduce, when: Complete}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: xla-report, labels: {suite: xla}}
spec:
  runtimeRef: {kind: TrainingRuntime, name: xla-report}
  trainer: {args: [xla-matmul, xla-all-reduce, xla-training]}
  after:
    - {name: xla-matmul, when: Finished}
    - {name: xla-all-reduce, when: Finished}
    - {name: xla-training, when: Finished}
