apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shunter.name" . }}-view
  labels:
    {{- include "shunter.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.userRoles.aggregate }}
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainingruntimes]
    verbs: [get, list, watch]
---
# No right to the status: the operator trusts what it stored there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shunter.name" . }}-edit
  labels:
    {{- include "shunter.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.userRoles.aggregate }}
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainingruntimes]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# A RoleBinding cannot grant a cluster-scoped kind, so this one has a binding of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shunter.name" . }}-read-cluster-runtimes
  labels: {{- include "shunter.labels" . | nindent 4 }}
rules:
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes]
    verbs: [get, list, watch]
{{- if .Values.userRoles.readClusterRuntimes }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "shunter.name" . }}-read-cluster-runtimes
  labels: {{- include "shunter.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "shunter.name" . }}-read-cluster-runtimes}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shunter.name" . }}-read-pools
  labels:
    {{- include "shunter.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.userRoles.aggregate }}
rules:
  - apiGroups: [shunter.dev]
    resources: [acceleratorpools, acceleratorreservations, teams, deviceusages, schedulerreports]
    verbs: [get, list, watch]
{{- if .Values.userRoles.readPools }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "shunter.name" . }}-read-pools
  labels: {{- include "shunter.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "shunter.name" . }}-read-pools}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
---
# Part of no built-in role, and bound to nobody: whoever has it decides who gets the cluster's devices.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "shunter.name" . }}-manage-pools
  labels: {{- include "shunter.labels" . | nindent 4 }}
rules:
  - apiGroups: [shunter.dev]
    resources: [acceleratorpools, acceleratorreservations, teams]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [shunter.dev]
    resources: [nodefaults]
    verbs: [get, list, watch, delete, deletecollection]
