# What the tests share: the slice, the code, and no second try, since a failure is the result.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: xla-test
  labels: {trainer.kubeflow.org/framework: torch}
spec:
  mlPolicy: {torch: {}}
  placement:
    accelerators: [{type: tpu-v6e, topology: 4x4}]
  recovery: {maxRestarts: 0}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: example.com/pytorch-xla:2.7
                      command: [python, /code/checks.py]
                      volumeMounts: [{name: code, mountPath: /code}]
                  volumes: [{name: code, configMap: {name: xla-suite-code}}]
---
# The report needs no device, but may read the namespace's jobs.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata: {name: xla-report}
spec:
  recovery: {maxRestarts: 0}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  serviceAccountName: xla-report
                  containers:
                    - name: node
                      image: python:3.12-slim
                      command: [python, /code/report.py]
                      volumeMounts: [{name: code, mountPath: /code}]
                  volumes: [{name: code, configMap: {name: xla-suite-code}}]
