apiVersion: v1
kind: ServiceAccount
metadata: {name: xla-report}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: xla-report}
rules:
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: xla-report}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: xla-report}
subjects: [{kind: ServiceAccount, name: xla-report}]
