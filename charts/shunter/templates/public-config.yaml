{{- /* Kubeflow's Python SDK reads this when a client is made, and warns if it cannot. */}}
{{- $values := .Values.publicConfigMap | default dict }}
{{- if $values.enabled }}
{{- $namespace := $values.namespace }}
{{- $name := "kubeflow-trainer-public" }}
{{- if and (ne $namespace .Release.Namespace) (not (lookup "v1" "Namespace" "" $namespace)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  # Others may come to use it.
  annotations: {{- include "shunter.keep" . | nindent 4 }}
{{- end }}
{{- $existing := lookup "v1" "ConfigMap" $namespace $name }}
{{- if or (not $existing) (eq (include "shunter.releaseOf" $existing) (include "shunter.release" .)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
data:
  # The newest release of Kubeflow Trainer whose API Shunter serves.
  kubeflow_trainer_version: v2.3.0+shunter.{{ .Chart.AppVersion }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "shunter.name" . }}-public
  namespace: {{ quote $namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}]
    verbs: [get]
{{- if .Values.userRoles.readClusterRuntimes }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "shunter.name" . }}-public
  namespace: {{ quote $namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "shunter.name" . }}-public}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
{{- end }}
