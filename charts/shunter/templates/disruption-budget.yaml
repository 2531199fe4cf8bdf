{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "shunter.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "shunter.labels" . | nindent 4 }}
spec:
  # Neither a single replica nor a broken one may block a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "shunter.selector" . | nindent 6 }}
{{- end }}
