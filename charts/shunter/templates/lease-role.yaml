apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "shunter.name" . }}-lease
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "shunter.name" . }}-lease
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "shunter.name" . }}-lease}
{{ include "shunter.subjects" . }}
