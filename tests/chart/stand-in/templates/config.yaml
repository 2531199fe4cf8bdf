apiVersion: v1
kind: ConfigMap
metadata: {name: kubeflow-trainer-public}
data: {kubeflow_trainer_version: earlier}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: earlier-controller}
